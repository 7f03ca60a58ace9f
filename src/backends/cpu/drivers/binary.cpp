// The drivers for operations whose inputs broadcast: arithmetic, comparisons and selection.

#include <cstring>
#include <functional>

#include "backends/cpu/drivers/broadcast.h"
#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {
namespace {

// The kernels' kinds are the first of the graph's, in the same order.
static_assert(index_of(BinaryKind::squared_difference) ==
              index_of(Binary::Kind::squared_difference));
static_assert(index_of(CompareKind::less_equal) == index_of(Compare::Kind::less_equal));

// An input that lines up with the output, byte for byte, may be overwritten.
StepInfo broadcasting_info(const Job& job, std::string_view name) {
  const Tensor& y = job.node().output();
  StepInfo info = job.info(name);
  for (const TensorId id : info.inputs) {
    const Tensor& x = job.graph.tensors[id];
    if (x.dtype == y.dtype && x.elements() == y.elements()) info.overwritable.push_back(id);
  }
  return info;
}

// A short row, such as a pixel's three channels, leaves most lanes idle. If one operand is the same
// for every row and the other is dense, the first is repeated so that many rows make one.
template <class Kernel>
void run_with_long_rows(BinaryArgs args, size_t from, size_t to, const Kernel& kernel) {
  constexpr int64_t kShort = 16;
  constexpr int64_t kJoined = 32;  // a whole number of vectors, whatever the row
  constexpr int64_t kFewestRows = 16;
  BinaryOperand& fixed = args.a.row_stride == 0 ? args.a : args.b;
  BinaryOperand& dense = args.a.row_stride == 0 ? args.b : args.a;
  if (args.columns >= kShort || args.rows < kFewestRows || fixed.row_stride != 0 || fixed.repeats ||
      dense.row_stride != args.columns || dense.repeats) {
    return kernel(args);
  }
  const size_t row_bytes = args.columns * from;
  alignas(int64_t) std::array<std::byte, kJoined * kShort * sizeof(int64_t)> repeated;
  std::memcpy(repeated.data(), fixed.data, row_bytes);
  for (size_t bytes = row_bytes; bytes < kJoined * row_bytes; bytes *= 2) {
    std::memcpy(&repeated[bytes], repeated.data(), bytes);
  }
  fixed.data = repeated.data();
  const int64_t elements = args.rows * args.columns;
  dense.row_stride = args.columns *= kJoined;
  args.rows /= kJoined;
  kernel(args);

  const int64_t done = args.rows * args.columns;
  dense.data = static_cast<const std::byte*>(dense.data) + done * from;
  args.output = static_cast<std::byte*>(args.output) + done * to;
  args.rows = 1;
  args.columns = elements - done;
  if (args.columns > 0) kernel(args);
}

// Calls `kernel(args)` for each block of two inputs. The multipliers and limits are `common`'s.
template <class Kernel>
std::unique_ptr<Step> map_pairs(const Job& job, std::string_view name, const Split& split,
                                BinaryArgs common, Kernel kernel) {
  const Node node = job.node();
  const Broadcast<2> view(node.output().shape, {node.input(0).shape, node.input(1).shape});
  for (const size_t i : {0, 1}) {
    BinaryOperand& operand = i == 0 ? common.a : common.b;
    operand.row_stride = view.row_stride(i);
    operand.repeats = view.repeats(i);
    operand.zero_point = node.input(i).zero_point();
  }
  const size_t from = size_of(node.input().dtype);
  const size_t to = size_of(node.output().dtype);
  return make_step(broadcasting_info(job, name), [=](const Frame& frame, Crew& crew) {
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      BinaryArgs args = common;
      view.for_each_block(begin, end, [&](const auto& block) {
        args.rows = block.rows;
        args.columns = block.columns;
        args.a.data = frame.data(node.input_id(0)) + block.offsets[0] * from;
        args.b.data = frame.data(node.input_id(1)) + block.offsets[1] * from;
        args.output = frame.data(node.output_id()) + block.first * to;
        run_with_long_rows(args, from, to, kernel);
      });
    });
  });
}

Split split_output(const Job& job) {
  const int64_t elements = job.node().output().elements();
  return job.split(elements, 2 * elements);
}

template <class T>
T element_of(const BinaryOperand& operand, int64_t row, int64_t column) {
  return static_cast<const T*>(
      operand.data)[row * operand.row_stride + (operand.repeats ? 0 : column)];
}

// For indices, counters and masks, which are too few for vectors to pay.
template <class T, class Function>
void combine_each(const BinaryArgs& shared, const Function& function) {
  const BinaryArgs args = shared;
  auto* output = static_cast<decltype(function(T{}, T{}))*>(args.output);
  for (int64_t row = 0; row < args.rows; ++row) {
    for (int64_t i = 0; i < args.columns; ++i) {
      *output++ = function(element_of<T>(args.a, row, i), element_of<T>(args.b, row, i));
    }
  }
}

