// Takes the weights of each channel apart, from any encoding, on their way into a panel.
#pragma once

#include <span>
#include <vector>

#include "backends/panel_format.h"
#include "graph/packed.h"

namespace plait {

// The terms of the formula in panel_format.h. Those that a format lacks hold anything.
struct BlockRow {
  std::vector<uint8_t> codes;  // these two are padded with zeros to whole steps
  std::vector<uint16_t> halves;
  std::vector<float> scales;  // these three have one for each group
  std::vector<float> offsets;
  std::vector<uint8_t> zero_points;
  std::vector<int8_t> part_scales;  // these two have one for each step
  std::vector<uint8_t> part_offsets;
};

class BlockRows {
 public:
  BlockRows(const Tensor& weights, bool is_transposed, const PanelFormat& form, int most_rows);

  // Of the channels from `first` on. Valid until the next call.
  std::span<const BlockRow> read(int64_t first, int64_t count);

 private:
  void read_records(int64_t channel, BlockRow& row) const;
  void read_codes(int64_t channel, BlockRow& row) const;
  void read_transposed_codes(int64_t first, std::span<BlockRow> rows) const;
  void read_factors(const PackedRow& stored, int64_t block, int64_t group, BlockRow& row) const;
  void read_int8(int64_t channel, BlockRow& row) const;
  template <class T>
  void read_plain(int64_t channel, T* to) const;

  const Tensor& weights_;
  bool is_transposed_;
  int64_t inputs_;
  std::vector<BlockRow> rows_;
};

}  // namespace plait
