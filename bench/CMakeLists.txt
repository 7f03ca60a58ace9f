add_executable(scheduler_bench scheduler.cpp)
set_target_properties(scheduler_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                 ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(scheduler_bench PRIVATE plait_test_support)
