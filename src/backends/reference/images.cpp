#include "backends/reference/families.h"
#include "graph/extremes.h"

namespace plait::reference {
namespace {

// The maximum, the sum or the sum of squares of the input that one output element's window covers.
struct Pooled {
  double value;
  int64_t taps = 0;
  int64_t largest_tap = 0;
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
      if (pooled.taps == 0 || is_new_maximum(x, pooled.value))
        pooled.largest_tap = row * width.size + column;
      pooled.value = is_max ? maximum_of(pooled.value, x)
                            : pooled.value + (kind == Pool::Kind::l2 ? x * x : x);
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
    const double value = pool_window(op.kind, pool, read, position).value;
    const int64_t taps = op.divisor(pool, position[1], position[2]);
    if (write.quantized()) {
      write(index, static_cast<float>(value) * op.quantized_multiplier(call, taps));
    } else {
      const double mean = value / static_cast<double>(op.kind == Pool::Kind::max ? 1 : taps);
      write(index, static_cast<float>(op.kind == Pool::Kind::l2 ? std::sqrt(mean) : mean));
    }
  });
}

void compute(const ArgMaxPool& op, const Call& call) {
  const PoolGeometry pool = op.pool.geometry(call);
  const Reader read(call);
  for_each_position(call.output().shape, [&](int64_t index, const Coordinates& position) {
    const int64_t tap = pool_window(Pool::Kind::max, pool, read, position).largest_tap;
    call.out<float>()[index] = static_cast<float>(tap) + 0.1F;
  });
}

void compute(const MaxUnpool& op, const Call& call) {
  const int32_t height = op.pool.height;
  const int32_t width = op.pool.width;
  const Coordinates strides = strides_of(call.output().shape);
  std::fill_n(call.out<float>(), call.output().elements(), 0.0F);
  for_each_position(call.input().shape, [&](int64_t index, const Coordinates& at) {
    const float named = call.in<float>(1)[index];
    if (std::isnan(named) || named < 0 || named >= static_cast<float>(height * width)) {
      fail(ErrorCode::run_failed, "the index {} is outside a window of {} x {}", named, height,
           width);
    }
    const auto tap = static_cast<int64_t>(named);
    const Coordinates to{at[0], at[1] * height + tap / width, at[2] * width + tap % width, at[3]};
    call.out<float>()[offset_of(to, strides)] = call.in<float>(0)[index];
  });
}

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
      return Resize::blend(read(start + columns.low * from[3]),
                           read(start + columns.high * from[3]), columns.weight);
    };
    write(index, Resize::blend(along_row(rows.low), along_row(rows.high), rows.weight) * factor);
  });
}

void compute(const ResizeNearest& op, const Call& call) {
  const Shape& from = call.input().shape;
  const Shape& to = call.output().shape;
  const size_t bytes = to[3] * size_of(call.input().dtype);
  for_each_position({to[0], to[1], to[2]}, [&](int64_t pixel, const Coordinates& at) {
    const int64_t row = at[0] * from[1] + op.source(at[1], from[1], to[1]);
    const int64_t source = row * from[2] + op.source(at[2], from[2], to[2]);
    copy_bytes(call.out() + pixel * bytes, call.in() + source * bytes, bytes);
  });
}

}  // namespace

void evaluate(const OneOf<ImageOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
