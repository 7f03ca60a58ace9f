#include "backends/host/cells.h"
#include "backends/host/fixed_point.h"
#include "backends/reference/families.h"

namespace plait::reference {
namespace {

class PlainCellMath final : public CellMath {
 public:
  explicit PlainCellMath(const Call& call) : call_(call) {}

  void multiply(size_t matrix, const float* rows, int64_t count, float* sums) const override {
    multiply_in<double>(matrix, rows, 0, count, sums);
  }
  void multiply(size_t matrix, const int8_t* rows, int32_t zero_point, int64_t count,
                int32_t* sums) const override {
    multiply_in<int64_t>(matrix, rows, zero_point, count, sums);
  }

  void apply(Nonlinearity nonlinearity, float* values, int64_t count) const override {
    for (float& value : std::span(values, count)) {
      double x = clamp_of(nonlinearity).apply(value);
      if (nonlinearity == Nonlinearity::tanh) x = std::tanh(x);
      if (nonlinearity == Nonlinearity::logistic) x = 1 / (1 + std::exp(-x));
      value = static_cast<float>(x);
    }
  }
  void logistic(int16_t* values, int64_t count) const override {
    for (int16_t& value : std::span(values, count)) value = fixed::logistic(value);
  }
  void tanh(int16_t* values, int64_t count, int integer_bits) const override {
    for (int16_t& value : std::span(values, count)) value = fixed::tanh(value, integer_bits);
  }

 private:
  template <class Wide, class T, class Sum>
  void multiply_in(size_t matrix, const T* rows, Wide zero, int64_t count, Sum* sums) const {
    const int64_t outputs = call_.input(matrix).shape[0];
    const int64_t inputs = call_.input(matrix).shape[1];
    for (int64_t row = 0; row < count; ++row, rows += inputs) {
      const T* weights = call_.in<T>(matrix);
      for (int64_t output = 0; output < outputs; ++output, weights += inputs) {
        call_.poll();
        Wide sum = 0;
        for (int64_t i = 0; i < inputs; ++i) sum += (rows[i] - zero) * weights[i];
        *sums++ = static_cast<Sum>(sum);
      }
    }
  }

  const Call& call_;
};

}  // namespace

void evaluate(const OneOf<RecurrentOps>& operation, const Call& call) {
  const auto run = [&](const auto& op) {
    HostCall host = call.on_host(cell_scratch_bytes(op.geometry(call)));
    run_cell(op, host, PlainCellMath(call));
  };
  std::visit(run, operation);
}

}  // namespace plait::reference
