// A program for ONNX Runtime's C++ API, which knows nothing of plait. It runs Silero's voice
// detector with and without a binding, and prints what must be the same on either library.

#include <onnxruntime_cxx_api.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

namespace {

constexpr int64_t kSamples = 576;
constexpr std::array kInputs{"input", "state", "sr"};
constexpr std::array kOutputs{"output", "stateN"};

void describe(const Ort::Session& session) {
  const Ort::AllocatorWithDefaultOptions allocator;
  std::printf("by %s\n", session.GetModelMetadata().GetProducerNameAllocated(allocator).get());
  for (const Ort::ValueInfo& output : session.GetOutputs()) std::puts(output.GetName().c_str());
  for (size_t i = 0; i < session.GetInputCount(); ++i) {
    const Ort::TypeInfo type = session.GetInputTypeInfo(i);
    const auto tensor = type.GetTensorTypeAndShapeInfo();
    std::printf("%s: type %d,", session.GetInputNameAllocated(i, allocator).get(),
                tensor.GetElementType());
    for (const int64_t length : tensor.GetShape()) std::printf(" %ld", length);
    std::puts("");
  }
}

// A hum with the overtones of a voice.
std::vector<Ort::Value> first_inputs() {
  Ort::AllocatorWithDefaultOptions allocator;
  const std::array<int64_t, 2> sound_shape{1, kSamples};
  const std::array<int64_t, 3> state_shape{2, 1, 128};
  std::vector<Ort::Value> inputs;
  inputs.push_back(Ort::Value::CreateTensor<float>(allocator, sound_shape.data(), 2));
  inputs.push_back(Ort::Value::CreateTensor<float>(allocator, state_shape.data(), 3));
  inputs.push_back(Ort::Value::CreateTensor<int64_t>(allocator, nullptr, 0));
  for (int64_t i = 0; i < kSamples; ++i)
    inputs[0].At<float>({0, i}) = std::fmod(i * 0.01F, 1) * 0.3F;
  std::fill_n(inputs[1].GetTensorMutableData<float>(), 256, 0.0F);
  *inputs[2].GetTensorMutableData<int64_t>() = 16000;
  return inputs;
}

void run_by_names(Ort::Session& session) {
  std::vector<Ort::Value> inputs = first_inputs();
  for (int turn = 0; turn < 3; ++turn) {
    std::vector<Ort::Value> outputs =
        session.Run(Ort::RunOptions{nullptr}, kInputs.data(), inputs.data(), 3, kOutputs.data(), 2);
    std::printf("%.3f\n", *outputs[0].GetTensorData<float>());
    inputs[1] = std::move(outputs[1]);
  }
  try {
    session.Run(Ort::RunOptions(), kOutputs.data(), inputs.data(), 2, kOutputs.data(), 2);
  } catch (const Ort::Exception& error) {
    std::printf("wrong names give the code %d\n", error.GetOrtErrorCode());
  }
}

void run_bound(Ort::Session& session) {
  const std::vector<Ort::Value> inputs = first_inputs();
  Ort::IoBinding binding(session);
  for (size_t i = 0; i < inputs.size(); ++i) binding.BindInput(kInputs[i], inputs[i]);
  const auto host = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  for (const char* name : kOutputs) binding.BindOutput(name, host);
  session.Run(Ort::RunOptions(), binding);
  std::printf("%s is %.3f\n", binding.GetOutputNames()[0].c_str(),
              *binding.GetOutputValues()[0].GetTensorData<float>());
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::puts(Ort::GetBuildInfoString().c_str());
  const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR, "client");
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetGraphOptimizationLevel(ORT_ENABLE_ALL);
  Ort::Session session(environment, argv[1], options);
  describe(session);
  run_by_names(session);
  run_bound(session);
}
