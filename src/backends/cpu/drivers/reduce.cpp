// The driver for sums, means and extremes over any axes, which it presents to the kernel as
// pooling.

#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {
namespace {

// Read from the right, a shape is: kept axes, which become the channels; reduced ones, the columns;
// and a mix, whose reduced axes give the rows and whose kept ones give the windows.
struct AsPooling {
  int64_t channels = 1;
  int64_t columns = 1;
  Shape rows;
  Shape windows;
  Coordinates strides;
  int64_t run = 1;  // this many windows in a row are evenly spaced
  int64_t run_stride = 0;
};

AsPooling as_pooling(const Node& node) {
  const uint32_t reduced = Reduce::axes(node);
  AsPooling view{.rows = Reduce::along(node, reduced),
                 .windows = Reduce::along(node, ~reduced),
                 .strides = strides_of(node.input().shape)};
  size_t axis = view.rows.size();
  for (; axis > 0 && view.rows[axis - 1] == 1; --axis) {
    view.channels *= std::exchange(view.windows[axis - 1], 1);
  }
  // A very long row would lose precision, and leave the cache before the next channels come.
  constexpr int64_t kEnoughColumns = 64;
  for (; axis > 0 && view.windows[axis - 1] == 1 && view.columns < kEnoughColumns; --axis) {
    view.columns *= std::exchange(view.rows[axis - 1], 1);
  }
  for (axis = view.windows.size(); axis > 0 && view.windows[axis - 1] == 1;) --axis;
  if (axis > 0) {
    view.run = view.windows[axis - 1];
    view.run_stride = view.strides[axis - 1];
  }
  return view;
}

auto pooling_kernel(Reduce::Kind kind, const TypedKernels& kernels) {
  if (kind == Reduce::Kind::max) return kernels.max_pool;
  return kind == Reduce::Kind::min ? kernels.min_pool : kernels.sum_pool;
}

// The length of the outermost axis, if one image is reduced to its channels and the threads are
// likely to have written it by rows. Otherwise 0.
int64_t rows_to_share(const AsPooling& view, const Job& job) {
  constexpr int64_t kShortestRow = 8;
  constexpr int64_t kLongestSum = 4096;
  const Tensor& input = job.node().input();
  const int64_t pixels = product(view.rows) * view.columns;
  if (input.dtype != DType::f32 || product(view.windows) != 1 ||
      view.channels < job.kernels.lanes || pixels < kShortestRow ||
      is_shared_by_channels(pixels, view.channels)) {
    return 0;
  }
  const int64_t rows =
      *std::ranges::find_if(input.shape, [](int64_t length) { return length > 1; });
  const int64_t columns = pixels / rows;
  const bool fits = columns >= kShortestRow && std::max(rows, columns) <= kLongestSum;
  return fits && job.split(rows, 2 * input.elements()).is_parallel() ? rows : 0;
}

// Each thread reduces the rows that it holds, and only their results pass between cores.
std::unique_ptr<Step> reduce_by_rows(const Reduce& reduce, int64_t rows, const Job& job) {
  static constexpr int64_t kOnlyRow = 0;
  const Node node = job.node();
  const int64_t channels = node.output().elements();
  const bool is_mean = reduce.kind == Reduce::Kind::mean;
  const auto over = [&](int64_t columns) {
    return PoolArgs{.windows = 1,
                    .window_stride = columns * channels,
                    .row_offsets = &kOnlyRow,
                    .rows = 1,
                    .columns = columns,
                    .channels = channels,
                    .end_channel = channels,
                    .multiplier = is_mean ? 1.0F / static_cast<float>(columns) : 1.0F,
                    .is_mean = is_mean,
                    .limits = limits_for(node.output())};
  };
  const PoolArgs along = over(node.input().elements() / channels / rows);
  const PoolArgs down = over(rows);
  const Split split = job.split(rows, 2 * node.input().elements());
  const auto kernel = pooling_kernel(reduce.kind, job.typed());
  StepInfo info = job.info("reduce by rows");
  info.scratch_bytes = round_up(rows * channels * sizeof(float), kAlignment);
  return make_step(std::move(info), [=](const Frame& frame, Crew& crew) {
    auto* const results = reinterpret_cast<float*>(frame.scratch().host);
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      PoolArgs args = along;
      args.input = frame.data<float>(node.input_id()) + begin * along.window_stride;
      args.windows = end - begin;
      args.output = results + begin * channels;
      kernel(args);
    });
    PoolArgs args = down;
    args.input = results;
    args.output = frame.data(node.output_id());
    kernel(args);
  });
}

}  // namespace

std::unique_ptr<Step> drive(const Reduce& reduce, const Job& job) {
  const Node node = job.node();
  const AsPooling view = as_pooling(node);
  if (const int64_t rows = rows_to_share(view, job)) return reduce_by_rows(reduce, rows, job);
  StepTable<int64_t> row_offsets(product(view.rows), job.context.memory);
  for_each_position(view.rows, [&](int64_t index, const Coordinates& position) {
    row_offsets[index] = offset_of(position, view.strides);
  });
  const PoolArgs common{.window_stride = view.run_stride,
                        .rows = product(view.rows),
                        .columns = view.columns,
                        .channels = view.channels,
                        .input_zero_point = node.input().zero_point(),
                        .multiplier = reduce.factor(node),
                        .is_mean = reduce.kind == Reduce::Kind::mean,
                        .limits = limits_for(node.output())};

  // Threads share blocks of channels too, since a global mean has a single window.
  const int64_t block = job.context.threads > 1 ? 64 : 256;
  const int64_t blocks = divide_up(view.channels, block);
  const Split split = job.split(product(view.windows) * blocks, 2 * node.input().elements());
  const size_t bytes = size_of(node.input().dtype);
  return make_step(job.info("reduce"), [=, kernel = pooling_kernel(reduce.kind, job.typed())](
                                           const Frame& frame, Crew& crew) {
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      PoolArgs args = common;
      args.row_offsets = row_offsets.data();
      for (int64_t item = begin; item < end; item += args.windows) {
        const int64_t window = item / blocks;
        args.windows = blocks > 1 ? 1 : std::min(end - item, view.run - window % view.run);
        const int64_t start = offset_of(position_of(window, view.windows), view.strides);
        args.input = frame.data(node.input_id()) + start * bytes;
        args.output = frame.data(node.output_id()) + window * view.channels * bytes;
        args.first_channel = item % blocks * block;
        args.end_channel = std::min(view.channels, args.first_channel + block);
        kernel(args);
      }
    });
  });
}

}  // namespace plait::cpu
