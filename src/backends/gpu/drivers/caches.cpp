// The drivers for rotary embedding and appending to a cache.

#include "backends/gpu/drivers/drivers.h"

namespace plait::gpu {

Refusal refuse(const Append& /*op*/, const Node& node) {
  return node.input().dtype == DType::bf16 ? "has no bfloat16 kernel" : Refusal{};
}

// Where the output has taken the input's place, only the new rows are written.
std::unique_ptr<Step> drive(const Append& /*op*/, const Job& job) {
  const Node node = job.node();
  const Shape& cache = node.output().shape;
  const Appending terms{narrow(node.input(Append::kRows).shape[1]),
                        narrow(cache[1]),
                        narrow(cache[3]),
                        narrow(cache[2]),
                        int{node.input(Append::kStarts).elements() > 1},
                        type_of(node.output())};
  const Failure failure{
      format("{}: the tokens do not fit in a cache of {}", job.operation(), cache[2])};
  StepInfo info =
      job.operation().updates_in_place() ? job.overwriting_info("append") : job.info("append");
  info.writes_with_pitch = false;
  return make_step(std::move(info),
                   [=, lengthen = job.kernel({"append.cl"}, "lengthen"),
                    append = job.kernel({"append.cl"}, "append"), x = job.input(Append::kCache),
                    rows = job.input(Append::kRows), starts = job.input(Append::kStarts),
                    y = job.output()](LaunchList& launches) {
                     const Region to = launches.region_of(y);
                     const int64_t heads = product(node.output().shape, 0, 2);
                     const auto pairs = [](const Tensor& tensor) {
                       return static_cast<int64_t>(tensor.bytes() / 2);
                     };
                     if (launches.region_of(x).start != to.start) {
                       launches.add(lengthen, pairs(node.output()), narrow(pairs(node.output())), x,
                                    narrow(pairs(node.input()) / heads),
                                    narrow(pairs(node.output()) / heads), writing(to));
                     }
                     const int count = narrow(node.input(Append::kRows).elements());
                     launches.add(append, count, count, rows, type_of(node.input(Append::kStarts)),
                                  starts, terms, failure, writing(to));
                   });
}

std::unique_ptr<Step> drive(const Rotary& op, const Job& job) {
  const Node node = job.node();
  const HeadMatrices angles = Rotary::angles(node);
  const int64_t pairs = node.input(Rotary::kCosines).shape.back();
  const int64_t items = product(angles.heads) * (node.output().shape.back() - pairs);
  return kernel_step(job.overwriting_info("rotary"), job.kernel({"rotary.cl"}, "rotary"), items,
                     job.input(Rotary::kX), job.input(Rotary::kCosines), job.input(Rotary::kSines),
                     walk_of(angles.heads, angles.head_strides), narrow(pairs), int{op.interleaved},
                     job.output());
}

}  // namespace plait::gpu
