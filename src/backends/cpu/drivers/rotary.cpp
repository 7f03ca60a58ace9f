// The driver for rotary embedding.

#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {

std::unique_ptr<Step> drive(const Rotary& op, const Job& job) {
  const Node node = job.node();
  const HeadMatrices angles = Rotary::angles(node);
  const int64_t size = node.input().shape.back();
  const int64_t pairs = node.input(Rotary::kCosines).shape.back();
  const Split split = job.split(product(angles.heads), 4 * node.input().elements());
  const auto rotate = job.kernels.rotate;
  return make_step(job.info("rotary"), [=](const Frame& frame, Crew& crew) {
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      Coordinates position = position_of(begin, angles.heads);
      for (int64_t row = begin; row < end; ++row, advance(position, angles.heads)) {
        const int64_t first = offset_of(position, angles.head_strides);
        const float* x = frame.data<float>(node.input_id()) + row * size;
        float* y = frame.data<float>(node.output_id()) + row * size;
        rotate({frame.data<float>(node.input_id(Rotary::kCosines)) + first,
                frame.data<float>(node.input_id(Rotary::kSines)) + first, pairs, op.interleaved},
               x, y);
        std::copy(x + 2 * pairs, x + size, y + 2 * pairs);
      }
    });
  });
}

}  // namespace plait::cpu
