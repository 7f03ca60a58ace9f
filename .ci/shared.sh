# Checks on real models and data, which are kept outside the repository in $shared.
# Sourced by .ci/run; one stage for each suite.

plait=build/bin/plait
python=.venv/bin/python

check_models() { "$python" "$shared/tools/check_models.py" "$plait" "$@"; }

stage "all models" check_models
stage "all models, on LiteRT's Interpreter and on plait's" \
  env PYTHONPATH=build/python "$python" .ci/check_interpreter.py "$shared/models"
stage "core models, converted, on LiteRT and on plait" \
  env PYTHONPATH=build/python "$python" .ci/check_converted.py "$shared"
stage "core models, 1 thread" check_models --group core -- --threads 1
stage "core models, 3 threads" check_models --group core -- --threads 3
stage "all models, reference back end" check_models -- --backends reference
stage "all models' share of time in reference" "$python" .ci/check_profiles.py "$plait" "$shared/models"
stage "core models' arenas and placement" "$python" .ci/check_plans.py "$plait" "$shared/models" core
check_corners() { "$python" "$shared/tools/check_corners.py" "$plait" "$shared/corners" "$@"; }
stage "corners" check_corners
stage "corners, reference back end" check_corners --backends reference
for fault in onnx_saved_over winograd_spreads_bad_values memory_limit_stale_plans everyday_input_files \
  gru_long_sequence attention_phantom_limit; do
  stage "no fault: $fault" env PYTHONPATH="$PWD/build/python" "$python" "$shared/faults/$fault.py" "$PWD/$plait"
done
names_paris() {
  echo "What is the capital of France?" |
    PYTHONPATH=build/python "$python" -m plait.chat "$1" --temperature 0 --max-tokens 20 | grep Paris
}
if "$python" "$shared/tools/make_gguf.py" HuggingFaceTB/SmolLM2-135M-Instruct "$work/smol.gguf"; then
  stage "a chat with SmolLM2" names_paris "$work/smol.gguf"
  rm "$work/smol.gguf"
else
  echo "skipped the chat with SmolLM2: the model could not be fetched" >> "$summary"
fi
stage "a classifier, quantized" "$python" .ci/check_quantized.py "$plait" \
  "$shared"/models/tiny_resnet8_{f32,i8}/model.tflite "$shared"/samples/{parrot.jpg,grace_hopper.bmp}
stage "corrupted models" "$python" .ci/check_corrupted.py "$plait" "$shared/models" --count 200

# check_acl PLAIT BACKEND TYPES FLAG...: the tiny models' outputs, and that their operators of those
# types ran on that back end.
check_acl() {
  local plait=$1 backend=$2 types=$3
  shift 3
  check_models --group core --only tiny_ -- "$@" &&
    "$python" .ci/check_backend.py "$plait" "$backend" "$shared"/models/tiny_*_{f32,i8}/model.tflite \
      --types $types -- "$@"
}
over_pocl() { LD_LIBRARY_PATH=$PWD/build/tests/pocl_shim "$@"; }
products="CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED"
for layout in nhwc nchw; do
  stage "tiny models, acl_neon, $layout" \
    check_acl .ci/plait-arm acl_neon "$products" --backends acl_neon --acl-layout $layout
done
stage "tiny models, acl_cl" over_pocl check_acl "$plait" acl_cl "$products" --backends acl_cl
stage "tiny models, acl_cl and cpu" \
  over_pocl check_acl "$plait" acl_cl CONV_2D --place CONV_2D=acl_cl --executor parallel

export XDG_CACHE_HOME=$PWD/build/cache  # for plait's own cache
on_simulated_card() { LD_LIBRARY_PATH=$PWD/build/tests/cuda/simulator "$@"; }
stage "corners, cuda" on_simulated_card check_corners --backends cuda
stage "corners, opencl" check_corners --backends opencl
stage "core models, opencl" check_models --group core -- --backends opencl
stage "core models' placement on opencl" \
  "$python" .ci/check_plans.py "$plait" "$shared/models" core --backend opencl
stage "all models, opencl, parallel" check_models -- --backends opencl --executor parallel
stage "core models, auto" check_models --group core -- --backends auto
for executor in linear dataflow parallel; do
  stage "core models, mixed, $executor" check_models --group core -- \
    --place 'DEPTHWISE_CONV_2D=opencl;ADD=reference' --executor "$executor"
done
stage "a photograph" ranks_first "military uniform" \
  "$plait" run "$shared/models/mobilenet_v2_u8/model.tflite" \
  --input "$shared/samples/grace_hopper.bmp" --labels "$shared/samples/imagenet_labels.txt"
stage "an nnpackage, from a C program for neurun" \
  test "$(build/examples/nnfw/run_package "$shared/samples/nnpackage_add" 3)" = 5  # it adds 2
stage "circle files and an nnpackage" "$python" .ci/check_one_samples.py "$plait" "$shared/samples"
nnapi_cases=("$python" "$shared/tools/run_nnapi_cases.py" build/lib/libneuralnetworks.so "$shared/nnapi")
stage "NNAPI cases" "${nnapi_cases[@]}"
stage "NNAPI 1.0 and 1.1, opencl, parallel" \
  env BACKENDS='opencl;cpu' EXECUTOR=Parallel "${nnapi_cases[@]}" --version 1.0 1.1
on_arm() { QEMU_CPU=$1 "$python" "$shared/tools/check_models.py" .ci/plait-arm --group core --only tiny_; }
for processor in cortex-a53 cortex-a76 max; do
  stage "tiny models on $processor" on_arm "$processor"
done
stage "core models' placement on Arm" "$python" .ci/check_plans.py .ci/plait-arm "$shared/models" core
