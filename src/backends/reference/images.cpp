#include "backends/reference/families.h"

namespace plait::reference {
namespace {

// The maximum or the sum of the input that one output element's window covers.
struct Pooled {
  double value;
  int64_t taps = 0;
};

Pooled pool_window(Pool::Kind kind, const PoolGeometry& pool, const Reader& read,
                   const Coordinates& at) {
  const auto& [batch, height, width, channels] = pool;
  const bool is_max = kind == Pool::Kind::max;
  const int64_t end_row = height.end_tap(at[1]);
  const int64_t end_column = width.end_tap(at[2]);
  Pooled pooled{is_max ? -std::numeric_limits<double>::infinity() : 0};
  for (int64_t row = height.first_tap(at[1]); row < end_row; ++row) {
    const int64_t line = at[0] * height.input + height.source(at[1], row);
    for (int64_t column = width.first_tap(at[2]); column < end_column; ++column) {
      const double x = read((line * width.input + width.source(at[2], column)) * channels + at[3]);
      pooled.value = is_max ? std::max(pooled.value, x) : pooled.value + x;
      ++pooled.taps;
    }
  }
  return pooled;
}

void compute(const Pool& op, const Call& call) {
  const PoolGeometry pool = op.geometry(call);
  const Reader read(call);
  const Writer write(call, op.activation);
  for_each_position(call.output().shape, [&](int64_t index, const Coordinates& position) {
    const auto [value, taps] = pool_window(op.kind, pool, read, position);
    if (write.quantized()) {
      write(index, static_cast<float>(value) * op.quantized_multiplier(call, taps));
    } else {
      const auto divisor = static_cast<double>(op.kind == Pool::Kind::average ? taps : 1);
      write(index, static_cast<float>(value / divisor));
    }
  });
}

float blend(float a, float b, float weight) { return a + (b - a) * weight; }

void compute(const Resize& op, const Call& call) {
  const Shape& from = call.input().shape;
  const Shape& to = call.output().shape;
  const Reader read(call);
  const Writer write(call);
  const float factor = write.quantized() ? multiplier(call.input().scale(), call.output()) : 1.0F;
  for_each_position(to, [&](int64_t index, const Coordinates& at) {
    const Resize::Sample rows = op.sample(at[1], from[1], to[1]);
    const Resize::Sample columns = op.sample(at[2], from[2], to[2]);
    const auto along_row = [&](int64_t row) {
      const int64_t start = (at[0] * from[1] + row) * from[2] * from[3] + at[3];
      return blend(read(start + columns.low * from[3]), read(start + columns.high * from[3]),
                   columns.weight);
    };
    write(index, blend(along_row(rows.low), along_row(rows.high), rows.weight) * factor);
  });
}

}  // namespace

void evaluate(const OneOf<ImageOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
