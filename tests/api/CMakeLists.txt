# These tests see only what a user does: the public headers and the shared library.

add_executable(api_test api_test.cpp custom_op_test.cpp decoder_test.cpp frame_test.cpp
               trainer_test.cpp allocations.cpp frame_from_c.c from_c.c)
set_target_properties(api_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                      C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_definitions(api_test PRIVATE
                           PLAIT_DEMO_MODEL="${PROJECT_SOURCE_DIR}/examples/demo/model.tflite"
                           PLAIT_CUSTOM_MODEL="${PROJECT_SOURCE_DIR}/examples/custom_op/model.tflite"
                           PLAIT_CUSTOM_LIBRARY="$<TARGET_FILE:window_max>")
add_dependencies(api_test window_max)
target_link_libraries(api_test PRIVATE plait GTest::gtest_main)
add_test(NAME api COMMAND api_test)
