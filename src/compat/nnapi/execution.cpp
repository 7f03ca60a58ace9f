#include "compat/nnapi/execution.h"

#include "compat/nnapi/operand_type.h"
#include "compat/nnapi/status.h"

namespace plait::nnapi {

Execution::Execution(std::shared_ptr<const Compilation> compilation)
    : compilation_(std::move(compilation)),
      inputs_(compilation_->count(Side::input)),
      outputs_(compilation_->count(Side::output)) {
  compilation_->require_finished();
}

void Execution::set(Side side, int32_t index, const ANeuralNetworksOperandType* type,
                    std::span<std::byte> bytes) {
  Binding binding = fresh_binding(side, index, bytes.data() != nullptr ? type : nullptr);
  binding.bytes = bytes;
  install(side, index, std::move(binding));
}

void Execution::set(Side side, int32_t index, const ANeuralNetworksOperandType* type,
                    const std::shared_ptr<Memory>& memory, size_t offset, size_t length) {
  Binding binding = fresh_binding(side, index, type);
  binding.memory = memory;
  if (memory->description() && offset == 0 && length == 0) {
    binding.bytes = memory->whole({compilation_, side, static_cast<size_t>(index)});
    learn_type(binding.type, memory->description()->type);
  } else {
    binding.bytes = memory->part(offset, length, side);
  }
  install(side, index, std::move(binding));
}

void Execution::measure_timing(bool is_wanted) {
  compilation_->require_one_device("timing");
  require_preparing();
  is_measured_ = is_wanted;
}

void Execution::set_timeout(uint64_t duration) {
  compilation_->require_one_device("a timeout");
  require_preparing();
  timeout_ = duration;
}

void Execution::set_loop_timeout(uint64_t duration) {
  require_preparing();
  limits_.loop = std::chrono::nanoseconds(std::min(duration, kMostLoopNanoseconds));
}

void Execution::require_known_output_shapes() const {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    require_data(outputs_[i].is_omitted() || known_bytes(outputs_[i].type),
                 "the shape of output {} is not fully known", i);
  }
}

void Execution::start() {
  require_preparing();
  for (const Side side : {Side::input, Side::output}) {
    const std::vector<Binding>& all = bindings(side);
    const auto missing = std::ranges::find(all, false, &Binding::is_set);
    require_data(missing == all.end(), "{} {} is not set", name_of(side), missing - all.begin());
  }
  require_state(state_.exchange(State::computing) == State::preparing, "the execution has started");
  tighten_deadline(timeout_);
}

void Execution::compute(FunctionRef<void()> prerequisite, uint64_t timeout) {
  try {
    prerequisite();
    tighten_deadline(timeout);
    run();
  } catch (...) {
    conclude(State::failed);
    throw;
  }
  const auto lacking = std::ranges::find(outputs_, true, &Binding::is_too_short);
  conclude(lacking == outputs_.end() ? State::succeeded : State::too_short);
  if (lacking == outputs_.end()) return;
  throw Failure(ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE,
                format("output {} has the shape {}, which does not fit in its {} bytes",
                       lacking - outputs_.begin(), lacking->shape, lacking->bytes.size()));
}

const Binding& Execution::output(int32_t index) const {
  const State state = state_;
  require_state(state >= State::too_short, "the execution has {}",
                state == State::failed ? "failed" : "not completed");
  return outputs_[checked_index(index, outputs_.size(), "output")];
}

uint64_t Execution::duration(int32_t code) const {
  require_state(state_ >= State::failed, "the execution has not completed");
  checked_index(code, ANEURALNETWORKS_FENCED_DURATION_IN_DRIVER + 1, "duration code");
  if (!is_measured_ || state_ != State::succeeded) return UINT64_MAX;
  const bool is_on_hardware = code == ANEURALNETWORKS_DURATION_ON_HARDWARE ||
                              code == ANEURALNETWORKS_FENCED_DURATION_ON_HARDWARE;
  return std::chrono::nanoseconds(is_on_hardware ? in_run_ : in_library_).count();
}

Binding Execution::fresh_binding(Side side, int32_t index, const ANeuralNetworksOperandType* type) {
  require_preparing();
  Binding binding{.type = compilation_->operand(side, index), .is_set = true};
  require_state(!bindings(side)[index].is_set, "{} {} is set already", name_of(side), index);
  if (type != nullptr) learn_type(binding.type, operand_from(*type));
  return binding;
}

void Execution::install(Side side, size_t index, Binding binding) {
  if (!binding.is_omitted()) {
    const std::optional<size_t> bytes = known_bytes(binding.type);
    require_data(bytes || side == Side::output,
                 "the shape of input {} is not fully known; pass its type", index);
    require_data(!bytes || *bytes == binding.bytes.size(),
                 "{} {} has {} bytes, but the length is {}", name_of(side), index,
                 bytes.value_or(0), binding.bytes.size());
  }
  bindings(side)[index] = std::move(binding);
}

void Execution::require_preparing() const {
  require_state(state_ == State::preparing, "the execution has started");
}

void Execution::tighten_deadline(uint64_t timeout) {
  constexpr uint64_t kNever = INT64_MAX / 2;  // and beyond it the clock could overflow
  if (timeout == 0 || timeout > kNever) return;
  const Clock::time_point deadline = Clock::now() + std::chrono::nanoseconds(timeout);
  limits_.deadline = std::min(deadline, limits_.deadline.value_or(deadline));
}

void Execution::run() {
  const Clock::time_point start = Clock::now();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    require(!inputs_[i].memory || inputs_[i].memory->has_contents(), ANEURALNETWORKS_OP_FAILED,
            "nothing has been written to the memory of input {}", i);
  }
  in_run_ = compilation_->variant_for(inputs_)->run(inputs_, outputs_, limits_);
  in_library_ = Clock::now() - start;
}

void Execution::conclude(State state) {
  for (const Binding& output : outputs_) {
    if (output.memory) output.memory->set_written(state == State::succeeded);
  }
  state_ = state;
}

}  // namespace plait::nnapi
