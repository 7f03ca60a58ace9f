#include "backends/block_rows.h"

#include "base/arithmetic.h"

namespace plait {

BlockRows::BlockRows(const Tensor& weights, bool is_transposed, const PanelFormat& form,
                     int most_rows)
    : weights_(weights),
      is_transposed_(is_transposed),
      inputs_(weights.shape[is_transposed ? 0 : 1]) {
  const size_t inputs = size_t{1} * form.steps * form.step;
  const size_t groups = divide_up(form.steps, form.group_steps);
  rows_.resize(std::min<int64_t>(most_rows, weights.elements() / inputs_));
  for (BlockRow& row : rows_) {
    is_16_bit_float(weights.dtype) ? row.halves.resize(inputs) : row.codes.resize(inputs);
    row.scales.resize(groups);
    row.offsets.resize(groups);
    row.zero_points.resize(groups);
    row.part_scales.resize(form.steps);
    row.part_offsets.resize(form.steps);
  }
}

std::span<const BlockRow> BlockRows::read(int64_t first, int64_t count) {
  const std::span rows = std::span(rows_).first(count);
  if (weights_.blocks && is_transposed_) {
    read_transposed_codes(first, rows);
    return rows;
  }
  for (int64_t i = 0; i < count; ++i) {
    if (weights_.blocks) {
      weights_.blocks->records != nullptr ? read_records(first + i, rows[i])
                                          : read_codes(first + i, rows[i]);
    } else {
      weights_.dtype == DType::i8 ? read_int8(first + i, rows[i])
                                  : read_plain(first + i, rows[i].halves.data());
    }
  }
  return rows;
}

void BlockRows::read_records(int64_t channel, BlockRow& row) const {
  const RecordType& type = *weights_.blocks->records;
  const int64_t count = std::ssize(row.scales);
  type.split(weights_.constant.data() + channel * count * type.bytes, count,
             {row.codes.data(), row.scales.data(), row.offsets.data(), row.part_scales.data(),
              row.part_offsets.data()});
}

void BlockRows::read_codes(int64_t channel, BlockRow& row) const {
  const PackedRow stored(weights_, channel);
  stored.unsigned_codes(std::span(row.codes).first(inputs_));
  for (int64_t group = 0; group < std::ssize(row.scales); ++group)
    read_factors(stored, group, group, row);
}

// Each stored row has one code of every channel.
void BlockRows::read_transposed_codes(int64_t first, std::span<BlockRow> rows) const {
  const BlockEncoding& encoding = *weights_.blocks;
  for (int64_t input = 0; input < inputs_; ++input) {
    const PackedRow stored(weights_, input);
    const bool starts_group = input % encoding.extents[0] == 0;
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      rows[i].codes[input] = stored.code(first + i) + encoding.sign_bit();
      if (starts_group)
        read_factors(stored, (first + i) / encoding.extents[1], input / encoding.extents[0],
                     rows[i]);
    }
  }
}

void BlockRows::read_factors(const PackedRow& stored, int64_t block, int64_t group,
                             BlockRow& row) const {
  row.scales[group] = stored.scale(block);
  if (weights_.blocks->zero_point_type) {
    row.offsets[group] = -stored.zero_point(block) * row.scales[group];
  } else {
    row.zero_points[group] =
        static_cast<int32_t>(stored.zero_point(block)) + weights_.blocks->sign_bit();
  }
}

void BlockRows::read_int8(int64_t channel, BlockRow& row) const {
  read_plain(channel, row.codes.data());
  for (uint8_t& code : std::span(row.codes).first(inputs_)) code ^= 0x80;
  row.scales[0] = weights_.quantization.scale(channel);
  row.zero_points[0] = weights_.quantization.zero_point(channel) + 128;
}

template <class T>
void BlockRows::read_plain(int64_t channel, T* to) const {
  const std::byte* const all = weights_.constant.data();
  if (!is_transposed_)
    return copy_bytes(to, all + channel * inputs_ * sizeof(T), inputs_ * sizeof(T));
  const int64_t channels = weights_.shape[1];
  for (int64_t i = 0; i < inputs_; ++i)
    copy_bytes(to + i, all + (i * channels + channel) * sizeof(T), sizeof(T));
}

}  // namespace plait
