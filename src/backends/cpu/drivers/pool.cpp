// The driver for pooling.

#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {
namespace {

// Output pixels of a row whose windows keep the same columns once the padding is cut off.
struct Run {
  int64_t first;
  int64_t count;
  int64_t source;
  int64_t columns;
};

StepTable<Run> runs_along(const SlidingAxis& width, const MemoryBudget& memory) {
  const auto columns = [&](int64_t x) { return width.end_tap(x) - width.first_tap(x); };
  const auto starts_run = [&](int64_t x) {
    return x == 0 || columns(x) != width.size || columns(x - 1) != width.size;
  };
  size_t count = 0;
  for (int64_t x = 0; x < width.output; ++x) count += starts_run(x);
  StepTable<Run> runs(count, memory);
  size_t started = 0;
  for (int64_t x = 0; x < width.output; ++x) {
    if (starts_run(x)) runs[started++] = {x, 0, width.source(x, width.first_tap(x)), columns(x)};
    ++runs[started - 1].count;
  }
  return runs;
}

class PoolStep final : public HostStep {
 public:
  PoolStep(const Pool& pool, const Job& job)
      : pool_(pool),
        node_(job.node()),
        geometry_(pool.geometry(node_)),
        kernel_(pool.kind == Pool::Kind::max ? job.typed().max_pool : job.typed().sum_pool),
        limits_(limits_for(node_.output(), pool.activation)),
        runs_(runs_along(geometry_.width, job.context.memory)),
        rows_(job.split(geometry_.batch * geometry_.height.output,
                        node_.output().elements() * pool.height * pool.width)),
        row_offsets_(std::min(geometry_.height.size, geometry_.height.input), job.context.memory) {
    info = job.info(pool.kind == Pool::Kind::max ? "max pool" : "average pool");
    for (int64_t y = 0; y < std::ssize(row_offsets_); ++y) {
      row_offsets_[y] = y * geometry_.width.input * geometry_.channels;
    }
  }

  void run(const Frame& frame, Crew& crew) const override {
    rows_.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t row = begin; row < end; ++row) {
        run_row(row, frame.data(node_.input_id()), frame.data(node_.output_id()));
      }
    });
  }

 private:
  float multiplier(int64_t taps) const {
    if (node_.input().is_quantized()) return pool_.quantized_multiplier(node_, taps);
    return pool_.kind == Pool::Kind::max ? 1.0F : 1.0F / static_cast<float>(taps);
  }

  void run_row(int64_t row, const std::byte* input, std::byte* output) const {
    const auto& [batch, height, width, channels] = geometry_;
    const size_t pixel_bytes = channels * size_of(node_.input().dtype);
    const int64_t y = row % height.output;
    const int64_t rows = height.end_tap(y) - height.first_tap(y);
    const int64_t top = row / height.output * height.input + height.source(y, height.first_tap(y));
    for (const Run& run : runs_) {
      kernel_({.input = input + (top * width.input + run.source) * pixel_bytes,
               .windows = run.count,
               .window_stride = width.stride * channels,
               .row_offsets = row_offsets_.data(),
               .rows = rows,
               .columns = run.columns,
               .channels = channels,
               .end_channel = channels,
               .input_zero_point = node_.input().zero_point(),
               .multiplier = multiplier(pool_.divisor(geometry_, y, run.first)),
               .limits = limits_,
               .output = output + (row * width.output + run.first) * pixel_bytes});
    }
  }

  Pool pool_;
  Node node_;
  PoolGeometry geometry_;
  void (*kernel_)(const PoolArgs&);
  Limits limits_;
  StepTable<Run> runs_;
  Split rows_;
  StepTable<int64_t> row_offsets_;
};

}  // namespace

std::unique_ptr<Step> drive(const Pool& pool, const Job& job) {
  return std::make_unique<PoolStep>(pool, job);
}

}  // namespace plait::cpu
