// The driver for attention. A thread packs one head's keys and values into its scratch, and takes
// a block of queries at a time from scores to results while the scores are in its cache.

#include "backends/cpu/drivers/attention.h"

#include <set>

#include "backends/cpu/packing/packing.h"

namespace plait::cpu {
namespace {

// A multiple of every tile's height, and enough to pay for a pass over the keys.
constexpr int64_t kBlockRows = 48;

// Multiplies blocks of rows by one head's matrix, which it packs.
class HeadProduct {
 public:
  // The rows of a block are `stride` apart.
  HeadProduct(const StoredMatrices& matrices, int64_t depth, int64_t columns, int64_t stride,
              const Job& job)
      : matrices_(matrices),
        kernels_(job.set.products(DType::f32, columns)),
        layout_(WeightLayout::dense(
            Blocking::matrix(depth, columns, matrices.row_stride, matrices.column_stride),
            job.graph.tensors[matrices.tensor], kernels_)),
        zeros_(columns + kAlignment / sizeof(float), job.context.memory) {
    for (int64_t row = 0; row < kBlockRows; ++row) {
      row_offsets_[row] = row * stride * int64_t{sizeof(float)};
    }
  }

  int64_t packed_floats() const {
    return static_cast<int64_t>(round_up(layout_.bytes(), kAlignment) / sizeof(float));
  }
  // Those at the start, which hold the matrix.
  int64_t panel_floats() const {
    const Panel& last = layout_.panels().back();
    return static_cast<int64_t>((last.offset + layout_.bytes_of(last)) / sizeof(float));
  }

  void pack(const Frame& frame, int64_t head, float* packed) const {
    layout_.pack(frame.data(matrices_.tensor) + matrices_.row_at(head, 0) * sizeof(float),
                 reinterpret_cast<std::byte*>(packed));
  }

  void multiply(const float* block, int64_t rows, const float* packed, float* output,
                int64_t output_stride) const {
    const int64_t segment = 0;
    ProductArgs args{.input = reinterpret_cast<const std::byte*>(block),
                     .pixel_offsets = row_offsets_.data(),
                     .pixels = rows,
                     .segment_offsets = &segment,
                     .segments = 1,
                     .words = layout_.words(),
                     .epilogue = {.initial = zeros_.data(),
                                  .limits = limits_for({}),
                                  .output = output,
                                  .output_stride = output_stride}};
    for (const Panel& panel : layout_.panels()) {
      args.panel = packed + panel.offset / sizeof(float);
      args.channel = panel.channel;
      args.channels = panel.channels;
      kernels_.dense(args);
    }
  }

 private:
  const StoredMatrices& matrices_;
  const ProductKernels& kernels_;
  WeightLayout layout_;
  StepTable<float> zeros_;
  std::array<int64_t, kBlockRows> row_offsets_{};
};

class AttentionStep final : public HostStep {
 public:
  AttentionStep(FoundAttention attention, const Job& job)
      : it_(std::move(attention)),
        graph_(job.graph),
        kernels_(job.kernels),
        keys_(it_.keys, it_.depth, it_.length, it_.queries.row_stride, job),
        values_(it_.values, it_.length, it_.width, it_.length, job),
        blocks_(divide_up(it_.rows, kBlockRows)),
        split_(it_.heads * blocks_, multiply_adds(it_.rows + 8) / kernels_.lanes,
               job.context.threads, it_.heads) {
    info = {"attention float32", it_.operations, input_tensors(), {it_.results.tensor}};
    info.multiply_adds = multiply_adds(it_.rows);
    const int64_t floats = keys_.packed_floats() + values_.packed_floats() +
                           std::min(it_.rows, kBlockRows) * it_.length;
    info.thread_scratch_bytes = round_up(floats * sizeof(float), kAlignment);
    info.scratch_threads = split_.is_parallel() ? job.context.threads : 1;
  }

