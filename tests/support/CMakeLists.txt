file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(plait_test_support STATIC ${sources})
target_compile_options(plait_test_support PRIVATE -O1)
target_include_directories(plait_test_support PUBLIC ..)
target_link_libraries(plait_test_support PUBLIC plait_runtime plait_optimize plait_backends_reference
                                                plait_backends_cpu)
