// The C API from loading to running, short of memory or of threads at each point in turn.
#include <unistd.h>

#include <filesystem>

#include "plait/plait.h"
#include "shortage.h"

namespace plait::test {
namespace {

using Dims = std::vector<int64_t>;
using Settings = std::vector<std::pair<const char*, const char*>>;

struct Use {
  const char* name;
  const char* model;
  Settings settings;
  // Of the one input, from run to run. A larger one moves the arena under the earlier Plans.
  std::vector<Dims> shapes;
};

std::ostream& operator<<(std::ostream& stream, const Use& use) { return stream << use.name; }

// Makes every call of one use of a model, and keeps the elements of all outputs.
class Caller {
 public:
  explicit Caller(Shortage& shortage) : shortage_(shortage) {}
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() {
    shortage_.insist([&] {
      plait_model_destroy(model_);
      plait_options_destroy(options_);
      plait_program_destroy(program_);
      plait_session_destroy(session_);
      return PLAIT_OK;
    });
  }

  void load(const std::string& name) {
    const std::string path = model_path(name);
    shortage_.insist([&] { return plait_model_load_file(path.c_str(), &model_); });
  }

  const plait_model* model() const { return model_; }

  std::vector<float> use(const plait_model* model, const Use& use) {
    compile(model, use.settings);
    shortage_.insist([&] { return plait_session_create(program_, &session_); });
    for (const Dims& shape : use.shapes) run(shape);
    for (size_t i = 0; i < plait_model_signature_count(model); ++i) {
      select(plait_model_signature_key(model, i));
      run(use.shapes.front());
    }
    return results_;
  }

 private:
  void compile(const plait_model* model, const Settings& settings) {
    shortage_.insist([&] { return plait_options_create(&options_); });
    for (const Settings& list : {Settings{{"threads", "1"}, {"cache-dir", ""}}, settings}) {
      for (const auto& setting : list) {
        shortage_.insist(
            [&] { return plait_options_set(options_, setting.first, setting.second); });
      }
    }
    shortage_.insist([&] { return plait_program_create(model, options_, &program_); });
  }

  void select(const char* key) {
    bool took_effect = false;
    shortage_.insist([&] {
      const plait_status status = plait_session_select_signature(session_, key);
      took_effect |= status != PLAIT_OK && plait_session_output(session_, 0) == nullptr;
      return status;
    });
    EXPECT_FALSE(took_effect) << "a selection that failed hid the latest run's outputs";
  }

  void run(const Dims& dims) {
    shortage_.insist(
        [&] { return plait_session_resize_input(session_, 0, dims.data(), dims.size()); });
    const size_t bytes = plait_tensor_bytes(plait_session_input(session_, 0));
    const std::vector<float> input = ramp(bytes / sizeof(float));
    shortage_.insist([&] { return plait_session_bind_input(session_, 0, input.data(), bytes); });
    shortage_.insist([&] {
      plait_session_reset_variables(session_);  // a failed run leaves them unspecified
      return plait_session_run(session_);
    });
    for (size_t i = 0; i < plait_session_output_count(session_); ++i) {
      const plait_tensor* output = plait_session_output(session_, i);
      const auto* values = static_cast<const float*>(plait_tensor_data(output));
      results_.insert(results_.end(), values, values + plait_tensor_bytes(output) / sizeof(float));
    }
  }

  Shortage& shortage_;
  plait_model* model_ = nullptr;
  plait_options* options_ = nullptr;
  plait_program* program_ = nullptr;
  plait_session* session_ = nullptr;
  std::vector<float> results_;
};

// A thread keeps its latest message, which would pass for a leak.
void leave_a_message() { plait_options_create(nullptr); }

// The model is loaded once, so that each point costs less.
void sweep_use(Resource resource, plait_status status, const Use& use) {
  leave_a_message();
  Shortage shortage(resource, status);
  Shortage plenty;
  Caller loader(plenty);
  loader.load(use.model);
  std::vector<float> expected;
  shortage.sweep([&] {
    const std::vector<float> results = Caller(shortage).use(loader.model(), use);
    if (expected.empty()) expected = results;
    expect_near(results, expected);
  });
}

const std::vector<Dims> kPictures = {{1, 2, 2, 8}, {1, 6, 6, 8}, {1, 2, 2, 8}};
const std::vector<Dims> kLists = {{2}, {40}, {2}};

const Use kImage{"tflite", "image.tflite", {}, kPictures};
const Use kControl{"tflite_control", "control.tflite", {}, kLists};
const Use kOnnx{"onnx_control", "control.onnx", {}, {{1, 2, 3, 3}, {2, 2, 3, 3}}};
const Use kPackage{"nnpackage", "package.zip", {}, {{2}}};
const Use kPool{"three_threads", "wide.tflite", {{"threads", "3"}}, {{1, 32, 32, 8}}};
const Use kDataflow{
    "dataflow", "branches.tflite", {{"executor", "dataflow"}, {"place", "MUL=reference"}}, kLists};
const Use kParallel{
    "parallel", "branches.tflite", {{"executor", "parallel"}, {"place", "MUL=reference"}}, kLists};

class Loading : public testing::TestWithParam<Use> {};

TEST_P(Loading, SurvivesEachFailedAllocation) {
  leave_a_message();
  const Use once{.shapes = {GetParam().shapes.front()}};
  Shortage shortage(Resource::memory, PLAIT_OUT_OF_MEMORY);
  Shortage plenty;
  std::vector<float> expected;
  shortage.sweep([&] {
    Caller loader(shortage);
    loader.load(GetParam().model);
    const std::vector<float> results = Caller(plenty).use(loader.model(), once);
    if (expected.empty()) expected = results;
    expect_near(results, expected);
  });
}

INSTANTIATE_TEST_SUITE_P(CApi, Loading, testing::Values(kImage, kControl, kOnnx, kPackage),
                         testing::PrintToStringParamName());

class Running : public testing::TestWithParam<Use> {};

TEST_P(Running, SurvivesEachFailedAllocation) {
  sweep_use(Resource::memory, PLAIT_OUT_OF_MEMORY, GetParam());
}

INSTANTIATE_TEST_SUITE_P(CApi, Running,
                         testing::Values(kImage, kControl, kOnnx, kPool, kDataflow, kParallel),
                         testing::PrintToStringParamName());

// The undisturbed run measures, and the others read its tables.
TEST(CApi, PlacingByCostSurvivesEachFailedAllocation) {
  const std::string folder = testing::TempDir() + "plait-costs-" + std::to_string(getpid());
  const Settings settings = {
      {"scheduler", "heft"}, {"backends", "cpu,reference"}, {"cache-dir", folder.c_str()}};
  sweep_use(Resource::memory, PLAIT_OUT_OF_MEMORY, {"", "branches.tflite", settings, {{2}}});
  EXPECT_GT(std::filesystem::remove_all(folder), 1);
}

TEST(CApi, APoolMakesDoWithTheThreadsThatStart) { sweep_use(Resource::threads, PLAIT_OK, kPool); }

TEST(CApi, ALaneThatCannotStartFailsThatRunAlone) {
  sweep_use(Resource::threads, PLAIT_RUN_FAILED, kParallel);
}

}  // namespace
}  // namespace plait::test
