// Back ends as devices, and what needs a single one.
#include <algorithm>
#include <cstdlib>

#include "client.h"
#include "support/opencl.h"

namespace nnapi_test {
namespace {

// Whether each of the model's two operations is supported.
std::pair<bool, bool> supported_by(const Model& model, const std::vector<const char*>& names) {
  std::vector<const ANeuralNetworksDevice*> devices(names.size());
  std::transform(names.begin(), names.end(), devices.begin(), device_named);
  bool supported[2] = {};
  EXPECT_OK(ANeuralNetworksModel_getSupportedOperationsForDevices(model, devices.data(),
                                                                  devices.size(), supported));
  return {supported[0], supported[1]};
}

TEST(Devices, AreTheBackEndsAndEachRunsAModel) {
  uint32_t count = 0;
  EXPECT_OK(ANeuralNetworks_getDeviceCount(&count));
  const auto library_devices =
      (device_named("plait-acl_neon") != nullptr) + (device_named("plait-acl_cl") != nullptr);
  EXPECT_EQ(count, (plait::test::has_opencl() ? 3 : 2) + library_devices);
  ANeuralNetworksDevice* device = nullptr;
  EXPECT_CODE(BAD_DATA, ANeuralNetworks_getDevice(count, &device));
  for (uint32_t i = 0; i < count; ++i) {
    const char* name = "";
    const char* version = "";
    int32_t type = 0;
    int64_t level = 0;
    EXPECT_OK(ANeuralNetworks_getDevice(i, &device));
    EXPECT_OK(ANeuralNetworksDevice_getName(device, &name));
    EXPECT_OK(ANeuralNetworksDevice_getVersion(device, &version));
    EXPECT_OK(ANeuralNetworksDevice_getType(device, &type));
    EXPECT_OK(ANeuralNetworksDevice_getFeatureLevel(device, &level));
    EXPECT_OK(ANeuralNetworksDevice_wait(device));
    EXPECT_STRNE(version, "");
    EXPECT_TRUE(type == ANEURALNETWORKS_DEVICE_CPU || type == ANEURALNETWORKS_DEVICE_GPU);
    EXPECT_EQ(level, 30);
    EXPECT_EQ(run(compile(doubler(), name), {{1, 2}}, 2), (Floats{2, 4})) << name;
  }
}

TEST(Devices, AreListedOnceEach) {
  const ANeuralNetworksDevice* devices[] = {device_named("plait-cpu"), device_named("plait-cpu"),
                                            nullptr};
  const auto create = [&](size_t first, uint32_t count) {
    return ANeuralNetworksCompilation_createForDevices(doubler(), devices + first, count,
                                                       Compilation().place());
  };
  EXPECT_CODE(BAD_DATA, create(0, 0));
  EXPECT_CODE(BAD_DATA, create(0, 2));
  EXPECT_CODE(UNEXPECTED_NULL, create(1, 2));
}

// Only the reference kernels normalize locally. That operation is added first but runs second.
Model normalizer() {
  Model model;
  const Dimensions shape = {1, 1, 1, 2};
  const auto real = [&](float value) {
    const uint32_t index = model.operand(ANEURALNETWORKS_FLOAT32);
    EXPECT_OK(ANeuralNetworksModel_setOperandValue(model, index, &value, sizeof value));
    return index;
  };
  const uint32_t x = model.floats(shape);
  const uint32_t twice = model.floats(shape);
  const uint32_t y =
      model.add(ANEURALNETWORKS_LOCAL_RESPONSE_NORMALIZATION,
                {twice, model.scalar(1), real(0), real(1), real(1)}, model.floats(shape));
  model.sum(x, x, twice);
  model.finish({x}, {y});
  return model;
}

TEST(Devices, SayWhatTheySupportAndRunNothingElse) {
  const Model model = normalizer();
  EXPECT_EQ(supported_by(model, {"plait-cpu"}), std::pair(false, true));
  EXPECT_EQ(supported_by(model, {"plait-cpu", "plait-reference"}), std::pair(true, true));

  const ANeuralNetworksDevice* cpu = device_named("plait-cpu");
  Compilation compilation;
  EXPECT_OK(ANeuralNetworksCompilation_createForDevices(model, &cpu, 1, compilation.place()));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksCompilation_finish(compilation));
  EXPECT_EQ(run(compile(model), {{1, 1}}, 2), (Floats{0.25F, 0.25F}));
}

TEST(Devices, DoNotSupportWhatTheyTurnDownForItsShapes) {
  const ANeuralNetworksDevice* device = device_named("plait-acl_cl");
  if (device == nullptr) GTEST_SKIP() << "acl_cl cannot start";
  // It takes a mean, but not along axes that are apart.
  Model model;
  const uint32_t x = model.floats({2, 2, 2});
  const uint32_t twice = model.sum(x, x, model.floats({2, 2, 2}));
  model.finish(
      {x}, {model.add(ANEURALNETWORKS_MEAN, {twice, model.integers({2}, {0, 2}), model.scalar(0)},
                      model.floats({2}))});
  EXPECT_EQ(supported_by(model, {"plait-acl_cl"}), std::pair(true, false));
  EXPECT_EQ(supported_by(model, {"plait-acl_cl", "plait-cpu"}), std::pair(true, true));

  Compilation compilation;
  EXPECT_OK(ANeuralNetworksCompilation_createForDevices(model, &device, 1, compilation.place()));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksCompilation_finish(compilation));
}

