# It opens the driver and NVRTC as it runs, so building it needs no toolkit.
option(PLAIT_CUDA "Build the cuda plug-in" ON)
if(NOT PLAIT_CUDA)
  return()
endif()

plait_layer(backends/cuda USES plait_backends_gpu)
plait_plugin(cuda plait_backends_cuda)

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
plait_embed(plait_backends_cuda dialect JOINED_C HEADER backends/cuda/compiler.h
            FUNCTION plait::cuda::dialect_source)
