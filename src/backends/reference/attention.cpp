#include "backends/reference/families.h"

namespace plait::reference {
namespace {

class PlainAttention {
 public:
  PlainAttention(const Attention& op, const Call& call)
      : op_(op), call_(call), sizes_(op.geometry(call)) {
    for (size_t i = 0; i < call.input_count(); ++i) {
      if (call.has_input(i)) operands_[i] = op.matrices(call, sizes_.batch, i);
    }
  }

  void run() {
    const std::span weights = call_.scratch<double>(sizes_.length);
    float* results = call_.out<float>();
    for (int64_t head = 0; head < sizes_.heads(); ++head) {
      for (size_t i = 0; i < call_.input_count(); ++i) starts_[i] = operands_[i].row_at(head);
      for (int64_t row = 0; row < sizes_.rows; ++row, results += sizes_.width) {
        attend(row, weights, results);
      }
    }
  }

 private:
  static constexpr size_t kInputs = Attention::kFirstMask + Attention::kMostMasks;
  static constexpr double kMaskedOut = -std::numeric_limits<double>::infinity();

  template <class T = float>
  T at(size_t input, int64_t row, int64_t column) const {
    const HeadMatrices& matrices = operands_[input];
    return call_.in<T>(
        input)[starts_[input] + row * matrices.row_stride + column * matrices.column_stride];
  }

  float cached(size_t input, int64_t row, int64_t column) const {
    return call_.input(input).dtype == DType::f16 ? at<Half>(input, row, column)
                                                  : at(input, row, column);
  }

  int64_t index_or(size_t input, int64_t otherwise) const {
    if (!call_.has_input(input)) return otherwise;
    return saturated<int32_t>(
        element_as<double>(call_.input(input).dtype, call_.in(input), starts_[input]));
  }

  // A float, since a mask such as the lowest float is meant to absorb it.
  float score(int64_t row, int64_t key) const {
    call_.poll();
    double sum = 0;
    for (int64_t i = 0; i < sizes_.depth; ++i) {
      sum += double{at(Attention::kQueries, row, i)} * cached(Attention::kKeys, key, i);
    }
    sum *= sizes_.scale;
    auto result = static_cast<float>(op_.cap > 0 ? op_.cap * std::tanh(sum / op_.cap) : sum);
    for (size_t i = 0; i < op_.masks.size(); ++i) {
      const Attention::Mask& mask = op_.masks[i];
      const size_t input = Attention::kFirstMask + i;
      if (mask.kind == Attention::Mask::Kind::bias) {
        result += at(input, row, key);
      } else if (at<Bool8>(input, row, key) == (mask.kind == Attention::Mask::Kind::hides)) {
        result = mask.fill;
      }
    }
    return result;
  }

  void attend(int64_t row, std::span<double> weights, float* results) const {
    const auto [begin, end] =
        op_.visible(index_or(Attention::kPositions, 0) + row,
                    index_or(Attention::kKeyCounts, sizes_.length), sizes_.length);
    const std::span seen = weights.subspan(begin, end - begin);
    for (int64_t key = begin; key < end; ++key) weights[key] = score(row, key);
    if (op_.zeroes == Attention::Zeroes::masked_rows &&
        std::ranges::count(seen, kMaskedOut) == std::ssize(seen)) {
      std::fill_n(results, sizes_.width, 0.0F);
      return;
    }
    normalize(seen);
    for (int64_t i = 0; i < sizes_.width; ++i) {
      call_.poll();
      double sum = 0;
      for (int64_t key = begin; key < end; ++key) {
        sum += weights[key] * cached(Attention::kValues, key, i);
      }
      results[i] = static_cast<float>(sum);
    }
  }

  // Weights are rounded to floats, so that one which vanishes there meets an infinity as zero.
  void normalize(std::span<double> scores) const {
    double top = kMaskedOut;
    for (const double each : scores) top = std::max(top, each);
    double sum = 0;
    for (double& each : scores) sum += each = std::exp(each - top);
    const bool vanish = std::isnan(sum) && op_.zeroes == Attention::Zeroes::nan_weights;
    for (double& each : scores) each = vanish ? 0 : static_cast<float>(each / sum);
  }

  const Attention& op_;
  const Call& call_;
  Attention::Geometry sizes_;
  std::array<HeadMatrices, kInputs> operands_;
  std::array<int64_t, kInputs> starts_{};  // of the head at hand
};

void compute(const Attention& op, const Call& call) { PlainAttention(op, call).run(); }

void compute(const Rotary& op, const Call& call) {
  const int64_t size = call.input().shape.back();
  const int64_t pairs = call.input(Rotary::kCosines).shape.back();
  const HeadMatrices angles = Rotary::angles(call);
  copy_bytes(call.out(), call.in(), call.output().bytes());
  for (int64_t row = 0; row < product(angles.heads); ++row) {
    call.poll();
    const float* cosines = call.in<float>(Rotary::kCosines) + angles.row_at(row);
    const float* sines = call.in<float>(Rotary::kSines) + angles.row_at(row);
    const float* x = call.in<float>() + row * size;
    float* y = call.out<float>() + row * size;
    for (int64_t pair = 0; pair < pairs; ++pair) {
      const int64_t first = op.interleaved ? 2 * pair : pair;
      const int64_t second = op.interleaved ? first + 1 : first + pairs;
      y[first] = x[first] * cosines[pair] - x[second] * sines[pair];
      y[second] = x[first] * sines[pair] + x[second] * cosines[pair];
    }
  }
}

void compute(const Append& /*op*/, const Call& call) {
  const Shape& shape = call.output().shape;
  const size_t heads = shape[0] * shape[1];
  const size_t before = call.input().bytes() / heads;
  const size_t after = call.output().bytes() / heads;
  for (size_t head = 0; call.out() != call.in() && head < heads; ++head) {
    copy_bytes(call.out() + head * after, call.in() + head * before, before);
    std::fill_n(call.out() + head * after + before, after - before, std::byte{});
  }
  with_type(call.output().dtype, [&]<class T>() {
    for_each_position(call.input(Append::kRows).shape, [&](int64_t index, const Coordinates& at) {
      call.poll();
      const int64_t position = Append::start(call, call.in(Append::kStarts), at[0]) + at[1];
      call.out<T>()[((at[0] * shape[1] + at[2]) * shape[2] + position) * shape[3] + at[3]] =
          static_cast<T>(call.in<float>(Append::kRows)[index]);
    });
  });
}

}  // namespace

void evaluate(const OneOf<AttentionOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
