// The driver for rotary embedding.

#include "backends/cpu/drivers/rotary.h"

#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {

RotatedRows::RotatedRows(const Graph& graph, TensorId tensor, std::optional<OperationId> rotary,
                         const Kernels& kernels)
    : source_(tensor), rotate_(kernels.rotate) {
  if (!rotary) return;
  const Operation& operation = graph.operations[*rotary];
  const Node node = graph.node(operation);
  source_ = node.input_id();
  cosines_ = node.input_id(Rotary::kCosines);
  sines_ = node.input_id(Rotary::kSines);
  size_ = node.input().shape.back();
  args_ = {.pairs = node.input(Rotary::kCosines).shape.back(),
           .interleaved = operation.as<Rotary>()->interleaved};
  angles_ = Rotary::angles(node);
}

const float* RotatedRows::at(const Frame& frame, int64_t element, float* room) const {
  const float* const x = frame.data<float>(source_) + element;
  if (cosines_ == kAbsent) return x;
  const int64_t first = angles_.row_at(element / size_);
  RotaryArgs args = args_;
  args.cosines = frame.data<float>(cosines_) + first;
  args.sines = frame.data<float>(sines_) + first;
  rotate_(args, x, room);
  std::copy(x + 2 * args.pairs, x + size_, room + 2 * args.pairs);
  return room;
}

std::unique_ptr<Step> drive(const Rotary& /*op*/, const Job& job) {
  const TensorId output = job.result();
  const RotatedRows rows(job.graph, output, job.group.main, job.kernels);
  const int64_t elements = job.node().input().elements();
  const int64_t size = job.node().input().shape.back();
  const Split split = job.split(elements / size, 4 * elements);
  return make_step(job.info("rotary"), [=](const Frame& frame, Crew& crew) {
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t at = begin * size; at < end * size; at += size)
        rows.at(frame, at, frame.data<float>(output) + at);
    });
  });
}

}  // namespace plait::cpu
