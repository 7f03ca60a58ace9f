// The drivers for resizing. Input rows are widened once and kept while output rows use them.

#include <cstring>

#include "backends/cpu/drivers.h"

namespace plait::cpu {
namespace {

class ResizeStep final : public HostStep {
 public:
  ResizeStep(const Resize& resize, const Job& job)
      : resize_(resize),
        node_(job.node()),
        from_(node_.input().shape),
        to_(node_.output().shape),
        kernels_(job.typed()),
        rows_(job.split(to_[0] * to_[1], 3 * node_.output().elements())) {
    for (int64_t x = 0; x < to_[2]; ++x) {
      const Resize::Sample sample = resize.sample(x, from_[2], to_[2]);
      columns_.push_back({sample.low, sample.high, sample.weight});
    }
    args_ = {columns_.data(),
             to_[2],
             to_[3],
             node_.input().zero_point(),
             job.is_quantized() ? multiplier(node_.input().scale(), node_.output()) : 1.0F,
             limits_for(node_.output())};
    info = job.info("resize");
    info.scratch_bytes = 2 * widened_bytes() * (rows_.is_parallel() ? job.context.threads : 1);
  }

  void run(const Frame& frame, Crew& crew) const override {
    rows_.run(crew, [&](int64_t begin, int64_t end, int thread) {
      run_rows(begin, end, frame, frame.scratch().host + 2 * widened_bytes() * thread);
    });
  }

 private:
  size_t widened_bytes() const { return round_up(to_[2] * to_[3] * sizeof(float), kAlignment); }

  void run_rows(int64_t begin, int64_t end, const Frame& frame, std::byte* scratch) const {
    const size_t pixel_bytes = to_[3] * size_of(node_.input().dtype);
    // The two rows of a blend are neighbours, so their parities tell their slots apart.
    std::array<int64_t, 2> held{-1, -1};
    const auto widened = [&](int64_t row) {
      auto* slot = reinterpret_cast<float*>(scratch + row % 2 * widened_bytes());
      if (std::exchange(held[row % 2], row) != row) {
        kernels_.blend_columns(args_, frame.data(node_.input_id()) + row * from_[2] * pixel_bytes,
                               slot);
      }
      return slot;
    };
    for (int64_t row = begin; row < end; ++row) {
      const Resize::Sample sample = resize_.sample(row % to_[1], from_[1], to_[1]);
      const int64_t image_row = row / to_[1] * from_[1];
      kernels_.blend_rows(args_, widened(image_row + sample.low), widened(image_row + sample.high),
                          sample.weight,
                          frame.data(node_.output_id()) + row * to_[2] * pixel_bytes);
    }
  }

  Resize resize_;
  Node node_;
  Shape from_;
  Shape to_;
  const TypedKernels& kernels_;
  Split rows_;
  std::vector<ColumnBlend> columns_;
  ResizeArgs args_{};
};

}  // namespace

std::unique_ptr<Step> drive(const Resize& resize, const Job& job) {
  return std::make_unique<ResizeStep>(resize, job);
}

std::unique_ptr<Step> drive(const ResizeNearest& resize, const Job& job) {
  const Node node = job.node();
  const Shape from = node.input().shape;
  const Shape to = node.output().shape;
  const size_t pixel_bytes = to[3] * size_of(node.input().dtype);
  std::vector<size_t> columns(to[2]);
  for (int64_t x = 0; x < to[2]; ++x) columns[x] = resize.source(x, from[2], to[2]) * pixel_bytes;

  const auto run_rows = [=](int64_t begin, int64_t end, const Frame& frame) {
    const size_t row_bytes = to[2] * pixel_bytes;
    int64_t held = -1;
    for (int64_t row = begin; row < end; ++row) {
      const int64_t source = row / to[1] * from[1] + resize.source(row % to[1], from[1], to[1]);
      const std::byte* input = frame.data(node.input_id()) + source * from[2] * pixel_bytes;
      std::byte* output = frame.data(node.output_id()) + row * row_bytes;
      if (std::exchange(held, source) == source) {
        std::memcpy(output, output - row_bytes, row_bytes);
        continue;
      }
      for (const size_t column : columns) {
        std::memcpy(output, input + column, pixel_bytes);
        output += pixel_bytes;
      }
    }
  };
  const Split rows = job.split(to[0] * to[1], node.output().elements());
  return make_step(job.info("nearest resize"), [=](const Frame& frame, Crew& crew) {
    rows.run(crew,
             [&](int64_t begin, int64_t end, int /*thread*/) { run_rows(begin, end, frame); });
  });
}

}  // namespace plait::cpu
