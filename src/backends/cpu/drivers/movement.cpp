// The drivers for operations that only move bytes.

#include <cstring>

#include "backends/cpu/drivers/copier.h"
#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {
namespace {

// About a cycle for each half cache line.
Split split_bytes(const Tensor& output, int64_t items, int threads) {
  return {items, static_cast<int64_t>(output.bytes() / 32), threads};
}

constexpr int64_t kJoinedBytes = 16 << 10;

// Some of the output's `rows`, each of which takes one row of every input.
void join_rows(const Node& node, const Frame& frame, int64_t rows, int64_t pitch, int64_t first,
               int64_t count) {
  std::byte* to = frame.data(node.output_id());
  for (size_t i = 0; i < node.input_count(); ++i) {
    const std::byte* from = frame.data(node.input_id(i));
    const int64_t width = static_cast<int64_t>(node.input(i).bytes()) / rows;
    if (from != to && width > 0) {
      const Plane plane{.columns = {count, width, pitch}, .unit = width};
      kernel_for(plane)(plane, to + first * pitch, from + first * width);
    }
    to += width;
  }
}

// Padding as rows: the last padded axis, together with all after it, is contiguous in both tensors.
struct PaddedRows {
  Shape output;  // the axes before that one
  Shape input;
  Coordinates before;
  size_t left = 0;  // these three in bytes
  size_t middle = 0;
  size_t right = 0;

  explicit PaddedRows(const Node& node) : output(node.output().shape), input(node.input().shape) {
    middle = size_of(node.output().dtype);
    while (!output.empty() && left + right == 0) {
      const auto axis = static_cast<int64_t>(output.size() - 1);
      left = middle * Pad::before(node, axis);
      right = middle * Pad::after(node, axis);
      middle *= input.back();
      output.pop_back();
      input.pop_back();
    }
    for (int64_t axis = 0; axis < output.size(); ++axis) before.push_back(Pad::before(node, axis));
  }

  size_t bytes() const { return left + middle + right; }

  // The input's row at a position in the output; negative if that is all padding.
  int64_t source(const Coordinates& position) const {
    int64_t row = 0;
    for (size_t axis = 0; axis < position.size(); ++axis) {
      const int64_t index = position[axis] - before[axis];
      if (index < 0 || index >= input[axis]) return -1;
      row = row * input[axis] + index;
    }
    return row;
  }
};

// One element, repeated.
class Filler {
 public:
  Filler(const Tensor& output, const std::byte* value) : size_(size_of(output.dtype)) {
    const int64_t zero = output.zero_point();  // its low bytes, on a little-endian machine
    std::memcpy(value_.data(), value != nullptr ? static_cast<const void*>(value) : &zero, size_);
    uniform_ = std::count(value_.begin(), value_.begin() + size_, value_[0]) == size_;
  }

  void operator()(std::byte* to, size_t bytes) const {
    if (uniform_ && bytes > 0) std::memset(to, static_cast<int>(value_[0]), bytes);
    for (size_t i = 0; !uniform_ && i < bytes; i += size_)
      std::memcpy(to + i, value_.data(), size_);
  }

 private:
  std::array<std::byte, sizeof(int64_t)> value_{};
  size_t size_;
  bool uniform_;
};

// Rows this short cost more one by one than a second pass over the output does.
constexpr size_t kShortRowBytes = 128;

std::unique_ptr<Step> fill_then_copy(const Job& job) {
  const Node node = job.node();
  const Shape& x = node.input().shape;
  const Coordinates to = strides_of(node.output().shape);
  StridedCopy copy;
  copy.add_axes(x, strides_of(x), to);
  for (int64_t axis = 0; axis < std::ssize(x); ++axis)
    copy.to += Pad::before(node, axis) * to[axis];
  return make_step(job.info("pad"),
                   [node, copier = Copier(copy, job)](const Frame& frame, Crew& crew) {
                     const Filler fill(node.output(), frame.data(node.input_id(2)));
                     fill(frame.data(node.output_id()), node.output().bytes());
                     copier.run(frame, crew);
                   });
}

}  // namespace

std::unique_ptr<Step> drive(const Reshape& /*reshape*/, const Job& job) {
  StepInfo info = job.info("copy");
  info.pieces = pieces_of(job.graph, job.operation());
  info.reads_lengths = true;
  return make_step(std::move(info), [node = job.node()](const Frame& frame, Crew& /*crew*/) {
    copy_bytes(frame.data(node.output_id()), frame.data(node.input_id()), node.output().bytes());
  });
}

std::unique_ptr<Step> drive(const Concat& concat, const Job& job) {
  const Node node = job.node();
  const size_t axis = resolve_axis(concat.axis, node.output().rank());
  const int threads = job.context.threads;
  StepInfo info = job.info("concatenate");
  info.pieces = pieces_of(job.graph, job.operation());
  info.writes_with_pitch = axis + 1 == node.output().rank();
  info.reads_lengths = true;
  return make_step(std::move(info), [=](const Frame& frame, Crew& crew) {
    const Tensor& joined = node.output();
    const int64_t rows = product(joined.shape, 0, axis);
    const Buffer& output = frame.buffer(node.output_id());
    const auto pitch =
        static_cast<int64_t>(output.pitch != 0 ? output.pitch : joined.bytes() / rows);
    // Few enough rows at a time to stay in the cache until every input has been through them.
    const int64_t block = divide_up(kJoinedBytes, pitch);
    split_bytes(joined, rows, threads).run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t row = begin; row < end; row += block) {
        join_rows(node, frame, rows, pitch, row, std::min(block, end - row));
      }
    });
  });
}

std::unique_ptr<Step> drive(const Pad& /*pad*/, const Job& job) {
  const Node node = job.node();
  const PaddedRows rows(node);
  if (rows.bytes() <= kShortRowBytes && node.input().elements() > 0) return fill_then_copy(job);
  const Split split = split_bytes(node.output(), product(rows.output), job.context.threads);
  return make_step(job.info("pad"), [=](const Frame& frame, Crew& crew) {
    const Filler fill(node.output(), frame.data(node.input_id(2)));
    const std::byte* input = frame.data(node.input_id());
    std::byte* output = frame.data(node.output_id());
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      Coordinates position = position_of(begin, rows.output);
      for (int64_t row = begin; row < end; ++row, advance(position, rows.output)) {
        std::byte* to = output + row * rows.bytes();
        const int64_t source = rows.source(position);
        fill(to, source < 0 ? rows.bytes() : rows.left);
        if (source < 0) continue;
        copy_bytes(to + rows.left, input + source * rows.middle, rows.middle);
        fill(to + rows.left + rows.middle, rows.right);
      }
    });
  });
}

}  // namespace plait::cpu
