// One fully connected layer whose weights stay packed, with what is fused after it.
#pragma once

#include "backends/block_panels.h"
#include "backends/cpu/drivers/element_run.h"

namespace plait::cpu {

bool keeps_weights_packed(const Graph& graph, const Operation& operation);
BlockPanels panels_for(const Graph& graph, const Operation& product, const InstructionSet& set);

// A Gather from a table that such a layer has as its weights, which reads their panels so that the
// table is in memory once. Null for any other.
std::unique_ptr<Step> tied_gather(const Gather& gather, const Job& job);

class BlockProduct {
 public:
  // Some rows of the result, and some of their channels from a multiple of the lanes on.
  struct Tile {
    int64_t row;
    int64_t rows;
    int64_t channel;
    int64_t channels;
  };

  // All rows of the input. It is multiplied in the first form that it has.
  struct Input {
    const std::byte* rounded;
    const float* floats;
    int64_t stride;  // of the floats. If there are few rows, each is padded to whole steps.
    bool has_few_rows;
  };

  explicit BlockProduct(const Job& job);

  const BlockPanels& panels() const { return panels_; }
  const CodeKernels& kernels() const { return kernels_; }
  bool may_round() const { return may_round_; }
  size_t rounded_row_bytes() const;
  size_t scratch_bytes(bool has_few_rows) const;

  // Writes to the group's result.
  void write(const Frame& frame, const Input& input, const Tile& tile, std::byte* scratch) const;
  // Writes to a dense array instead. For a group with neither a residual nor a PReLU.
  void write_to(float* values, const Frame& frame, const Input& input, const Tile& tile,
                std::byte* scratch) const;

 private:
  // `args` has the epilogue, and the channel at which that has the tile.
  void multiply(const Input& input, const Tile& tile, BlockArgs args) const;
  void multiply_decoded(const Input& input, const Tile& tile, const BlockArgs& args) const;
  size_t decoded_panel_bytes() const;

  BlockPanels panels_;
  std::shared_ptr<const SharedBytes> packed_;
  const BlockKernels& table_;
  CodeKernels kernels_;
  const ProductKernels& floats_;
  bool may_round_;
  TensorId bias_;
  TensorId residual_;
  TensorId output_;
  Epilogue epilogue_{};
  StepTable<float> slopes_;
  ElementRun tail_;
};

}  // namespace plait::cpu
