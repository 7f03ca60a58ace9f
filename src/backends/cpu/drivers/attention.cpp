// The driver for attention with masks, or without a cache. A thread takes a block of queries at a
// time from scores to results, while the scores are in its cache. A block is some rows of one head.
// If there are few rows, as in decoding, it is all rows of the heads that share their keys.
//
// Most blocks of many rows are a QueryPanel's. The others, and those for which it gives up, are
// done here with the lanes along the keys. For many rows, the keys and values are packed first.

#include "backends/cpu/drivers/attention.h"

#include <numeric>

#include "backends/cpu/drivers/attention_step.h"
#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/head_product.h"
#include "backends/cpu/drivers/planes.h"
#include "backends/cpu/drivers/query_panel.h"

namespace plait::cpu {
namespace {

// Packing a matrix takes about as long as multiplying it by twice as many rows.
constexpr int64_t kFewRows = 4;
constexpr int64_t kPanelsWorthACopy = 4;

// The work at one set of shapes.
class AttentionWork {
 public:
  AttentionWork(const FusedAttention& attention, const Graph& graph, const InstructionSet& set,
                int threads)
      : it_(attention),
        graph_(graph),
        op_(*graph_.operations[it_.operations[0]].as<Attention>()),
        sizes_(it_.sizes),
        kernels_(*set.kernels),
        keys_({sizes_.depth, sizes_.length, keys().stored.column_stride, keys().stored.row_stride},
              graph_.tensors[keys().tensor], sizes_.rows <= kFewRows, set),
        values_({sizes_.length, sizes_.width, values().stored.row_stride,
                 values().stored.column_stride},
                graph_.tensors[values().tensor], sizes_.rows <= kFewRows, set),
        block_heads_(heads_in_block()),
        panel_(sizes_.rows > kFewRows ? QueryPanel::of(it_, op_, kernels_) : std::nullopt),
        row_unit_(panel_ ? kernels_.lanes : kBlockRows),
        blocks_(divide_up(sizes_.rows, panel_ ? panel_->most_rows() : kBlockRows)),
        split_(sizes_.heads() / block_heads_ * blocks_,
               sizes_.multiply_adds() / sizes_.rows * (sizes_.rows + 8) / kernels_.lanes, threads,
               sizes_.heads()) {}

  bool is_parallel() const { return split_.is_parallel(); }
  static size_t scratch_bytes() { return 0; }
  size_t thread_scratch_bytes() const {
    const int64_t floats = panel_floats() + key_floats() + value_floats() +
                           most_lines() * (sizes_.depth + sizes_.width + sizes_.length);
    return round_up(floats * sizeof(float), kAlignment);
  }

  void run(const Frame& frame, Crew& crew) const {
    split_.run(crew, [&](int64_t begin, int64_t end, int thread) {
      Block block = block_in(frame, thread);
      for (int64_t item = begin; item < end; ++item) {
        block.head = item / blocks_ * block_heads_;
        block.row = first_row(item % blocks_);
        block.rows = first_row(item % blocks_ + 1) - block.row;
        block.lines = block.rows * block_heads_;
        attend(block);
      }
    });
  }

 private:
  using Span = Attention::Span;

  // The keys or values of the latest head.
  struct Prepared {
    float* packed;
    const float* source = nullptr;
    const float* matrix = nullptr;  // null while `packed` holds dense rows
  };

  // Some queries, and a thread's room to work on them. Each row of each head is a line.
  struct Block {
    const Frame& frame;
    float* panel;
    Prepared keys;
    Prepared values;
    float* queries;
    float* results;
    float* scores;

    int64_t head;
    int64_t row;
    int64_t rows;
    int64_t lines;
    std::array<Span, kBlockRows> visible;
    Span seen;    // by any line
    Span scored;  // those, and more to fill the panels
    std::array<float, kBlockRows> sums;

    int64_t columns() const { return scored.end - scored.begin; }
    float* score(int64_t line, int64_t key) const {
      return scores + line * columns() + (key - scored.begin);
    }
    int64_t start_of(int64_t line, const StoredMatrices& operand) const {
      return operand.row_at(head + line / rows, row + line % rows);
    }
  };

  const StoredMatrices& keys() const { return it_.inputs[Attention::kKeys]; }
  const StoredMatrices& values() const { return it_.inputs[Attention::kValues]; }
  int64_t most_lines() const { return std::min(sizes_.rows, kBlockRows) * block_heads_; }

  int64_t panel_floats() const { return panel_ ? panel_->scratch_floats() : 0; }

  int64_t key_floats() const { return room_for(keys_, sizes_.depth); }
  int64_t value_floats() const { return room_for(values_, sizes_.width); }
  // Packed, or as dense rows of that length.
  int64_t room_for(const HeadProduct& product, int64_t length) const {
    const int64_t dense = panel_ ? sizes_.length * length : 0;
    return std::max(product.packed_floats(), round_up<int64_t>(dense, kAlignment / sizeof(float)));
  }

