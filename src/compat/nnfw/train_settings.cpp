#include "train_settings.h"

#include <flatbuffers/flatbuffer_builder.h>

#include "graph/node.h"
#include "import/flatbuffer.h"
#include "import/tflite/metadata.h"

namespace plait::nnfw {
namespace {

namespace circle_plus {

constexpr const char* kKey = "CIRCLE_TRAINING";
constexpr const char* kIdentifier = "CTR0";

enum OptimizerCode : uint8_t { kSgd, kAdam };
enum LossCode : uint8_t { kSparseCrossEntropy, kCrossEntropy, kSquaredError };

// The tag of a table of options is the code of its optimizer or loss, plus 1.
constexpr flat::Scalar<uint8_t> kOptimizer{1};
constexpr flat::Scalar<uint8_t> kOptimizerTag{2};
constexpr flat::Child kOptimizerOptions{3};
constexpr flat::Scalar<uint8_t> kLoss{4};
constexpr flat::Scalar<uint8_t> kLossTag{5};
constexpr flat::Child kLossOptions{6};
constexpr flat::Scalar<int32_t> kBatchSize{8};
constexpr flat::Scalar<uint8_t> kSumsSamples{9};
constexpr flat::Vector<int32_t> kLearners{10};

constexpr flat::Scalar<float> kLearningRate{0};  // among either optimizer's options

TrainSettings read(const SharedBytes& bytes) {
  expect(bytes.size() >= 8 && bytes.text().substr(4, 4) == kIdentifier, "they do not begin as {}",
         kIdentifier);
  flat::File file(bytes);
  const flat::Table root = file.root();
  expect(root[kOptimizer] <= kAdam && root[kLoss] <= kSquaredError && root[kSumsSamples] <= 1 &&
             root[kBatchSize] >= 0,
         "the optimizer, loss, reduction or batch size is out of range");
  expect_supported(root[kLoss] != kSparseCrossEntropy,
                   "their loss is sparse cross-entropy, which the nnfw API lacks");
  const std::vector<int32_t> learners = root[kLearners];
  return {root[kOptimizerOptions][kLearningRate],
          static_cast<uint32_t>(root[kBatchSize]),
          root[kLoss] == kSquaredError ? NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR
                                       : NNFW_TRAIN_LOSS_CATEGORICAL_CROSSENTROPY,
          root[kSumsSamples] != 0 ? NNFW_TRAIN_LOSS_REDUCTION_SUM
                                  : NNFW_TRAIN_LOSS_REDUCTION_SUM_OVER_BATCH_SIZE,
          root[kOptimizer] == kAdam ? NNFW_TRAIN_OPTIMIZER_ADAM : NNFW_TRAIN_OPTIMIZER_SGD,
          {learners.begin(), learners.end()}};
}

std::string write(const TrainSettings& settings) {
  using Ref = flatbuffers::Offset<void>;
  flatbuffers::FlatBufferBuilder builder;
  const auto add = [&]<class T>(flat::Scalar<T> field, std::type_identity_t<T> value) {
    builder.AddElement(flatbuffers::FieldIndexToOffset(field.slot), value);
  };
  const auto link = [&](int slot, Ref target) {
    builder.AddOffset(flatbuffers::FieldIndexToOffset(slot), target);
  };
  const std::vector<int32_t> learners(settings.learners.begin(), settings.learners.end());
  const Ref list = builder.CreateVector(learners).Union();
  const Ref loss_options = builder.EndTable(builder.StartTable());
  const auto options_start = builder.StartTable();
  add(kLearningRate, settings.learning_rate);
  const Ref optimizer_options = builder.EndTable(options_start);

  const uint8_t optimizer = settings.optimizer == NNFW_TRAIN_OPTIMIZER_ADAM ? kAdam : kSgd;
  const uint8_t loss =
      settings.loss == NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR ? kSquaredError : kCrossEntropy;
  const auto start = builder.StartTable();
  add(kOptimizer, optimizer);
  add(kOptimizerTag, optimizer + 1);
  link(kOptimizerOptions.slot, optimizer_options);
  add(kLoss, loss);
  add(kLossTag, loss + 1);
  link(kLossOptions.slot, loss_options);
  add(kBatchSize, static_cast<int32_t>(settings.batch_size));
  add(kSumsSamples, settings.reduction == NNFW_TRAIN_LOSS_REDUCTION_SUM ? 1 : 0);
  link(kLearners.slot, list);
  builder.Finish(Ref(builder.EndTable(start)), kIdentifier);
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

}  // namespace circle_plus

// Each of the three enums has the values 1 and 2.
void check_choice(int value, const char* field) {
  if (value == 1 || value == 2) return;
  fail(ErrorCode::invalid_argument, "{} is {}; expected 1 or 2", field, value);
}

}  // namespace

TrainSettings TrainSettings::from(const nnfw_train_info& info, int32_t operators) {
  check_choice(info.loss_info.loss, "loss");
  check_choice(info.loss_info.reduction_type, "reduction_type");
  check_choice(info.opt, "opt");
  const int32_t count =
      info.num_of_trainable_ops == NNFW_TRAIN_TRAINABLE_ALL ? operators : info.num_of_trainable_ops;
  if (count < 0 || count > operators) {
    fail(ErrorCode::invalid_argument, "num_of_trainable_ops is {}; expected -1 for all, or 0 to {}",
         count, operators);
  }
  TrainSettings settings{info.learning_rate, info.batch_size, info.loss_info.loss,
                         info.loss_info.reduction_type, info.opt};
  for (int32_t i = operators - count; i < operators; ++i) settings.learners.insert(i);
  return settings;
}

nnfw_train_info TrainSettings::info(int32_t operators) const {
  auto count = static_cast<int32_t>(learners.size());
  if (count > 0 &&
      (*learners.begin() != operators - count || *learners.rbegin() != operators - 1)) {
    count = NNFW_TRAIN_TRAINABLE_INCORRECT_STATE;
  } else if (count > 0 && count == operators) {
    count = NNFW_TRAIN_TRAINABLE_ALL;
  }
  return {learning_rate, batch_size, {loss, reduction}, optimizer, count};
}

TrainSettings TrainSettings::stored_in(const SharedBytes& file) {
  return with_context([] { return "the model's training settings"; },
                      [&] {
                        const auto bytes = tflite::find_metadata_entry(file, circle_plus::kKey);
                        return bytes ? circle_plus::read(*bytes) : TrainSettings{};
                      });
}

Texts TrainSettings::as_metadata() const {
  return {{circle_plus::kKey, circle_plus::write(*this)}};
}

Recipe TrainSettings::recipe() const {
  if (optimizer == NNFW_TRAIN_OPTIMIZER_UNDEFINED) {
    fail(ErrorCode::invalid_argument,
         "the model has no training settings; call nnfw_train_set_traininfo");
  }
  if (!(learning_rate > 0) || batch_size == 0) {
    fail(ErrorCode::invalid_argument,
         "learning_rate is {} and batch_size is {}; expected both above 0", learning_rate,
         batch_size);
  }
  return {.loss = loss == NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR ? Loss::squared_error
                                                             : Loss::cross_entropy,
          .sums_samples = reduction == NNFW_TRAIN_LOSS_REDUCTION_SUM,
          .trusts_labels = true,
          .optimizer = optimizer == NNFW_TRAIN_OPTIMIZER_ADAM ? Optimizer::adam : Optimizer::sgd,
          .learning_rate = learning_rate,
          .epsilon = 1e-7,
          .adds_epsilon_first = true};
}

}  // namespace plait::nnfw
