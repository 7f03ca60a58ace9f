// The drivers for operations that only move bytes.

#include <numeric>

#include "backends/gpu/drivers/drivers.h"

namespace plait::gpu {
namespace {

constexpr size_t kWidestUnit = 8;

// Evenly spaced rows of bytes.
struct Strip {
  Address start;
  size_t pitch;
};

// Copies in the widest unit that everything is a multiple of.
void copy_rows(LaunchList& launches, const Kernel& kernel, size_t rows, size_t row_bytes,
               const Strip& from, const Strip& to) {
  if (from.start == to.start) return;
  const auto region_of = [&](const Strip& strip) {
    return Region{strip.start, (rows - 1) * strip.pitch + row_bytes};
  };
  size_t unit = kWidestUnit;
  for (const size_t bytes : {row_bytes, from.start.offset, from.pitch, to.start.offset, to.pitch}) {
    unit = std::gcd(unit, bytes);
  }
  const auto units = [&](size_t bytes) { return static_cast<int>(bytes / unit); };
  const int count = units(rows * row_bytes);
  launches.add(kernel, count, count, static_cast<int>(unit), reading(region_of(from)),
               Rows{units(row_bytes), units(from.pitch)}, writing(region_of(to)),
               Rows{units(row_bytes), units(to.pitch)});
}

// Each of the output's `rows` is a row of every one of the first `count` inputs, in turn.
std::unique_ptr<Step> join_step(const Job& job, StepInfo info, size_t count, size_t rows) {
  std::vector<Input> inputs(count);
  for (size_t i = 0; i < count; ++i) inputs[i] = job.input(i);
  info.pieces = pieces_of(job.graph, job.operation());
  const Kernel kernel = job.kernel({"movement.cl"}, "copy");
  return make_step(std::move(info), [=, node = job.node()](LaunchList& launches) {
    const auto pitch_of = [&](TensorId id, const Tensor& tensor) {
      const size_t pitch = launches.frame().buffer(id).pitch;
      return pitch != 0 ? pitch : tensor.bytes() / rows;
    };
    Strip to{Address::of(launches.frame().buffer(node.output_id())),
             pitch_of(node.output_id(), node.output())};
    for (size_t i = 0; i < count; ++i) {
      const size_t row_bytes = node.input(i).bytes() / rows;
      const Strip from{launches.region_of(inputs[i]).start,
                       pitch_of(node.input_id(i), node.input(i))};
      copy_rows(launches, kernel, rows, row_bytes, from, to);
      to.start.offset += row_bytes;
    }
  });
}

// An axis without padding merges into the one before it.
Padding padding_of(const Node& node) {
  Padding padding{};
  int64_t inner = 1;
  for (auto axis = static_cast<int64_t>(node.output().rank()); axis-- > 0;) {
    const int64_t input = node.input().shape[axis];
    const int64_t output = node.output().shape[axis];
    if (input == output && axis > 0) {
      inner *= input;
      continue;
    }
    padding.output[padding.rank] = narrow(output * inner);
    padding.input[padding.rank] = narrow(input * inner);
    padding.before[padding.rank++] = narrow(Pad::before(node, axis) * inner);
    inner = 1;
  }
  return padding;
}

}  // namespace

std::unique_ptr<Step> drive(const Reshape& /*op*/, const Job& job) {
  StepInfo info = job.info("copy");
  info.writes_with_pitch = false;
  return join_step(job, std::move(info), 1, 1);
}

std::unique_ptr<Step> drive(const Concat& op, const Job& job) {
  const Shape& shape = job.node().output().shape;
  const size_t axis = resolve_axis(op.axis, shape.size());
  StepInfo info = job.info("concatenate");
  info.writes_with_pitch = axis + 1 == shape.size();
  return join_step(job, std::move(info), job.node().input_count(), product(shape, 0, axis));
}

std::unique_ptr<Step> drive(const Pad& /*op*/, const Job& job) {
  const Node node = job.node();
  const Tensor& y = node.output();
  // The kernel reads its low bytes.
  const std::array<int64_t, 1> zero = {y.zero_point()};
  return kernel_step(job.info("pad"), job.kernel({"movement.cl"}, "pad"), y.elements(),
                     static_cast<int>(size_of(y.dtype)), job.input(0),
                     node.has_input(2) ? job.input(2) : job.table(zero), padding_of(node),
                     job.output());
}

// Where the output has taken the input's place, as a key-value cache does, only the block is
// written.
std::unique_ptr<Step> drive(const UpdateSlice& /*op*/, const Job& job) {
  const Node node = job.node();
  Update update{narrow(std::ssize(node.output().shape))};
  std::ranges::transform(node.input(1).shape, update.block, narrow);
  std::ranges::transform(node.output().shape, update.whole, narrow);
  StepInfo info = job.overwriting_info("update slice");
  info.writes_with_pitch = false;
  const Kernel copy = job.kernel({"movement.cl"}, "copy");
  const Kernel kernel = job.kernel({"movement.cl"}, "update_slice");
  return make_step(std::move(info), [=, x = job.input(0), block = job.input(1),
                                     start = job.input(2), y = job.output()](LaunchList& launches) {
    const Region to = launches.region_of(y);
    copy_rows(launches, copy, 1, to.bytes, {launches.region_of(x).start, to.bytes},
              {to.start, to.bytes});
    const int count = narrow(node.input(1).elements());
    launches.add(kernel, count, count, static_cast<int>(size_of(y.tensor->dtype)), block,
                 type_of(node.input(2)), start, update, writing(to));
  });
}

}  // namespace plait::gpu
