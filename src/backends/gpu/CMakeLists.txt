plait_layer(backends/gpu USES plait_backends)

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
plait_embed(plait_backends_gpu kernels JOINED_C HEADER backends/gpu/sources.h
            FUNCTION plait::gpu::kernel_source)
