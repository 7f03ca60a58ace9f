// The drivers for operations that are steered by indices.

#include <cstring>

#include "backends/cpu/drivers/block_product.h"
#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/named_elements.h"
#include "backends/cpu/drivers/planes.h"

namespace plait::cpu {
namespace {

// Slices `begin` to `end` of the output.
template <int Unit>
void gather_slices(const IndexedSlices& slices, const int32_t* numbers, int64_t slice_bytes,
                   std::byte* to, const std::byte* from, int64_t begin, int64_t end) {
  const int64_t bytes = Unit != 0 ? Unit : slice_bytes;
  const int64_t tuples = slices.tuples;
  const int64_t table_bytes = product(slices.axes) * bytes;
  for (int64_t row = begin / tuples; row * tuples < end; ++row) {
    const int32_t* picked = numbers + row / slices.outer * tuples;
    const std::byte* table = from + row * table_bytes;
    const int64_t first = row * tuples;
    for (int64_t i = std::max(begin, first); i < std::min(end, first + tuples); ++i) {
      std::memcpy(to + i * bytes, table + picked[i - first] * bytes, bytes);
    }
  }
}

template <size_t Size>
bool gather_elements(const IndexRow& row, const std::byte* from, std::byte* to) {
  return row.for_each(
      [=](int64_t i, int64_t element) { std::memcpy(to + i * Size, from + element * Size, Size); });
}

void dequantize_row(const Tensor& table, const int8_t* data, int64_t row, std::span<float> to) {
  const int64_t length = std::ssize(to);
  if (table.blocks) return decode(table, row * length, to);
  const float scale = table.quantization.scale(row);
  const auto zero = static_cast<float>(table.quantization.zero_point(row));
  const int8_t* from = data + row * length;
  for (int64_t i = 0; i < length; ++i) to[i] = (static_cast<float>(from[i]) - zero) * scale;
}

}  // namespace

std::unique_ptr<Step> drive(const Gather& gather, const Job& job) {
  if (auto step = tied_gather(gather, job)) return step;
  const Node node = job.node();
  const IndexedSlices slices = gather.slices(node);
  const int64_t count = slices.batches * slices.outer * slices.tuples;
  const int64_t bytes = slices.inner * static_cast<int64_t>(size_of(node.output().dtype));
  const Split split(count, count * (2 + bytes / 32), job.context.threads);
  const auto copy = with_unit(bytes, []<int Unit>() { return &gather_slices<Unit>; });
  StepInfo info = job.info("gather");
  info.scratch_bytes = slices.batches * slices.tuples * sizeof(int32_t);
  const auto name = [&operation = job.operation()] { return to_string(operation); };
  return make_step(std::move(info), [=](const Frame& frame, Crew& crew) {
    auto* numbers = reinterpret_cast<int32_t*>(frame.scratch().host);
    with_context(name, [&] { slices.locate(frame.data(node.input_id(1)), numbers); });
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      if (Gather::dequantizes(node)) {
        for (int64_t i = begin; i < end; ++i) {
          dequantize_row(
              node.input(), frame.data<int8_t>(node.input_id()), numbers[i],
              {frame.data<float>(node.output_id()) + i * slices.inner, size_t(slices.inner)});
        }
      } else {
        copy(slices, numbers, bytes, frame.data(node.output_id()), frame.data(node.input_id()),
             begin, end);
      }
    });
  });
}

std::unique_ptr<Step> drive(const GatherElements& gather, const Job& job) {
  const Node node = job.node();
  const NamedElements named(gather.axis, node, /*in_order=*/false, job.context.threads);
  const auto kernel =
      with_type(node.output().dtype, []<class T>() { return &gather_elements<sizeof(T)>; });
  const auto name = [&operation = job.operation()] { return to_string(operation); };
  return make_step(job.info("gather elements"), [=](const Frame& frame, Crew& crew) {
    with_context(name, [&] {
      named.run(kernel, frame.data(node.input_id(1)), frame.data(node.input_id()),
                frame.data(node.output_id()), crew);
    });
  });
}

std::unique_ptr<Step> drive(const OneHot& one_hot, const Job& job) {
  const Node node = job.node();
  const AxisSplit y = one_hot.around_axis(node);
  const auto size = static_cast<int64_t>(size_of(node.output().dtype));
  const Plane all{.columns = {node.output().elements(), 0, size}, .unit = size};
  const PlaneKernel fill = kernel_for(all);
  return make_step(job.info("one hot"), [=](const Frame& frame, Crew& /*crew*/) {
    const std::byte* indices = frame.data(node.input_id());
    std::byte* output = frame.data(node.output_id());
    fill(all, output, frame.data(node.input_id(3)));
    for (int64_t i = 0; i < y.outer * y.inner; ++i) {
      const auto hot = element_as<int64_t>(node.input().dtype, indices, i);
      if (hot < 0 || hot >= y.length) continue;
      const int64_t at = (i / y.inner * y.length + hot) * y.inner + i % y.inner;
      std::memcpy(output + at * size, frame.data(node.input_id(2)), size);
    }
  });
}

}  // namespace plait::cpu
