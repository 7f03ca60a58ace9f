#include <bit>
#include <complex>
#include <numbers>

#include "backends/reference/families.h"
#include "backends/reference/numbers.h"

namespace plait::reference {
namespace {

using Complex128 = std::complex<double>;

// The point that lies so many parts of a half turn clockwise from 1.
Complex128 turned_by(int64_t parts, int64_t half_turn) {
  return std::polar(
      1.0, -std::numbers::pi * static_cast<double>(parts) / static_cast<double>(half_turn));
}

// The forward transform of one length. One that is no power of two is a convolution with a chirp,
// by Bluestein's method, which two transforms of a larger power of two work out.
class Transform {
 public:
  Transform(const Call& call, size_t length)
      : poll_(call.poll),
        length_(length),
        work_(call.scratch<Complex128>(
            std::has_single_bit(length) ? length : std::bit_ceil(2 * length - 1))),
        twiddles_(call.scratch<Complex128>(work_.size() / 2)) {
    for (int64_t i = 0; i < std::ssize(twiddles_); ++i)
      twiddles_[i] = turned_by(i, std::ssize(twiddles_));
    if (work_.size() > length) make_chirp(call);
  }

  // Where a signal goes, and where `run` leaves its spectrum.
  std::span<Complex128> line() const { return work_.first(length_); }

  void run() const {
    if (chirp_.empty()) return butterflies(work_);
    for (size_t i = 0; i < work_.size(); ++i) work_[i] = i < length_ ? work_[i] * chirp_[i] : 0;
    butterflies(work_);
    for (size_t i = 0; i < work_.size(); ++i) work_[i] = std::conj(work_[i] * filter_[i]);
    butterflies(work_);
    for (size_t i = 0; i < length_; ++i) work_[i] = std::conj(work_[i]) * chirp_[i];
  }

 private:
  void make_chirp(const Call& call) {
    const size_t size = work_.size();
    chirp_ = call.scratch<Complex128>(length_);
    filter_ = call.scratch<Complex128>(size);
    std::ranges::fill(filter_, 0);
    for (size_t i = 0; i < length_; ++i) {
      chirp_[i] = turned_by(static_cast<int64_t>(i * i % (2 * length_)), std::ssize(chirp_));
      filter_[i] = filter_[(size - i) % size] = std::conj(chirp_[i]) / static_cast<double>(size);
    }
    butterflies(filter_);
  }

  // In place, by decimation in time.
  void butterflies(std::span<Complex128> x) const {
    for (size_t i = 1, mirrored = 0; i < x.size(); ++i) {
      mirrored ^= x.size() - (x.size() >> (std::countr_zero(i) + 1));
      if (i < mirrored) std::swap(x[i], x[mirrored]);
    }
    for (size_t half = 1, stride = x.size() / 2; half < x.size(); half *= 2, stride /= 2) {
      poll_();
      for (size_t first = 0; first < x.size(); first += 2 * half) {
        for (size_t k = 0; k < half; ++k) {
          const Complex128 odd = x[first + half + k] * twiddles_[k * stride];
          x[first + half + k] = x[first + k] - odd;
          x[first + k] += odd;
        }
      }
    }
  }

  const Poll& poll_;
  size_t length_;
  std::span<Complex128> work_;
  std::span<Complex128> twiddles_;
  std::span<Complex128> chirp_;   // these two are empty for a power of two
  std::span<Complex128> filter_;  // the spectrum of the chirp's conjugate
};

// Where the samples of one signal of a tensor lie.
struct Signal {
  Signal(const Shape& shape, size_t axis, int64_t number)
      : length(shape[axis]), step(product(shape, axis + 1)), is_complex(shape.back() == 2) {
    const int64_t beside = step / shape.back();
    first = number / beside * length * step + number % beside * shape.back();
  }

  int64_t length;
  int64_t step;
  bool is_complex;
  int64_t first;
};

// The inverse transform is the conjugate of the forward one of the conjugate.
void load_signal(const Fourier& op, const Call& call, const Signal& x, std::span<Complex128> line) {
  const RealReader read(call);
  const int64_t length = std::ssize(line);
  for (int64_t i = 0; i < length; ++i) {
    const bool is_implied = op.gives_reals() && i > length / 2;
    const int64_t source = is_implied ? length - i : i;
    const int64_t at = x.first + source * x.step;
    const Complex128 sample =
        source < x.length ? Complex128(read(at), x.is_complex ? read(at + 1) : 0) : 0;
    line[i] = op.inverse != is_implied ? std::conj(sample) : sample;
    if (!std::isfinite(sample.real()) || !std::isfinite(sample.imag())) line[i] = {NAN, NAN};
  }
}

void store_signal(const Fourier& op, const Call& call, const Signal& y,
                  std::span<const Complex128> line) {
  const RealWriter write(call);
  for (int64_t i = 0; i < y.length; ++i) {
    const Complex128 result =
        op.inverse ? std::conj(line[i]) / static_cast<double>(line.size()) : line[i];
    write(y.first + i * y.step, result.real());
    if (y.is_complex) write(y.first + i * y.step + 1, result.imag());
  }
}

void compute(const Fourier& op, const Call& call) {
  const size_t axis = Fourier::axis(call);
  const Shape& shape = call.output().shape;
  const Transform transform(call, op.length(call));
  for (int64_t i = 0; i < product(shape) / shape[axis] / shape.back(); ++i) {
    load_signal(op, call, Signal(call.input().shape, axis, i), transform.line());
    transform.run();
    store_signal(op, call, Signal(shape, axis, i), transform.line());
  }
}

}  // namespace

void evaluate(const OneOf<FourierOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
