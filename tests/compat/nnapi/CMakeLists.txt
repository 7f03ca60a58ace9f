# These tests drive libneuralnetworks.so as a client does.

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.c)
add_executable(nnapi_test ${sources})
set_target_properties(nnapi_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                      C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(nnapi_test PRIVATE neuralnetworks plait_test_support GTest::gtest_main)
add_test(NAME nnapi COMMAND nnapi_test)
set_tests_properties(nnapi PROPERTIES ENVIRONMENT POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl)
