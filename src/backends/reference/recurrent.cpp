#include "backends/host/cells.h"
#include "backends/host/fixed_point.h"
#include "backends/reference/families.h"

namespace plait::reference {
namespace {

double opened(double sum) { return 1 / (1 + std::exp(-sum)); }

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
      if (nonlinearity == Nonlinearity::logistic) x = opened(x);
      value = static_cast<float>(x);
    }
  }
  void logistic(int16_t* values, int64_t count) const override {
    for (int16_t& value : std::span(values, count)) value = fixed::logistic(value);
  }
  void tanh(int16_t* values, int64_t count, int integer_bits) const override {
    for (int16_t& value : std::span(values, count)) value = fixed::tanh(value, integer_bits);
  }

  void open_gates(const GruItem& item) const override {
    for (int64_t i = 0; i < 2 * item.units; ++i) {
      item.gates[i] = static_cast<float>(
          opened(double{item.from_x[i]} + item.bias[i] + item.gates[i] + item.recurrent_bias[i]));
    }
  }
  void advance(const GruItem& item) const override {
    for (int64_t i = 0; i < item.units; ++i) {
      const int64_t at = Gru::kCandidate * item.units + i;
      const double update = item.gates[Gru::kUpdateGate * item.units + i];
      const double reset = item.resets_after ? item.gates[Gru::kResetGate * item.units + i] : 1;
      const double memory = reset * (double{item.memory[i]} + item.recurrent_bias[at]);
      const double candidate = std::tanh(double{item.from_x[at]} + item.bias[at] + memory);
      item.hidden[i] = static_cast<float>((1 - update) * candidate + update * item.hidden[i]);
    }
  }
  void advance(const LstmItem& item) const override {
    for (int64_t i = 0; i < item.units; ++i) {
      const auto sum = [&](Lstm::Gate gate) {
        const int64_t at = gate * item.units + i;
        return double{item.from_x[at]} + item.from_hidden[at] + item.bias[at];
      };
      const double cell = opened(sum(Lstm::kForgetGate)) * item.cell[i] +
                          opened(sum(Lstm::kInputGate)) * std::tanh(sum(Lstm::kCandidate));
      item.cell[i] = static_cast<float>(cell);
      item.emitted[i] = static_cast<float>(opened(sum(Lstm::kOutputGate)) * std::tanh(cell));
    }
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
    HostCall host = call.on_host(cell_scratch_bytes(op.geometry(call), traversal_of(op)));
    run_cell(op, host, PlainCellMath(call));
  };
  std::visit(run, operation);
}

}  // namespace plait::reference
