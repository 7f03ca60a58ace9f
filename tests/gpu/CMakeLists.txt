# It links the GPU layer and no driver, so it also shows that the layer needs none.
add_executable(gpu_test gpu_test.cpp paper_device.cpp)
set_target_properties(gpu_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(gpu_test PRIVATE plait_test_support plait_backends_gpu GTest::gtest_main)
add_test(NAME gpu COMMAND gpu_test)
