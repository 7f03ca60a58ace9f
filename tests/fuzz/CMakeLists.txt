# The targets are built everywhere, to replay the findings. Only the fuzzer needs libFuzzer.

set(cli ${PROJECT_SOURCE_DIR}/src/cli)
add_library(plait_fuzz_targets OBJECT
            input_target.cpp model_targets.cpp nnapi_model.cpp nnapi_target.cpp onnx_mutator.cpp
            opencl_files.cpp table_target.cpp targets.cpp tflite_mutator.cpp
            ${cli}/input/label_table.cpp ${cli}/input/labels.cpp ${cli}/input/npy.cpp
            ${cli}/input/picture/bmp.cpp ${cli}/input/picture/exif.cpp ${cli}/text.cpp)
target_include_directories(plait_fuzz_targets PUBLIC .. PRIVATE ${cli})
target_compile_definitions(plait_fuzz_targets PRIVATE
                           PLAIT_DEMO_MODEL="${PROJECT_SOURCE_DIR}/examples/demo/model.tflite"
                           PLAIT_HAS_OPENCL=$<TARGET_EXISTS:plait_backends_opencl>)
target_link_libraries(plait_fuzz_targets PUBLIC neuralnetworks plait_compat_nnapi GTest::gtest
                                                $<TARGET_NAME_IF_EXISTS:plait_backends_opencl>)
target_link_options(plait_fuzz_targets INTERFACE LINKER:--export-dynamic-symbol=cl*)

add_executable(fuzz_test replay_test.cpp)
set_target_properties(fuzz_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(fuzz_test PRIVATE PLAIT_FINDINGS="${CMAKE_CURRENT_SOURCE_DIR}/findings")
target_link_libraries(fuzz_test PRIVATE plait_fuzz_targets GTest::gtest_main)
add_test(NAME fuzz COMMAND fuzz_test)

if(PLAIT_FUZZ)
  add_executable(fuzzer fuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE plait_fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
