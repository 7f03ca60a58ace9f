// The driver for recurrent layers. It lends backends/host/cells.h packed matrices, vector
// nonlinearities, and tables of the fixed-point ones.

#include <map>

#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/packing/packing.h"
#include "backends/host/cells.h"
#include "backends/host/fixed_point.h"

namespace plait::cpu {
namespace {

// Constant weights [outputs, inputs], packed for the product kernel.
class CellMatrix {
 public:
  // `product` has two inputs: a tensor of the rows' type, and the weights.
  CellMatrix(const Job& job, const Node& product, int64_t most_rows)
      : kernels_(job.set.products(product.input().dtype, product.input(1).shape[0])),
        threads_(job.context.threads),
        weights_(product.input(1)),
        outputs_(weights_.shape[0]),
        inputs_(weights_.shape[1]),
        layout_(WeightLayout::dense(Blocking::none(geometry()), weights_, kernels_)),
        packed_(job.packed(weights_, layout_.name(), layout_.bytes(),
                           [&](std::byte* to) { layout_.pack(weights_.constant.data(), to); })),
        row_offsets_(most_rows, job.context.memory),
        zeros_(initial_bytes() / sizeof(float), job.context.memory) {
    for (int64_t row = 0; row < most_rows; ++row) row_offsets_[row] = row * row_bytes();
  }

  // For integers: the initial sums, then the staged rows, whose last word may reach past them.
  size_t scratch_bytes() const {
    if (weights_.dtype == DType::f32) return 0;
    return initial_bytes() + round_up((row_offsets_.size() * row_bytes()) + 4, kAlignment);
  }

  void multiply(const float* rows, int64_t count, float* sums, Crew& crew) const {
    const Activation none;
    run(kernels_.dense, reinterpret_cast<const std::byte*>(rows), count,
        {.initial = zeros_.data(), .limits = {none.min, none.max, 0}, .output = sums}, crew);
  }

  void multiply(const int8_t* rows, int32_t zero_point, int64_t count, int32_t* sums, Crew& crew,
                std::byte* scratch) const {
    const auto staged_zero = static_cast<uint32_t>(layout_.zero_in_words(zero_point));
    const int32_t* weight_sums = layout_.sums(packed_->data());
    auto* initial = reinterpret_cast<uint32_t*>(scratch);
    for (int64_t i = 0; i < outputs_; ++i) initial[i] = -staged_zero * weight_sums[i];
    std::byte* staged = scratch + initial_bytes();
    kernels_.stage(rows, staged, count * inputs_);
    run(kernels_.sums, staged, count, {.initial = initial, .output = sums}, crew);
  }

 private:
  ConvGeometry geometry() const {
    const SlidingAxis point{1, 1, 1, 1, 1, 0};
    return {1, point, point, inputs_, outputs_, 1, {inputs_, 0, 0, 1}};
  }
  int64_t row_bytes() const { return inputs_ * 4 / layout_.depth(); }
  size_t initial_bytes() const {
    return round_up(outputs_ * sizeof(float), kAlignment) + kAlignment;
  }

  void run(void (*kernel)(const ProductArgs&), const std::byte* rows, int64_t count,
           const Epilogue& epilogue, Crew& crew) const {
    static constexpr int64_t kOnlySegment = 0;
    const std::vector<Panel>& panels = layout_.panels();
    const auto multiply_panels = [&](int64_t begin, int64_t end, int /*thread*/) {
      ProductArgs args{.input = rows,
                       .pixel_offsets = row_offsets_.data(),
                       .pixels = count,
                       .segment_offsets = &kOnlySegment,
                       .segments = 1,
                       .words = layout_.words(),
                       .epilogue = epilogue};
      args.epilogue.output_stride = outputs_;
      for (int64_t i = begin; i < end; ++i) {
        args.panel = packed_->data() + panels[i].offset;
        args.channel = panels[i].channel;
        args.channels = panels[i].channels;
        kernel(args);
      }
    };
    const Split split(std::ssize(panels), count * layout_.words() * outputs_ / kernels_.lanes,
                      threads_);
    crew.cancellation().throw_if_due();
    split.is_parallel() ? split.run(crew, multiply_panels)
                        : multiply_panels(0, std::ssize(panels), 0);
  }

  const ProductKernels& kernels_;
  int threads_;
  const Tensor& weights_;
  int64_t outputs_;
  int64_t inputs_;
  WeightLayout layout_;
  std::shared_ptr<const SharedBytes> packed_;
  StepTable<int64_t> row_offsets_;
  StepTable<float> zeros_;
};

// A fixed-point function whose graph is symmetric about its value at zero, by the magnitude of its
// argument. A Program's layers share it.
class SigmoidTable {
 public:
  SigmoidTable() = default;
  // `mirror` is what the results for x and -x add up to.
  SigmoidTable(const Job& job, const std::string& name, int32_t mirror,
               FunctionRef<int16_t(int32_t)> function)
      : mirror_(mirror), results_(job.context.weights.get<SharedBytes>({}, name, [&] {
          AlignedBytes bytes((1 - INT16_MIN) * sizeof(int16_t));
          auto* results = reinterpret_cast<int16_t*>(bytes.data());
          for (int32_t x = 0; x <= -INT16_MIN; ++x) results[x] = function(x);
          return bytes;
        })) {}

  void apply(int16_t* values, int64_t count) const {
    const auto* results = reinterpret_cast<const int16_t*>(results_->data());
    for (int64_t i = 0; i < count; ++i) {
      const int32_t sign = values[i] >> 15;  // as a mask, since a branch on it is unpredictable
      const int32_t upper = results[(values[i] ^ sign) - sign];
      values[i] = static_cast<int16_t>(upper + (sign & (mirror_ - 2 * upper)));
    }
  }

