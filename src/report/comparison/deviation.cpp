#include "report/comparison/deviation.h"

#include <cmath>
#include <limits>

#include "base/format.h"
#include "report/comparison/floats.h"

namespace plait {
namespace {

constexpr double kUnmatched = std::numeric_limits<double>::infinity();

// Near the subnormal numbers precision fades, and a device may flush them to zero.
double least_precise_value(DType dtype) { return dtype == DType::f16 ? 0x1p-14 : 1e-30; }

double relative_error(double actual, double expected, double least_scale) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  if (!std::isfinite(actual) || !std::isfinite(expected)) return kUnmatched;
  return std::abs(actual - expected) / std::max(std::abs(expected), least_scale);
}

// Subtracts first, since a double cannot tell all 64-bit integers apart.
double steps_between(int64_t a, int64_t b) {
  return static_cast<double>(static_cast<uint64_t>(std::max(a, b)) -
                             static_cast<uint64_t>(std::min(a, b)));
}

int64_t integer_at(const Tensor& array, int64_t index) {
  return element_as<int64_t>(array.dtype, array.constant.data(), index);
}

// In magnitude. Zero for an array of integers.
double largest_finite(const Tensor& array) {
  double largest = 0;
  for (int64_t i = 0, count = is_inexact(array.dtype) ? part_count(array) : 0; i < count; ++i) {
    const double size = std::abs(part_at(array, i));
    if (std::isfinite(size)) largest = std::max(largest, size);
  }
  return largest;
}

std::string describe_part(const Tensor& actual, const Tensor& expected, int64_t part) {
  const auto text = [part](const Tensor& array) {
    return is_inexact(array.dtype) ? format("{:.8g}", part_at(array, part))
                                   : format("{}", integer_at(array, part));
  };
  const int64_t element = expected.dtype == DType::c64 ? part / 2 : part;
  return format("element {} is {}; expected {}", position_of(element, expected.shape), text(actual),
                text(expected));
}

}  // namespace

std::string to_string(const Deviation& deviation) {
  const double error = deviation.error;
  if (error == 0 || std::isinf(error)) return format("{}", error);
  if (!deviation.in_steps) return format("{:.1e}", error);
  return format("{} step{}", error, error == 1 ? "" : "s");
}

Deviation deviation(const Tensor& actual, const Tensor& expected, double least_scale) {
  Deviation worst{.in_steps = !is_inexact(expected.dtype)};
  if (actual.shape != expected.shape || actual.dtype != expected.dtype) {
    return {kUnmatched, worst.in_steps, format("it is {}; expected {}", actual, expected)};
  }
  least_scale = std::max(least_scale, least_precise_value(expected.dtype));
  int64_t worst_part = 0;
  for (int64_t i = 0, count = part_count(expected); i < count; ++i) {
    const double error =
        worst.in_steps ? steps_between(integer_at(actual, i), integer_at(expected, i))
                       : relative_error(part_at(actual, i), part_at(expected, i), least_scale);
    if (error <= worst.error) continue;
    worst.error = error;
    worst_part = i;
  }
  if (worst.error > 0) worst.detail = describe_part(actual, expected, worst_part);
  return worst;
}

Deviation deviation(const Tensor& actual, const Tensor& expected) {
  return deviation(actual, expected, largest_finite(expected));
}

}  // namespace plait