  void run(const Frame& frame, Crew& crew) const override {
    split_.run(crew, [&](int64_t begin, int64_t end, int thread) {
      auto* const keys = reinterpret_cast<float*>(frame.thread_scratch(thread));
      float* const values = keys + keys_.packed_floats();
      float* const scores = values + values_.packed_floats();
      for (int64_t item = begin; item < end; ++item) {
        const int64_t head = item / blocks_;
        const int64_t row = item % blocks_ * kBlockRows;
        if (item == begin || row == 0) {
          keys_.pack(frame, head, keys);
          apply(it_.scales, {0, 0, 1, keys_.panel_floats(), keys}, frame);
          values_.pack(frame, head, values);
        }
        const int64_t rows = std::min(kBlockRows, it_.rows - row);
        attend({head, row, rows, it_.length, scores}, keys, values, frame);
      }
    });
  }

 private:
  // Some rows of one head, in scratch.
  struct Block {
    int64_t head;
    int64_t first_row;
    int64_t rows;
    int64_t columns;
    float* data;

    int64_t start_in(const StoredMatrices& matrices) const {
      return matrices.row_at(head, first_row);
    }
  };

  int64_t multiply_adds(int64_t rows) const {
    return it_.heads * rows * it_.length * (it_.depth + it_.width);
  }

  std::vector<TensorId> input_tensors() const {
    std::set<TensorId> inputs{it_.queries.tensor, it_.keys.tensor, it_.values.tensor};
    for (const auto* changes : {&it_.scales, &it_.changes}) {
      for (const ScoreChange& change : *changes) {
        for (const StoredMatrices& operand : change.operands) inputs.insert(operand.tensor);
      }
    }
    inputs.erase(kAbsent);
    return {inputs.begin(), inputs.end()};
  }

  void apply(std::span<const ScoreChange> changes, const Block& block, const Frame& frame) const {
    for (const ScoreChange& change : changes) {
      const auto operand = [&](size_t i) -> BinaryOperand {
        const StoredMatrices& from = change.operands[i];
        if (from.tensor == kAbsent) return {block.data, block.columns};
        const size_t bytes = size_of(graph_.tensors[from.tensor].dtype);
        return {frame.data(from.tensor) + block.start_in(from) * bytes, from.row_stride,
                from.column_stride == 0};
      };
      if (const auto* binary = graph_.operations[change.operation].as<Binary>()) {
        kernels_.f32.binary({static_cast<BinaryKind>(binary->kind), operand(0), operand(1), 0,
                             limits_for({}, binary->activation), block.rows, block.columns,
                             block.data});
      } else {
        kernels_.select_words(
            {operand(0), operand(1), operand(2), block.rows, block.columns, block.data});
      }
    }
  }

  void attend(const Block& scores, const float* keys, const float* values,
              const Frame& frame) const {
    const float* queries = frame.data<float>(it_.queries.tensor) + scores.start_in(it_.queries);
    keys_.multiply(queries, scores.rows, keys, scores.data, it_.length);
    apply(it_.changes, scores, frame);

    std::array<float, kBlockRows> sums;
    kernels_.exponentiate_rows(scores.data, scores.rows, it_.length, it_.beta, sums.data());
    for (int64_t row = 0; it_.zeroes_nan && row < scores.rows; ++row) {
      if (sums[row] > 0) continue;  // otherwise the weights over their sum are all NaN
      std::fill_n(scores.data + row * it_.length, it_.length, 0.0F);
      sums[row] = 1;
    }

    weigh_values(scores, sums.data(), values, frame);
  }

  // Dividing the results is cheaper than dividing the weights, but huge values can overflow first.
  void weigh_values(const Block& weights, const float* sums, const float* values,
                    const Frame& frame) const {
    float* results = frame.data<float>(it_.results.tensor) + weights.start_in(it_.results);
    const int64_t stride = it_.results.row_stride;
    values_.multiply(weights.data, weights.rows, values, results, stride);
    if (std::isfinite(kernels_.largest_size(results, weights.rows, stride, it_.width))) {
      return kernels_.divide_rows(results, weights.rows, it_.width, stride, sums);
    }
    kernels_.divide_rows(weights.data, weights.rows, it_.length, it_.length, sums);
    values_.multiply(weights.data, weights.rows, values, results, stride);
  }

  FoundAttention it_;
  const Graph& graph_;
  const Kernels& kernels_;
  HeadProduct keys_;
  HeadProduct values_;
  int64_t blocks_;  // in each head
  Split split_;
};

}  // namespace

std::unique_ptr<Step> drive(const FoundAttention& attention, const Job& job) {
  return std::make_unique<AttentionStep>(attention, job);
}

}  // namespace plait::cpu
