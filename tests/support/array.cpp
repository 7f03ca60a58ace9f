#include "support/array.h"

#include <cmath>
#include <cstring>

#include "graph/node.h"

namespace plait::test {

Tensor generate(const Shape& shape, const Encoding& encoding,
                FunctionRef<double(int64_t)> element) {
  Tensor tensor{"", encoding.dtype, shape, encoding.quantization};
  const int64_t count = tensor.elements();
  AlignedBytes bytes(tensor.bytes());
  with_type(tensor.dtype, [&]<class T>() {
    T* data = reinterpret_cast<T*>(bytes.data());
    for (int64_t i = 0; i < count; ++i) data[i] = static_cast<T>(element(i));
  });
  tensor.constant = std::move(bytes);
  return tensor;
}

Tensor array(const Shape& shape, const Values& values, const Encoding& encoding) {
  expect(product(shape) == values.size(), "{} values for the shape {}", values.size(), shape);
  return generate(shape, encoding, [&](int64_t i) { return values[i]; });
}

Tensor pattern(const Shape& shape, const Encoding& encoding) {
  const int64_t lowest = encoding.dtype == DType::u8 ? 0 : -8;
  return generate(shape, encoding,
                  [&](int64_t i) { return static_cast<double>(lowest + (i * 7 + i / 5) % 17); });
}

Values values_of(const Tensor& tensor) {
  Values values(tensor.elements());
  with_type(tensor.dtype, [&]<class T>() {
    std::copy_n(reinterpret_cast<const T*>(tensor.constant.data()), values.size(), values.begin());
  });
  return values;
}

double magnitude_of(const Tensor& tensor) {
  double largest = 0;
  for (const double value : values_of(tensor)) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

std::string difference(const Tensor& actual, const Tensor& expected, double tolerance) {
  return difference(actual, expected, Values(expected.elements(), tolerance));
}

std::string difference(const Tensor& actual, const Tensor& expected, const Values& tolerances) {
  if (actual.shape != expected.shape || actual.dtype != expected.dtype) {
    return format("is {}; expected {}", actual, expected);
  }
  if (!same_encoding(actual, expected)) return "has another scale or zero point";
  if (std::memcmp(actual.constant.data(), expected.constant.data(), actual.bytes()) == 0) return "";

  const Values got = values_of(actual);
  const Values wanted = values_of(expected);
  std::vector<int64_t> wrong;
  for (int64_t i = 0; i < got.size(); ++i) {
    const bool same = got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]));
    const bool near = is_float(actual.dtype) && std::abs(got[i] - wanted[i]) <= tolerances[i];
    if (!same && !near && !std::isnan(tolerances[i])) wrong.push_back(i);
  }
  // A double cannot tell all 64-bit integers apart.
  if (wrong.empty())
    return actual.dtype == DType::i64 && got == wanted ? "differs in its low bits" : "";
  return format(
      "{} of {} elements differ by more than {:g}, from {} ({:.8g}; expected {:.8g}) to {}",
      wrong.size(), got.size(), tolerances[wrong[0]], position_of(wrong[0], actual.shape),
      got[wrong[0]], wanted[wrong[0]], position_of(wrong.back(), actual.shape));
}

}  // namespace plait::test
