#include "train/trainer.h"

#include <cmath>

#include "export/float_width.h"
#include "export/new_weights.h"
#include "import/ports.h"
#include "train/optimizer.h"

namespace plait {
namespace {

const std::byte* bytes_at(const BatchArray& array) {
  return static_cast<const std::byte*>(array.data);
}

bool has_classes_first(const BatchArray& target) {
  const Tensor tensor{.dtype = target.dtype, .shape = target.shape};
  return target.data != nullptr && tensor.rank() > 2 &&
         !train::sums_to_one(tensor, bytes_at(target), tensor.rank() - 1) &&
         train::sums_to_one(tensor, bytes_at(target), 1);
}

size_t bytes_of(const BatchArray& array) { return product(array.shape) * size_of(array.dtype); }

}  // namespace

Package for_training(Package package) {
  package.model = with_ports(package.model, {.keeps_stored_floats = true});
  if (const std::vector<StoredFloats> tied = tied_by_chance(package.model); !tied.empty()) {
    package = with_untied_weights(package, tied);
    package.model = with_ports(package.model, {.keeps_stored_floats = true});
  }
  return package;
}

Trainer::Trainer(Package source, Weights weights, const Recipe& recipe, Options options)
    : source_(std::move(source)),
      weights_(std::move(weights)),
      recipe_(recipe),
      options_(std::move(options)) {
  recipe.check();
  for (size_t i = 0; i < variable_count(); ++i) {
    const Tensor& tensor = tensor_of(i);
    if (i >= weights_.size()) {
      first_values_.emplace_back(AlignedBytes::zeros(tensor.elements() * sizeof(float)));
    } else if (tensor.dtype != DType::f32) {
      first_values_.push_back(with_float_type(tensor.constant.span(), tensor.dtype, DType::f32));
    } else {
      first_values_.push_back(tensor.constant);
    }
  }
}

const Tensor& Trainer::tensor_of(size_t variable) const {
  return source_.model.main().tensors[weights_[variable % weights_.size()].stored.tensor];
}

std::span<const std::byte> Trainer::value_of(size_t variable) {
  return session_ ? session_->variable(variable) : first_values_[variable].span();
}

void Trainer::set_learning_rate(double rate) {
  Recipe changed = recipe_;
  changed.learning_rate = rate;
  changed.check();
  recipe_ = changed;
}

train::BatchForm Trainer::form_of(const Batch& batch) const {
  const Graph& graph = source_.model.main();
  if (batch.inputs.size() != graph.inputs.size()) {
    fail(ErrorCode::invalid_argument, "the batch has {} inputs; the model takes {}",
         batch.inputs.size(), graph.inputs.size());
  }
  const auto is_given = [](const auto& target) { return target.has_value(); };
  if (batch.targets.size() > graph.outputs.size() ||
      std::ranges::none_of(batch.targets, is_given)) {
    fail(ErrorCode::invalid_argument, "the batch has {} targets; the model has {} outputs",
         std::ranges::count_if(batch.targets, is_given), graph.outputs.size());
  }
  train::BatchForm form;
  for (size_t i = 0; i < batch.inputs.size(); ++i) {
    const Tensor& input = graph.tensors[graph.inputs[i]];
    if (batch.inputs[i].dtype != input.dtype) {
      fail(ErrorCode::invalid_argument, "input '{}' is {}; expected {}", input.name,
           batch.inputs[i].dtype, input.dtype);
    }
    form.inputs.push_back({input.dtype, batch.inputs[i].shape});
  }
  form.targets.resize(graph.outputs.size());
  for (size_t i = 0; i < batch.targets.size(); ++i) {
    if (const auto& target = batch.targets[i]) {
      check_shape(target->shape);
      const bool has_classes = recipe_.loss == Loss::cross_entropy && !recipe_.class_axis;
      form.targets[i] = {target->dtype, target->shape, has_classes && has_classes_first(*target)};
    }
  }
  return form;
}

void Trainer::prepare(const Batch& batch) {
  const train::BatchForm form = form_of(batch);
  const Compiled& compiled = programs_.get(form, [&] {
    train::StepModel step = train::step_model(source_.model, weights_, recipe_, form);
    return Compiled{compile(step.model, options_), std::move(step.classes)};
  });
  if (session_ && &session_->program() == compiled.program.get()) return;
  std::vector<train::Classes> classes = compiled.classes;
  auto session = std::make_unique<Session>(compiled.program);
  for (size_t i = 0; i < variable_count(); ++i) {
    session->assign_variable(i, value_of(i).data());
    if (!session_) first_values_[i].release_pages();
  }
  session_ = std::move(session);
  classes_ = std::move(classes);
  first_values_.clear();
}

void Trainer::bind(const Batch& batch) {
  size_t next = 0;
  for (const BatchArray& input : batch.inputs) {
    session_->bind_input(next++, input.data, bytes_of(input));
  }
  const Graph& graph = session_->program().graph();
  for (size_t i = 0; i < batch.targets.size(); ++i) {
    const std::optional<BatchArray>& target = batch.targets[i];
    if (!target) continue;
    session_->bind_input(next++, target->data, bytes_of(*target));
    if (recipe_.loss == Loss::cross_entropy && !recipe_.trusts_labels) {
      train::check_labels(graph.tensors[graph.outputs[i]], classes_[i], target->dtype,
                          bytes_at(*target));
    }
  }
}

float Trainer::step(const Batch& batch) {
  prepare(batch);
  session_->select_signature("");
  bind(batch);
  const std::array<float, 2> pace = train::pace_at(recipe_, steps_ + 1);
  for (size_t i = 0; i < pace.size(); ++i) {
    session_->bind_input(session_->input_count() - pace.size() + i, &pace[i], sizeof(float));
  }
  session_->run();
  const float loss = total_loss();
  if (session_->output_bytes(session_->output_count() - 1)[0] == std::byte{0}) {
    fail(ErrorCode::run_failed,
         "{}, so the weights stay as they were; check the batch, or lower the learning rate",
         std::isfinite(loss) ? "a gradient or a new weight is not finite"
                             : format("the loss is {}, which is not finite", loss));
  }
  ++steps_;
  return loss;
}

float Trainer::evaluate(const Batch& batch) {
  prepare(batch);
  session_->select_signature(train::kEvaluation);
  bind(batch);
  session_->run();
  return total_loss();
}

float Trainer::total_loss() const {
  float total = 0;
  for (size_t i = 0; i < source_.model.main().outputs.size(); ++i) total += loss(i);
  return total;
}

void Trainer::check_output(size_t output) const {
  if (!session_ || !session_->has_outputs()) {
    fail(ErrorCode::invalid_argument, "there has been no step or evaluation");
  }
  if (const size_t count = source_.model.main().outputs.size(); output >= count) {
    fail(ErrorCode::invalid_argument, "there is no output {}; the model has {}", output, count);
  }
}

float Trainer::loss(size_t output) const {
  check_output(output);
  const auto losses = session_->output_bytes(source_.model.main().outputs.size());
  return element_as<float>(DType::f32, losses.data(), static_cast<int64_t>(output));
}

BatchArray Trainer::prediction(size_t output) const {
  check_output(output);
  const Tensor& tensor = session_->output(output);
  return {tensor.dtype, tensor.shape, session_->output_bytes(output).data()};
}

TrainingState Trainer::state() {
  TrainingState state{steps_, {}, std::vector<std::vector<SharedBytes>>(recipe_.moments())};
  for (size_t i = 0; i < variable_count(); ++i) {
    const size_t part = i / weights_.size();
    const std::span<const std::byte> value = value_of(i);
    (part == 0 ? state.weights : state.moments[part - 1])
        .push_back(SharedBytes::copy_of(value.data(), value.size()));
  }
  return state;
}

void Trainer::restore(TrainingState state) {
  std::vector<SharedBytes> values = std::move(state.weights);
  bool fits = values.size() == weights_.size() && state.moments.size() == recipe_.moments();
  for (const std::vector<SharedBytes>& moments : state.moments) {
    fits &= moments.size() == weights_.size();
    values.insert(values.end(), moments.begin(), moments.end());
  }
  for (size_t i = 0; fits && i < values.size(); ++i) fits = values[i].size() == value_of(i).size();
  if (!fits)
    fail(ErrorCode::invalid_argument, "the state is of other weights or another optimizer");
  steps_ = state.steps;
  for (size_t i = 0; session_ && i < values.size(); ++i) {
    session_->assign_variable(i, values[i].data());
  }
  if (!session_) first_values_ = std::move(values);
}

void Trainer::save(const std::string& path, const Texts& metadata) {
  std::vector<NewWeight> fresh;
  for (size_t i = 0; i < weights_.size(); ++i) {
    const DType dtype = tensor_of(i).dtype;
    fresh.push_back({weights_[i].stored, with_float_type(value_of(i), DType::f32, dtype)});
    if (dtype != DType::f32 && !are_finite(fresh.back().bytes.span(), dtype)) {
      fail(ErrorCode::run_failed, "the weight '{}' has grown past what the file's {} holds",
           weights_[i].name, dtype);
    }
  }
  save_with_weights(source_, fresh, path, metadata);
}

}  // namespace plait
