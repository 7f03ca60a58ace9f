# It opens the loader as it runs, so building it needs only the headers.
option(PLAIT_OPENCL "Build the opencl plug-in, if OpenCL's headers are found" ON)
if(NOT PLAIT_OPENCL)
  return()
endif()
find_path(PLAIT_OPENCL_INCLUDE CL/cl.h)
if(NOT PLAIT_OPENCL_INCLUDE)
  message(STATUS "No opencl back end: it needs opencl-c-headers")
  return()
endif()

plait_layer(backends/opencl USES plait_backends_gpu)
target_include_directories(plait_backends_opencl SYSTEM PUBLIC ${PLAIT_OPENCL_INCLUDE})
plait_plugin(opencl plait_backends_opencl)

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
plait_embed(plait_backends_opencl dialect JOINED_C HEADER backends/opencl/program.h
            FUNCTION plait::opencl::dialect_source)
