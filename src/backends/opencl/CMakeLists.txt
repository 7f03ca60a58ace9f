option(PLAIT_OPENCL "Build the opencl plug-in, if OpenCL's headers and loader are found" ON)
if(NOT PLAIT_OPENCL)
  return()
endif()
find_package(OpenCL 1.2 QUIET)
if(NOT OpenCL_FOUND)
  message(STATUS "No opencl back end: it needs opencl-headers and ocl-icd-opencl-dev")
  return()
endif()

plait_layer(backends/opencl USES plait_backends_gpu OpenCL::OpenCL)
plait_plugin(opencl plait_backends_opencl)

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
plait_embed(plait_backends_opencl dialect JOINED_C HEADER backends/opencl/program.h
            FUNCTION plait::opencl::dialect_source)
