#include "compat/nnapi/variant.h"

#include "compat/nnapi/operand_type.h"
#include "compat/nnapi/status.h"

namespace plait::nnapi {
namespace {

constexpr size_t kMostIdleWorkers = 8;

bool is_aligned(const Binding& binding) {
  const size_t alignment = alignment_of(kind_of(binding.type).dtype);
  return plait::is_aligned(binding.bytes.data(), alignment);
}

// Otherwise the Session holds the result until it is known to fit.
bool is_written_in_place(const Binding& output) {
  return !output.is_omitted() && is_aligned(output) && known_bytes(output.type);
}

void feed(Session& session, size_t index, const Binding& input, AlignedBytes& copy) {
  const std::byte* data = input.bytes.data();
  if (!is_aligned(input)) {
    if (copy.size() < input.bytes.size()) copy = AlignedBytes(input.bytes.size());
    copy_bytes(copy.data(), data, input.bytes.size());
    data = copy.data();
  }
  if (has_dimensions(input.type)) session.resize_input(index, as_shape(input.type.dimensions));
  session.bind_input(index, data, input.bytes.size());
}

void collect(const Session& session, size_t index, Binding& output) {
  if (has_dimensions(output.type)) output.shape = session.output(index).shape;
  if (output.is_omitted()) return;
  require_data(may_have_shape(output.type, output.shape),
               "output {} has the shape {}, but was declared as {}", index, output.shape,
               as_shape(output.type.dimensions));
  const std::span<const std::byte> result = session.output_bytes(index);
  output.is_too_short = result.size() > output.bytes.size();
  if (!output.is_too_short && !is_written_in_place(output)) {
    copy_bytes(output.bytes.data(), result.data(), result.size());
  }
}

}  // namespace

Clock::duration Variant::run(std::span<const Binding> inputs, std::span<Binding> outputs,
                             const TimeLimits& limits) {
  std::unique_ptr<Worker> worker = take_worker();
  Session& session = worker->session;
  for (size_t i = 0, fed = 0; i < inputs.size(); ++i) {
    if (form_[i].is_data()) feed(session, fed++, inputs[i], worker->copies[i]);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto bytes = is_written_in_place(outputs[i]) ? outputs[i].bytes : std::span<std::byte>();
    session.bind_output(i, bytes.data(), bytes.size());
  }
  session.set_time_limits(limits);

  const Clock::time_point start = Clock::now();
  compiled_.run(session);
  const Clock::duration spent = Clock::now() - start;

  for (size_t i = 0; i < outputs.size(); ++i) collect(session, i, outputs[i]);
  give_back(std::move(worker));
  return spent;
}

std::unique_ptr<Variant::Worker> Variant::take_worker() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return std::make_unique<Worker>(compiled_.program(), form_.size());
  std::unique_ptr<Worker> worker = std::move(idle_.back());
  idle_.pop_back();
  return worker;
}

void Variant::give_back(std::unique_ptr<Worker> worker) {
  const std::lock_guard lock(mutex_);
  if (idle_.size() < kMostIdleWorkers) idle_.push_back(std::move(worker));
}

}  // namespace plait::nnapi
