#include "backends/reference/families.h"
#include "backends/reference/numbers.h"

namespace plait::reference {
namespace {

double sum_of_squares(const RealReader& read, int64_t begin, int64_t end) {
  double sum = 0;
  for (int64_t i = begin; i < end; ++i) sum += read(i) * read(i);
  return sum;
}

double log_of_summed_exponentials(const RealReader& read, int64_t begin, int64_t end, double top) {
  // The largest element's 1 is left out of the sum, where it would absorb the small terms.
  double others = 0;
  double ties = -1;
  for (int64_t i = begin; i < end; ++i) read(i) == top ? ++ties : others += std::exp(read(i) - top);
  return std::log1p(others + ties);
}

void compute(const Normalize& op, const Call& call) {
  const int64_t length = call.input().shape.back();
  const RealReader read(call);
  const RealWriter write(call);
  const double least = call.input().is_quantized() ? call.input().scale() : Normalize::kLeastNorm;
  for (int64_t first = 0, count = call.input().elements(); first < count; first += length) {
    const int64_t end = first + length;
    if (op.kind == Normalize::Kind::l2) {
      const double norm = std::max(std::sqrt(sum_of_squares(read, first, end)), least);
      for (int64_t i = first; i < end; ++i) write(i, read(i) / norm);
    } else {
      double top = read(first);
      for (int64_t i = first; i < end; ++i) top = std::max(top, read(i));
      const double excess = log_of_summed_exponentials(read, first, end, top);
      for (int64_t i = first; i < end; ++i) write(i, read(i) - top - excess);
    }
  }
}

void compute(const LocalResponse& op, const Call& call) {
  const int64_t length = call.input().shape.back();
  const RealReader read(call);
  const RealWriter write(call);
  for (int64_t i = 0, count = call.input().elements(); i < count; ++i) {
    const int64_t first = i - i % length;
    const double sum = sum_of_squares(read, std::max(first, i - op.radius),
                                      std::min(first + length, i + op.radius + 1));
    write(i, read(i) * std::pow(op.bias + op.alpha * sum, -op.beta));
  }
}

void compute(const LayerNorm& op, const Call& call) {
  const auto row_length = [](const Tensor& rows) {
    return rows.rank() > 0 ? rows.shape.back() : 1;
  };
  const int64_t length = row_length(call.input());
  const int64_t width = row_length(call.output());
  const RealReader read(call);
  const RealWriter write(call);
  const auto operand = [&](size_t input, int64_t i, double otherwise) {
    if (!call.has_input(input)) return otherwise;
    return RealReader(call, input)(i % call.input(input).elements());
  };
  for (int64_t row = 0, rows = call.output().elements() / width; row < rows; ++row) {
    const int64_t first = row * length;
    const auto mean_of = [&](const auto& term) {
      double sum = 0;
      for (int64_t i = first; i < first + length; ++i) sum += term(read(i));
      return sum / static_cast<double>(length);
    };
    const double mean = op.centres ? mean_of([](double x) { return x; }) : 0;
    const double variance = mean_of([&](double x) { return (x - mean) * (x - mean); });
    const double deviation = std::sqrt(variance + op.epsilon);
    for (int64_t i = 0; i < width; ++i) {
      const double standard = (read(first + i % length) - mean) / deviation;
      write(row * width + i, standard * operand(1, i, 1) + operand(2, i, 0));
    }
  }
}

}  // namespace

void evaluate(const OneOf<NormalizationOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
