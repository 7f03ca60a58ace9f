# tests/pocl_shim/libOpenCL.so, for LD_LIBRARY_PATH. Only acl_cl opens OpenCL by that name.
find_package(OpenCL 1.2 QUIET)
if(NOT TARGET plait_acl_cl OR NOT OpenCL_FOUND)
  return()
endif()

add_library(pocl_shim MODULE shim.cpp)
set_target_properties(pocl_shim PROPERTIES OUTPUT_NAME OpenCL CXX_VISIBILITY_PRESET default
                                           LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(pocl_shim PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})
target_link_options(pocl_shim PRIVATE LINKER:--no-as-needed)
