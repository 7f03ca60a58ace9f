add_executable(run_package run_package.c)
target_link_libraries(run_package PRIVATE nnfw-dev)
target_compile_options(run_package PRIVATE -Wpedantic)
set_target_properties(run_package PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(PLAIT_SANITIZE)
  # The library then needs the sanitizers' C++ runtime.
  set_target_properties(run_package PROPERTIES LINKER_LANGUAGE CXX)
endif()