template <class T>
void combine_integers(const Binary& binary, const BinaryArgs& args) {
  const T low = saturated<T>(binary.activation.min);
  const T high = saturated<T>(binary.activation.max);
  combine_each<T>(args, [&](T a, T b) -> T {
    return std::clamp(static_cast<T>(binary.on_integers(a, b, 8 * sizeof(T))), low, high);
  });
}

void combine_booleans(const Binary& binary, const BinaryArgs& args) {
  if (binary.kind == Binary::Kind::maximum)
    return combine_each<Bool8>(args, std::logical_or<bool>{});
  combine_each<Bool8>(args, std::logical_and<bool>{});
}

template <class T>
void compare_each(Compare::Kind kind, const BinaryArgs& args) {
  switch (kind) {
    case Compare::Kind::equal: return combine_each<T>(args, std::equal_to<T>{});
    case Compare::Kind::not_equal: return combine_each<T>(args, std::not_equal_to<T>{});
    case Compare::Kind::less: return combine_each<T>(args, std::less<T>{});
    case Compare::Kind::less_equal: return combine_each<T>(args, std::less_equal<T>{});
  }
}

void select_each(const SelectArgs& args) {
  auto* output = static_cast<int64_t*>(args.output);
  for (int64_t row = 0; row < args.rows; ++row) {
    for (int64_t i = 0; i < args.columns; ++i) {
      const bool holds = element_of<Bool8>(args.condition, row, i);
      *output++ = element_of<int64_t>(holds ? args.a : args.b, row, i);
    }
  }
}

// On the caller's thread alone, since a division by zero throws.
std::unique_ptr<Step> drive_integers(const Binary& binary, const Job& job) {
  const Tensor& y = job.node().output();
  const auto combine = y.dtype == DType::boolean ? combine_booleans
                       : y.dtype == DType::i32   ? combine_integers<int32_t>
                                                 : combine_integers<int64_t>;
  return map_pairs(job, "binary", Split(y.elements(), 0, 1), {},
                   [=, &operation = job.operation()](const BinaryArgs& args) {
                     with_context([&] { return to_string(operation); },
                                  [&] { combine(binary, args); });
                   });
}

}  // namespace

std::unique_ptr<Step> drive(const Binary& binary, const Job& job) {
  const Node node = job.node();
  if (is_numeric(node.output(), kIndex | kBool)) return drive_integers(binary, job);
  const auto times =
      job.is_quantized() ? Binary::multipliers(node, binary.kind) : Binary::Multipliers{};
  const BinaryArgs common{.kind = static_cast<BinaryKind>(binary.kind),
                          .a = {.multiplier = times.a},
                          .b = {.multiplier = times.b},
                          .product_multiplier = times.product,
                          .limits = limits_for(node.output(), binary.activation)};
  const bool is_wide = node.output().dtype == DType::i16;
  return map_pairs(job, "binary", split_output(job), common,
                   is_wide ? job.kernels.binary_i16 : job.typed().binary);
}

std::unique_ptr<Step> drive(const Compare& compare, const Job& job) {
  const Node node = job.node();
  if (const DType dtype = node.input().dtype; dtype == DType::i64 || dtype == DType::boolean) {
    const auto each = dtype == DType::i64 ? compare_each<int64_t> : compare_each<Bool8>;
    return map_pairs(job, "compare", split_output(job), {}, std::bind_front(each, compare.kind));
  }
  BinaryArgs common{};
  if (job.is_quantized()) {
    common.a.multiplier = node.input(0).scale();
    common.b.multiplier = node.input(1).scale();
  }
  return map_pairs(job, "compare", split_output(job), common,
                   [kernel = job.kernels.compare, kind = static_cast<CompareKind>(compare.kind),
                    storage = storage_of(node.input().dtype)](const BinaryArgs& args) {
                     kernel(kind, storage, args);
                   });
}

std::unique_ptr<Step> drive(const Select& select, const Job& job) {
  const Node node = job.node();
  const Broadcast<3> view(node.output().shape,
                          {select.condition_shape(node), node.input(1).shape, node.input(2).shape});
  const size_t bytes = size_of(node.output().dtype);
  const Split split = split_output(job);
  const auto kernel = bytes == 1   ? job.kernels.select_bytes
                      : bytes == 4 ? job.kernels.select_words
                                   : select_each;
  return make_step(broadcasting_info(job, "select"), [=](const Frame& frame, Crew& crew) {
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      view.for_each_block(begin, end, [&](const auto& block) {
        const auto operand = [&](size_t i, size_t size) {
          return BinaryOperand{frame.data(node.input_id(i)) + block.offsets[i] * size,
                               view.row_stride(i), view.repeats(i)};
        };
        kernel({operand(0, 1), operand(1, bytes), operand(2, bytes), block.rows, block.columns,
                frame.data(node.output_id()) + block.first * bytes});
      });
    });
  });
}

}  // namespace plait::cpu