  // The blocks share the units evenly.
  int64_t first_row(int64_t block) const {
    return std::min(sizes_.rows, divide_up(sizes_.rows, row_unit_) * block / blocks_ * row_unit_);
  }

  int64_t heads_in_block() const {
    if (sizes_.rows > kFewRows) return 1;
    const int64_t group = std::gcd(keys().heads_sharing(), values().heads_sharing());
    int64_t heads = std::min(group, kBlockRows / sizes_.rows);
    while (group % heads != 0) --heads;
    return heads;
  }

  Block block_in(const Frame& frame, int thread) const {
    auto* const panel = reinterpret_cast<float*>(frame.thread_scratch(thread));
    float* const keys = panel + panel_floats();
    float* const values = keys + key_floats();
    float* const queries = values + value_floats();
    float* const results = queries + most_lines() * sizes_.depth;
    return {
        frame, panel, {keys}, {values}, queries, results, results + most_lines() * sizes_.width};
  }

  void attend(Block& block) const {
    find_visible_keys(block);
    if (panel_ && attend_as_panel(block)) return;
    if (block.seen.begin < block.seen.end) {
      prepare(keys_, keys(), block, block.keys);
      prepare(values_, values(), block, block.values);
      block.scored = keys_.covering(block.seen);
      take_queries(block);
      keys_.multiply({block.queries, block.lines, sizes_.depth}, block.keys.matrix,
                     {0, sizes_.depth}, block.scored, block.scores);
      scale_and_cap(kernels_, it_.late_scale(), op_.cap,
                    {block.scores, size_t(block.lines * block.columns())});
      for (size_t i = 0; i < op_.masks.size(); ++i) apply_mask(block, i);
      weigh_values(block);
    }
    write_results(block);
  }

  bool attend_as_panel(Block& block) const {
    return panel_->attend(
        {block.frame, block.head, block.row, std::span(block.visible).first(block.lines),
         block.seen, rows_of(keys(), sizes_.depth, block, block.keys),
         rows_of(values(), sizes_.width, block, block.values)},
        block.panel);
  }

  // Rows that lie far apart crowd into few of the cache's sets, so those that several panels read
  // are brought together first.
  QueryPanel::Matrix rows_of(const StoredMatrices& operand, int64_t length, const Block& block,
                             Prepared& prepared) const {
    const float* source = block.frame.data<float>(operand.tensor) + operand.row_at(block.head);
    const int64_t stride = operand.stored.row_stride;
    if (blocks_ < kPanelsWorthACopy || stride <= length) return {source, stride};
    if (prepared.source != source || prepared.matrix != nullptr) {
      copy_floats({sizes_.length, stride, length}, {length, 1, 1}, prepared.packed, source);
      prepared = {prepared.packed, source};
    }
    return {prepared.packed, length};
  }

  void find_visible_keys(Block& block) const {
    block.seen = {sizes_.length, 0};
    Span* span = block.visible.data();
    for (int64_t head = block.head; head < block.head + block_heads_; ++head) {
      const int64_t first =
          it_.index_or(graph_, block.frame, Attention::kPositions, head, 0) + block.row;
      const int64_t count =
          it_.index_or(graph_, block.frame, Attention::kKeyCounts, head, sizes_.length);
      for (int64_t row = 0; row < block.rows; ++row, ++span) {
        *span = row == 0 || op_.back || op_.ahead ? op_.visible(first + row, count, sizes_.length)
                                                  : span[-1];
        if (span->begin == span->end) continue;
        block.seen = {std::min(block.seen.begin, span->begin), std::max(block.seen.end, span->end)};
      }
    }
  }

  static void prepare(const HeadProduct& product, const StoredMatrices& operand, const Block& block,
                      Prepared& prepared) {
    const float* source = block.frame.data<float>(operand.tensor) + operand.row_at(block.head);
    if (std::exchange(prepared.source, source) == source && prepared.matrix != nullptr) return;
    prepared.matrix = product.prepare(source, prepared.packed);
  }

  // Calls `visit(line, offset)` with where each line is in the operand.
  template <class Visit>
  void for_each_line(const Block& block, const StoredMatrices& operand, const Visit& visit) const {
    for (int64_t first = 0; first < block.lines; first += block.rows) {
      const int64_t start = block.start_of(first, operand);
      for (int64_t row = 0; row < block.rows; ++row) {
        visit(first + row, start + row * operand.stored.row_stride);
      }
    }
  }

  void take_queries(const Block& block) const {
    const StoredMatrices& queries = it_.inputs[Attention::kQueries];
    const int64_t stride = queries.stored.column_stride;
    const float factor = it_.early_scale();
    for_each_line(block, queries, [&](int64_t line, int64_t offset) {
      const float* from = block.frame.data<float>(queries.tensor) + offset;
      float* to = block.queries + line * sizes_.depth;
      if (stride == 1) return kernels_.scale_row(from, factor, to, sizes_.depth);
      for (int64_t i = 0; i < sizes_.depth; ++i) to[i] = from[i * stride] * factor;
    });
  }

