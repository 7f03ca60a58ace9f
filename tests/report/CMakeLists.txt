file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(report_test ${sources})
# Beside the other tests, from where the plug-ins are found.
set_target_properties(report_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(report_test PRIVATE plait_report plait_test_support GTest::gtest_main)
add_test(NAME report COMMAND report_test)
