option(PLAIT_OPENCL "Build the opencl plug-in, if OpenCL's headers and loader are found" ON)
if(NOT PLAIT_OPENCL)
  return()
endif()
find_package(OpenCL 1.2 QUIET)
if(NOT OpenCL_FOUND)
  message(STATUS "No opencl back end: it needs opencl-headers and ocl-icd-opencl-dev")
  return()
endif()

plait_layer(backends/opencl USES plait_backends OpenCL::OpenCL)
plait_plugin(opencl plait_backends_opencl)

file(GLOB kernels CONFIGURE_DEPENDS kernels/*)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/sources.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernels}" -DOUTPUT=${embedded} -P
          ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${kernels} embed.cmake
  VERBATIM)
target_sources(plait_backends_opencl PRIVATE ${embedded})