  void apply_mask(const Block& block, size_t index) const {
    using Kind = Attention::Mask::Kind;
    const Attention::Mask& how = op_.masks[index];
    const StoredMatrices& mask = it_.inputs[Attention::kFirstMask + index];
    const size_t bytes = size_of(graph_.tensors[mask.tensor].dtype);
    for (int64_t line = 0; line < block.lines; line += block.rows) {
      const int64_t start =
          block.start_of(line, mask) + block.scored.begin * mask.stored.column_stride;
      float* const to = block.score(line, block.scored.begin);
      const BinaryOperand scores{to, block.columns()};
      const BinaryOperand fill{&how.fill, 0, true};
      const BinaryOperand from{block.frame.data(mask.tensor) + start * bytes,
                               mask.stored.row_stride, mask.stored.column_stride == 0};
      if (how.kind == Kind::bias) {
        kernels_.f32.binary(
            {BinaryKind::add, scores, from, 0, limits_for({}), block.rows, block.columns(), to});
      } else {
        const bool keeps = how.kind == Kind::keeps;
        kernels_.select_words(
            {from, keeps ? scores : fill, keeps ? fill : scores, block.rows, block.columns(), to});
      }
    }
  }

  // Leaves each line's weights undivided, and their sum beside them.
  void exponentiate(Block& block) const {
    for (int64_t line = 0; line < block.lines; ++line) {
      const auto hide = [&](int64_t begin, int64_t end) {
        const auto at = [&](int64_t key) {
          return block.score(line, std::clamp(key, block.scored.begin, block.scored.end));
        };
        std::fill(at(begin), at(end), kMaskedOut);
      };
      hide(0, block.visible[line].begin);
      hide(block.visible[line].end, sizes_.length);
    }
    std::array<float, kBlockRows> tops;
    kernels_.exponentiate_rows(block.scores, block.lines, block.columns(), tops.data(),
                               block.sums.data());
    if (op_.zeroes != Attention::Zeroes::nan_weights) return;
    for (int64_t line = 0; line < block.lines; ++line) {
      if (block.sums[line] > 0) continue;
      std::fill_n(block.score(line, block.scored.begin), block.columns(), 0.0F);
      block.sums[line] = 1;
    }
  }

  // Dividing the results is cheaper than dividing the weights, but huge values can overflow first.
  // And a NaN that one line must not see would reach it through a weight of 0. So a block whose
  // results are not all finite is done again, line by line.
  void weigh_values(Block& block) const {
    exponentiate(block);
    const auto multiply = [&](int64_t line, int64_t lines, Span keys) {
      values_.multiply({block.score(line, keys.begin), lines, block.columns()}, block.values.matrix,
                       keys, {0, sizes_.width}, block.results + line * sizes_.width);
    };
    multiply(0, block.lines, block.seen);
    if (std::isfinite(kernels_.largest_size(block.results, 1, 0, block.lines * sizes_.width)))
      return;
    for (int64_t line = 0; line < block.lines; ++line) {
      if (gives_zeros(block, line)) continue;
      float* weights = block.score(line, block.scored.begin);
      kernels_.scale_row(weights, 1 / std::exchange(block.sums[line], 1), weights, block.columns());
      multiply(line, 1, block.visible[line]);
    }
  }

  bool gives_zeros(const Block& block, int64_t line) const {
    return block.visible[line].begin == block.visible[line].end ||
           (op_.zeroes == Attention::Zeroes::masked_rows && block.sums[line] == 0);
  }

  void write_results(const Block& block) const {
    for_each_line(block, it_.output, [&](int64_t line, int64_t offset) {
      float* to = block.frame.data<float>(it_.output.tensor) + offset;
      if (gives_zeros(block, line)) {
        std::fill_n(to, sizes_.width, 0.0F);
      } else {
        kernels_.scale_row(block.results + line * sizes_.width, 1 / block.sums[line], to,
                           sizes_.width);
      }
    });
  }

  const FusedAttention& it_;
  const Graph& graph_;
  const Attention& op_;
  const Attention::Geometry& sizes_;
  const Kernels& kernels_;
  HeadProduct keys_;
  HeadProduct values_;
  int64_t block_heads_;
  std::optional<QueryPanel> panel_;
  int64_t row_unit_;  // a block starts at a multiple of this
  int64_t blocks_;    // in each head
  Split split_;
};

}  // namespace

Refusal refuse_shapes(const Attention& op, const Node& node) {
  return op.geometry(node).length == 0 || node.input().elements() == 0 ? "has an empty operand"
                                                                       : Refusal{};
}

std::unique_ptr<Step> drive(const FusedAttention& attention, const Job& job) {
  if (attention.is_over_cache) return cached_attention(attention, job);
  return std::make_unique<AttentionStep<AttentionWork>>(attention, job);
}

}  // namespace plait::cpu