 private:
  int32_t mirror_ = 0;
  std::shared_ptr<const SharedBytes> results_;
};

// All that a layer prepares ahead of its runs.
struct PreparedCell {
  const Kernels& kernels;
  std::map<size_t, CellMatrix> matrices;  // by input
  SigmoidTable logistic;
  std::map<int, SigmoidTable> tanh;  // by integer bits
};

class PackedCellMath final : public CellMath {
 public:
  PackedCellMath(const PreparedCell& cell, Crew& crew, std::byte* scratch)
      : cell_(cell), crew_(crew), scratch_(scratch) {}

  void multiply(size_t matrix, const float* rows, int64_t count, float* sums) const override {
    cell_.matrices.at(matrix).multiply(rows, count, sums, crew_);
  }
  void multiply(size_t matrix, const int8_t* rows, int32_t zero_point, int64_t count,
                int32_t* sums) const override {
    cell_.matrices.at(matrix).multiply(rows, zero_point, count, sums, crew_, scratch_);
  }

  void apply(Nonlinearity nonlinearity, float* values, int64_t count) const override {
    UnaryKind kind = UnaryKind::identity;
    if (nonlinearity == Nonlinearity::tanh) kind = UnaryKind::tanh;
    if (nonlinearity == Nonlinearity::logistic) kind = UnaryKind::logistic;
    const Activation clamp = clamp_of(nonlinearity);
    cell_.kernels.unary({kind, 0, {clamp.min, clamp.max, 0}}, values, values, count);
  }
  void logistic(int16_t* values, int64_t count) const override {
    cell_.logistic.apply(values, count);
  }
  void tanh(int16_t* values, int64_t count, int integer_bits) const override {
    cell_.tanh.at(integer_bits).apply(values, count);
  }

  void open_gates(const GruItem& item) const override {
    cell_.kernels.open_gru_gates(arguments_for(item));
  }
  void advance(const GruItem& item) const override {
    cell_.kernels.advance_gru(arguments_for(item));
  }
  void advance(const LstmItem& item) const override {
    cell_.kernels.advance_lstm(
        {item.units, item.bias, item.from_x, item.from_hidden, item.cell, item.emitted});
  }

 private:
  static GruArgs arguments_for(const GruItem& item) {
    return {item.units,  item.resets_after, item.bias,   item.recurrent_bias,
            item.from_x, item.gates,        item.memory, item.hidden};
  }

  const PreparedCell& cell_;
  Crew& crew_;
  std::byte* scratch_;
};

// The first of `matrices` meets a band of rows of x, the others one step's.
template <class Op>
std::unique_ptr<Step> cell_step(const Op& op, const Job& job, std::string_view kernel,
                                std::initializer_list<size_t> matrices, PreparedCell prepared) {
  const Node node = job.node();
  const CellGeometry cell = op.geometry(node);
  const Traversal traversal = traversal_of(op);
  size_t staging = 0;
  for (const size_t i : matrices) {
    if (!node.has_input(i)) continue;
    const int64_t rows =
        cell.batch * (i == *matrices.begin() ? steps_per_band(cell, traversal) : 1);
    const std::array operands{node.input_id(), node.input_id(i)};
    const Node product(job.graph.tensors, operands, {});
    const auto added = prepared.matrices.try_emplace(i, job, product, rows).first;
    staging = std::max(staging, added->second.scratch_bytes());
  }
  StepInfo info = job.info(kernel);
  info.scratch_bytes = staging + cell_scratch_bytes(cell, traversal);
  info.multiply_adds = cell.multiply_adds();
  const auto name = [&operation = job.operation()] { return to_string(operation); };
  return make_step(std::move(info), [op, node, name, staging, ready = std::move(prepared)](
                                        const Frame& frame, Crew& crew) {
    HostCall call(node, frame, frame.scratch().host + staging, crew.cancellation());
    with_context(name,
                 [&] { run_cell(op, call, PackedCellMath(ready, crew, frame.scratch().host)); });
  });
}

}  // namespace

std::unique_ptr<Step> drive(const Rnn& rnn, const Job& job) {
  return cell_step(rnn, job, "rnn", {Rnn::kWeights, Rnn::kRecurrentWeights}, {job.kernels});
}

std::unique_ptr<Step> drive(const Gru& gru, const Job& job) {
  return cell_step(gru, job, "gru", {Gru::kWeights, Gru::kGateWeights, Gru::kCandidateWeights},
                   {job.kernels});
}

std::unique_ptr<Step> drive(const Lstm& lstm, const Job& job) {
  PreparedCell prepared{job.kernels};
  if (job.is_quantized()) {
    prepared.logistic = {job, "cpu logistic", fixed::kOne,
                         [](int32_t x) { return fixed::logistic(x); }};
    for (const int bits : {fixed::kGateIntegerBits, Lstm::cell_integer_bits(job.node())}) {
      prepared.tanh[bits] = {job, format("cpu tanh {}", bits), 0,
                             [bits](int32_t x) { return fixed::tanh(x, bits); }};
    }
  }
  return cell_step(lstm, job, "lstm", {Lstm::kWeights, Lstm::kRecurrentWeights, Lstm::kProjection},
                   std::move(prepared));
}

std::unique_ptr<Step> drive(const Svdf& svdf, const Job& job) {
  return cell_step(svdf, job, "svdf", {Svdf::kWeights}, {job.kernels});
}

}  // namespace plait::cpu
