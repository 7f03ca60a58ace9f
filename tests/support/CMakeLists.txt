file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(plait_test_support STATIC ${sources})
target_compile_options(plait_test_support PRIVATE -O1)
target_include_directories(plait_test_support PUBLIC ..)
target_link_libraries(plait_test_support PUBLIC plait_runtime plait_optimize plait_backends_reference
                                                plait_backends_cpu)

set_source_files_properties(
  opencl.cpp
  PROPERTIES COMPILE_DEFINITIONS
             "PLAIT_HAS_OPENCL=$<TARGET_EXISTS:plait_opencl>;PLAIT_DRIVER_CACHE=\"${PROJECT_BINARY_DIR}/pocl\"")
if(TARGET plait_opencl)
  add_dependencies(plait_test_support plait_opencl)
endif()
