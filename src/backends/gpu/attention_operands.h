// What every kernel for an Attention is given: the ATTENTION_PARAMETERS of kernels/scores.cl.
#pragma once

#include "backends/gpu/matrix_operand.h"

namespace plait::gpu {

class AttentionOperands {
 public:
  AttentionOperands(const Attention& op, const Job& job);

  const Attention::Geometry& sizes() const { return sizes_; }
  int64_t queries() const { return sizes_.heads() * sizes_.rows; }
  // The queries of the heads that share their keys and values.
  int64_t run() const { return terms_.run; }
  // No tile spans two runs.
  int64_t tiles_of(int64_t size) const { return queries() / run() * divide_up(run(), size); }

  // Whether the queries, keys and values have one 16-bit type, and rows of whole vectors.
  bool has_narrow_chunks() const;
  bool are_aligned(const LaunchList& launches) const;

  StepInfo info(const Job& job, std::string kernel) const;
  // For a kernel whose work-groups each take one tile.
  Variant variant(std::string_view file, int group) const;

  template <class... Args>
  void launch(LaunchList& launches, const Kernel& kernel, int64_t results,
              const Args&... first) const {
    const AttentionTerms terms = terms_in(launches);
    const auto add = [&](const auto&... operand) {
      launches.add(kernel, results, first..., terms, operand.input..., y_);
    };
    std::apply(add, operands_);
  }

 private:
  std::span<const MatrixOperand> matrices() const { return {operands_.data(), 3}; }
  AttentionTerms terms_for(const Attention& op, const Node& node, int64_t heads_in_run) const;
  AttentionTerms terms_in(const LaunchList& launches) const;

  Attention::Geometry sizes_;
  std::array<MatrixOperand, Attention::kFirstMask + Attention::kMostMasks> operands_;
  CheckedOutput y_;
  MatrixLayout results_;
  AttentionTerms terms_{};
  bool specializes_;
};

}  // namespace plait::gpu