TEST(Devices, SupportABranchIfTheySupportAllInIt) {
  Model model;
  const Dimensions shape = {1, 1, 1, 2};
  const uint32_t flag = model.flag();
  const uint32_t x = model.floats(shape);
  const uint32_t plain = model.reference(doubler(shape));
  const uint32_t y = model.add(ANEURALNETWORKS_IF, {flag, plain, plain, x}, model.floats(shape));
  model.finish({flag, x},
               {model.add(ANEURALNETWORKS_IF, {flag, plain, model.reference(normalizer()), y},
                          model.floats(shape))});
  EXPECT_EQ(supported_by(model, {"plait-cpu"}), std::pair(true, false));
}

// Both branches are `inner`, so each level doubles the paths to the innermost model.
Model nested(const Model& inner, int levels) {
  Model model;
  const uint32_t x = model.floats({2});
  const uint32_t flag = model.add(ANEURALNETWORKS_LESS,
                                  {model.floats({1}, {0}), model.floats({1}, {1})}, model.flag());
  const uint32_t branch = model.reference(inner);
  model.finish({x}, {model.add(ANEURALNETWORKS_IF, {flag, branch, branch, x}, model.floats({2}))});
  return levels > 1 ? nested(model, levels - 1) : std::move(model);
}

TEST(Devices, LookIntoASharedBranchOnce) {
  EXPECT_EQ(run(compile(nested(doubler(), 50), "plait-cpu"), {{1, 2}}, 2), (Floats{2, 4}));
}

TEST(Devices, OverruleTheEnvironment) {
  const auto log_of_compiling = [](const char* device) {
    testing::internal::CaptureStderr();
    compile(doubler(), device);
    return testing::internal::GetCapturedStderr();
  };
  setenv("ENABLE_LOG", "1", /*overwrite=*/1);
  setenv("OP_BACKEND_Add", "reference", /*overwrite=*/1);
  EXPECT_NE(log_of_compiling(nullptr).find("ADD: reference"), std::string::npos);
  EXPECT_NE(log_of_compiling("plait-cpu").find("ADD: cpu"), std::string::npos);
  unsetenv("ENABLE_LOG");
  unsetenv("OP_BACKEND_Add");
}

TEST(OneDevice, IsNeededForTimingAndTimeouts) {
  const Execution execution(compile(doubler()));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksExecution_setMeasureTiming(execution, true));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksExecution_setTimeout(execution, 1));
}

TEST(OneDevice, MeasuresWhenAsked) {
  for (const bool measures : {false, true}) {
    Execution execution(compile(doubler(), "plait-cpu"));
    execution.input(0, Floats{1, 2});
    execution.output(0, 2);
    EXPECT_OK(ANeuralNetworksExecution_setMeasureTiming(execution, measures));
    EXPECT_OK(ANeuralNetworksExecution_setTimeout(execution, UINT64_MAX));
    EXPECT_OK(execution.compute());
    uint64_t on_hardware = 0;
    uint64_t in_driver = 0;
    EXPECT_CODE(BAD_DATA, ANeuralNetworksExecution_getDuration(execution, 4, &in_driver));
    EXPECT_OK(ANeuralNetworksExecution_getDuration(execution, ANEURALNETWORKS_DURATION_ON_HARDWARE,
                                                   &on_hardware));
    EXPECT_OK(ANeuralNetworksExecution_getDuration(execution, ANEURALNETWORKS_DURATION_IN_DRIVER,
                                                   &in_driver));
    EXPECT_LE(on_hardware, in_driver);
    EXPECT_EQ(on_hardware == UINT64_MAX, !measures);
    EXPECT_EQ(in_driver == UINT64_MAX, !measures);
  }
}

}  // namespace
}  // namespace nnapi_test
