# These tests see only what a user does: the public headers and the shared library.

add_executable(nnfw_test mangled_test.cpp states_test.cpp)
set_source_files_properties(mangled_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(nnfw_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(nnfw_test PRIVATE
                           PLAIT_DEMO_MODEL="${PROJECT_SOURCE_DIR}/examples/demo/model.tflite")
target_link_libraries(nnfw_test PRIVATE nnfw-dev GTest::gtest_main)
add_test(NAME nnfw COMMAND nnfw_test)
