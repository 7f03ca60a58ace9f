// The driver for attention. A thread packs one head's keys and values into its scratch, and takes
// a block of queries at a time from scores to results while the scores are in its cache.

#include "backends/cpu/attention.h"

#include <set>

#include "backends/cpu/packing.h"

namespace plait::cpu {
namespace {

// A multiple of every tile's height, and enough to pay for a pass over the keys.
constexpr int64_t kBlockRows = 48;

// Multiplies blocks of rows by one head's matrix, which it packs.
class HeadProduct {
 public:
  // The rows of a block are `stride` apart.
  HeadProduct(const HeadMatrices& matrices, int64_t depth, int64_t columns, int64_t stride,
              const Job& job)
      : matrices_(matrices),
        kernels_(job.set.products(DType::f32, columns)),
        layout_(WeightLayout::dense(
            Blocking::matrix(depth, columns, matrices.row_stride, matrices.column_stride),
            job.graph.tensors[matrices.tensor], kernels_)),
        zeros_(columns + kAlignment / sizeof(float)) {
    for (int64_t row = 0; row < kBlockRows; ++row) {
      row_offsets_[row] = row * stride * int64_t{sizeof(float)};
    }
  }

  size_t packed_bytes() const { return round_up(layout_.bytes(), kAlignment); }

  void pack(const Frame& frame, int64_t head, std::byte* packed) const {
    layout_.pack(frame.data(matrices_.tensor) + matrices_.row_at(head, 0) * sizeof(float), packed);
  }

  void multiply(const float* block, int64_t rows, const std::byte* packed, float* output,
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
      args.panel = packed + panel.offset;
      args.channel = panel.channel;
      args.channels = panel.channels;
      kernels_.dense(args);
    }
  }

 private:
  const HeadMatrices& matrices_;
  const ProductKernels& kernels_;
  WeightLayout layout_;
  std::vector<float> zeros_;
  std::array<int64_t, kBlockRows> row_offsets_{};
};

class AttentionStep final : public HostStep {
 public:
  AttentionStep(Attention attention, const Job& job)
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
    info.thread_scratch_bytes =
        keys_.packed_bytes() + values_.packed_bytes() +
        round_up(std::min(it_.rows, kBlockRows) * it_.length * sizeof(float), kAlignment);
    info.scratch_threads = split_.is_parallel() ? job.context.threads : 1;
  }

  void run(const Frame& frame, Crew& crew) const override {
    split_.run(crew, [&](int64_t begin, int64_t end, int thread) {
      std::byte* const keys = frame.thread_scratch(thread);
      std::byte* const values = keys + keys_.packed_bytes();
      auto* const scores = reinterpret_cast<float*>(values + values_.packed_bytes());
      for (int64_t item = begin; item < end; ++item) {
        const int64_t row = item % blocks_ * kBlockRows;
        const Block block{item / blocks_, row, std::min(kBlockRows, it_.rows - row), scores};
        if (item == begin || row == 0) {
          keys_.pack(frame, block.head, keys);
          values_.pack(frame, block.head, values);
        }
        keys_.multiply(block.in(it_.queries, frame), block.rows, keys, scores, it_.length);
        for (const ScoreChange& change : it_.changes) apply(change, block, frame);
        weigh(block);
        values_.multiply(scores, block.rows, values, block.in(it_.results, frame),
                         it_.results.row_stride);
      }
    });
  }

 private:
  struct Block {
    int64_t head;
    int64_t first_row;
    int64_t rows;
    float* scores;

    float* in(const HeadMatrices& matrices, const Frame& frame) const {
      return frame.data<float>(matrices.tensor) + matrices.row_at(head, first_row);
    }
  };

  int64_t multiply_adds(int64_t rows) const {
    return it_.heads * rows * it_.length * (it_.depth + it_.width);
  }

  std::vector<TensorId> input_tensors() const {
    std::set<TensorId> inputs{it_.queries.tensor, it_.keys.tensor, it_.values.tensor};
    for (const ScoreChange& change : it_.changes) {
      for (const HeadMatrices& operand : change.operands) inputs.insert(operand.tensor);
    }
    inputs.erase(kAbsent);
    return {inputs.begin(), inputs.end()};
  }

  void apply(const ScoreChange& change, const Block& block, const Frame& frame) const {
    const auto operand = [&](size_t i) -> BinaryOperand {
      const HeadMatrices& from = change.operands[i];
      if (from.tensor == kAbsent) return {block.scores, it_.length};
      const size_t bytes = size_of(graph_.tensors[from.tensor].dtype);
      return {frame.data(from.tensor) + from.row_at(block.head, block.first_row) * bytes,
              from.row_stride, from.column_stride == 0};
    };
    const auto* binary = graph_.operations[change.operation].as<Binary>();
    if (binary == nullptr) {
      return kernels_.select_words(
          {operand(0), operand(1), operand(2), block.rows, it_.length, block.scores});
    }
    kernels_.f32.binary({static_cast<BinaryKind>(binary->kind), operand(0), operand(1), 0,
                         limits_for({}, binary->activation), block.rows, it_.length, block.scores});
  }

  void weigh(const Block& block) const {
    kernels_.f32.softmax({block.rows, it_.length, it_.beta}, block.scores, block.scores);
    for (int64_t row = 0; it_.zeroes_nan && row < block.rows; ++row) {
      // Through their sum, one NaN reaches all of a row's weights.
      float* weights = block.scores + row * it_.length;
      if (std::isnan(*weights)) std::fill_n(weights, it_.length, 0.0F);
    }
  }

  Attention it_;
  const Graph& graph_;
  const Kernels& kernels_;
  HeadProduct keys_;
  HeadProduct values_;
  int64_t blocks_;  // in each head
  Split split_;
};

}  // namespace

std::unique_ptr<Step> drive(const Attention& attention, const Job& job) {
  return std::make_unique<AttentionStep>(attention, job);
}

}  // namespace plait::cpu
