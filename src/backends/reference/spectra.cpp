#include <complex>
#include <numbers>

#include "backends/reference/families.h"
#include "backends/reference/numbers.h"

namespace plait::reference {
namespace {

using Phasor = std::complex<double>;

// Transforms `count` values, `stride` apart, into `spectrum`. The count is a power of two.
void fourier(const Phasor* values, int64_t count, int64_t stride, Phasor* spectrum) {
  if (count == 1) {
    *spectrum = *values;
    return;
  }
  const int64_t half = count / 2;
  fourier(values, half, 2 * stride, spectrum);
  fourier(values + stride, half, 2 * stride, spectrum + half);
  const Phasor step = std::polar(1.0, -std::numbers::pi / static_cast<double>(half));
  Phasor turn = 1;
  for (int64_t k = 0; k < half; ++k, turn *= step) {
    const Phasor odd = turn * spectrum[half + k];
    spectrum[half + k] = spectrum[k] - odd;
    spectrum[k] += odd;
  }
}

void compute(const RealFft& /*op*/, const Call& call) {
  const AxisSplit x = split_at(call.input().shape, call.input().rank() - 2);
  const int64_t height = RealFft::height(call);
  const int64_t width = RealFft::width(call);
  const int64_t kept = call.output().shape.back();
  const std::span line = call.scratch<Phasor>(std::max(height, width));
  const std::span rows = call.scratch<Phasor>(height * width);
  for (int64_t image = 0; image < x.outer; ++image) {
    for (int64_t row = 0; row < height; ++row) {
      for (int64_t i = 0; i < width; ++i) {
        const bool inside = row < x.length && i < x.inner;
        const float sample = inside ? call.in<float>()[(image * x.length + row) * x.inner + i] : 0;
        line[i] = std::isfinite(sample) ? Phasor(sample) : Phasor(NAN, NAN);
      }
      call.poll();
      fourier(line.data(), width, 1, &rows[row * width]);
    }
    for (int64_t column = 0; column < kept; ++column) {
      call.poll();
      fourier(&rows[column], height, width, line.data());
      for (int64_t row = 0; row < height; ++row) {
        call.out<Complex64>()[(image * height + row) * kept + column] =
            Complex64(static_cast<float>(line[row].real()), static_cast<float>(line[row].imag()));
      }
    }
  }
}

float part_of(ComplexPart::Kind kind, Complex64 z) {
  if (kind == ComplexPart::Kind::magnitude) return std::hypot(z.real, z.imaginary);
  return kind == ComplexPart::Kind::real ? z.real : z.imaginary;
}

void compute(const ComplexPart& op, const Call& call) {
  for (int64_t i = 0, count = call.output().elements(); i < count; ++i) {
    call.out<float>()[i] = part_of(op.kind, call.in<Complex64>()[i]);
  }
}

}  // namespace

void evaluate(const OneOf<SpectrumOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
