# What a user's program sees when memory or threads run out: only the three shared libraries.
add_executable(shortages_test c_api_test.cpp nnapi_test.cpp nnfw_test.cpp shortage.cpp
                              ../api/allocations.cpp)
target_compile_definitions(shortages_test PRIVATE PLAIT_MODELS="${CMAKE_CURRENT_SOURCE_DIR}/models")
target_link_libraries(shortages_test PRIVATE plait neuralnetworks nnfw-dev GTest::gtest_main
                                             ${CMAKE_DL_LIBS})

# The core, with its system calls and its OpenCL calls passing through the tests.
add_executable(faults_test cache_test.cpp system_calls.cpp)
target_link_libraries(faults_test PRIVATE plait_test_support plait_compat_neurun GTest::gtest_main)
foreach(call IN ITEMS flock fstat fsync open read rename write)
  target_link_options(faults_test PRIVATE LINKER:--wrap=${call})
endforeach()
if(TARGET plait_opencl)
  find_package(OpenCL 1.2 REQUIRED)
  target_sources(faults_test PRIVATE opencl_calls.cpp opencl_test.cpp)
  target_include_directories(faults_test SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
  target_link_options(faults_test PRIVATE LINKER:--export-dynamic-symbol=cl*)
endif()

foreach(suite IN ITEMS shortages faults)
  # From there, the plug-ins are found in ../lib.
  set_target_properties(${suite}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                 ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${suite} COMMAND ${suite}_test)
  set_tests_properties(${suite} PROPERTIES TIMEOUT 900)  # a hang is one of the things looked for
endforeach()
