// The driver for the real Fourier transform of rows, which the kernel takes a vector at a time.

#include <numbers>

#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {
namespace {

// See FftArgs.
struct FftTables {
  StepTable<float> cosines;
  StepTable<float> sines;
  StepTable<int32_t> reversed;
};

FftTables fft_tables(int64_t half, const MemoryBudget& memory) {
  FftTables tables{StepTable<float>(half + 1, memory), StepTable<float>(half + 1, memory),
                   StepTable<int32_t>(half, memory)};
  for (int64_t k = 0; k <= half; ++k) {
    const double angle = -std::numbers::pi * static_cast<double>(k) / static_cast<double>(half);
    tables.cosines[k] = static_cast<float>(std::cos(angle));
    tables.sines[k] = static_cast<float>(std::sin(angle));
  }
  for (int64_t k = 1; k < half; ++k) {
    tables.reversed[k] = static_cast<int32_t>(tables.reversed[k / 2] / 2 + k % 2 * half / 2);
  }
  return tables;
}

}  // namespace

std::unique_ptr<Step> drive(const RealFft& /*fft*/, const Job& job) {
  const Node node = job.node();
  const AxisSplit x = split_at(node.input().shape, node.input().rank() - 2);
  const int64_t width = RealFft::width(node);
  const int64_t lanes = job.kernels.lanes;
  const Split split = job.split(divide_up(x.outer, lanes), 30 * x.outer * width);
  const int64_t work_floats = 2 * (width + 1) * lanes;
  StepInfo info = job.info("fft");
  info.scratch_bytes =
      work_floats * sizeof(float) * (split.is_parallel() ? job.context.threads : 1);
  return make_step(std::move(info), [=, tables = fft_tables(width / 2, job.context.memory),
                                     kernel = job.kernels.real_fft](const Frame& frame,
                                                                    Crew& crew) {
    split.run(crew, [&](int64_t begin, int64_t end, int thread) {
      FftArgs args{.input_stride = x.length * x.inner,
                   .samples = x.length > 0 ? std::min(x.inner, width) : 0,
                   .half = width / 2,
                   .cosines = tables.cosines.data(),
                   .sines = tables.sines.data(),
                   .reversed = tables.reversed.data(),
                   .work = reinterpret_cast<float*>(frame.scratch().host) + thread * work_floats};
      for (int64_t row = begin * lanes; row < end * lanes; row += lanes) {
        args.rows = std::min(lanes, x.outer - row);
        args.input = frame.data<const float>(node.input_id()) + row * args.input_stride;
        args.output = frame.data<float>(node.output_id()) + row * (width + 2);
        kernel(args);
      }
    });
  });
}

}  // namespace plait::cpu
