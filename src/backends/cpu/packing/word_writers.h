// The inner loops of packing: from stored weights to the words of a panel, and their sums.
//
// Integers lose their channel's offset, and are scaled if they become floats. Places that no weight
// fills hold zero.
#pragma once

#include <algorithm>

#include "backends/cpu/packing/word_squares.h"

namespace plait::cpu {

template <class Stored>
Stored stored_as(int32_t value) {
  return static_cast<Stored>(static_cast<float>(value));
}

// For weights that lie channel by channel: up to four channels, which it transposes.
template <class Stored, class Packed>
class ChannelSquares {
 public:
  // Of each row of the panel, which is `width` words long, it writes `lanes`.
  ChannelSquares(int64_t channels, int64_t lanes, int64_t width)
      : channels_(channels), lanes_(lanes), width_(width) {}

  int64_t channels() const { return channels_; }
  uint32_t sum(int64_t channel) const { return sums_[channel]; }

  void set_encoding(int64_t channel, int32_t offset, float scale) {
    offsets_[channel] = offset;
    scales_[channel] = scale;
    exists_[channel] = -1;
  }

  // `values_of(channel)` points to `count` weights.
  template <class ValuesOf>
  void write(const ValuesOf& values_of, int64_t count, int32_t* to) {
    std::array<const Stored*, kSquareSide> from{};
    for (int64_t i = 0; i < kSquareSide; ++i) from[i] = i < channels_ ? values_of(i) : from[0];
    ChannelSquares self = *this;  // which no store can alias
    int64_t done = 0;
    for (; done + kStep <= count; done += kStep, to += kSquareSide * width_) {
      self.write_square([&](int64_t i) { return from[i] + done; }, kSquareSide, to);
    }
    if (done < count) {
      std::array<std::array<Stored, kStep>, kSquareSide> rest;
      for (int64_t i = 0; i < kSquareSide; ++i) {
        rest[i].fill(stored_as<Stored>(offsets_[i]));
        std::copy_n(from[i] + done, count - done, rest[i].begin());
      }
      const int64_t words = (count - done + kDepth - 1) / kDepth;
      self.write_square([&](int64_t i) { return rest[i].data(); }, words, to);
    }
    sums_ = self.sums_;
  }

 private:
  static constexpr int64_t kDepth = sizeof(int32_t) / sizeof(Packed);
  static constexpr int64_t kStep = kSquareSide * kDepth;

  template <class At>
  void write_square(const At& at, int64_t words, int32_t* to) {
    const auto row = [&](int64_t i) { return words_of<Packed>(at(i), offsets_[i], scales_[i]); };
    const Square square = transposed({row(0), row(1), row(2), row(3)});
#pragma GCC unroll 4
    for (int64_t i = 0; i < kSquareSide; ++i) {
      if (i == words) break;
      const Words kept = square[i] & exists_;
      sums_ += word_sums<Packed>(kept);
      if (lanes_ == kSquareSide) [[likely]] {
        std::memcpy(to + i * width_, &kept, sizeof kept);
      } else {
        for (int64_t lane = 0; lane < lanes_; ++lane) to[i * width_ + lane] = kept[lane];
      }
    }
  }

  int64_t channels_;
  int64_t lanes_;
  int64_t width_;
  std::array<int32_t, kSquareSide> offsets_{};
  std::array<float, kSquareSide> scales_{};
  Words exists_{};
  Vector<uint32_t, kSquareSide> sums_{};
};

// For weights that lie input by input: a panel's part of a few rows, which it interleaves.
template <class Stored, class Packed>
class RowWords {
 public:
  RowWords(int64_t channels, int64_t width) : channels_(channels), width_(width) {}

  uint32_t sum(int64_t channel) const { return std::is_integral_v<Packed> ? sums_[channel] : 0; }

  // Integers need it for every channel.
  void set_encoding(int64_t channel, int32_t offset, float scale) {
    offsets_[channel] = static_cast<int16_t>(offset);
    scales_[channel] = scale;
    neutral_[channel] = stored_as<Stored>(offset);
    sums_[channel] = 0;
  }

  // One row of the panel, out of the first of so many rows that are `pitch` apart.
  void write(const Stored* from, int64_t pitch, int64_t rows, Packed* to) {
    const auto row = [&](int64_t i) { return i < rows ? from + i * pitch : neutral_.data(); };
    interleave(row(0), row(std::min<int64_t>(1, kDepth - 1)), row(std::min<int64_t>(2, kDepth - 1)),
               row(kDepth - 1), to);
    if (channels_ < width_) std::fill(to + channels_ * kDepth, to + width_ * kDepth, Packed{});
  }

 private:
  static constexpr int64_t kDepth = sizeof(int32_t) / sizeof(Packed);
  static constexpr size_t kWidestPanel = 64;

  Packed packed(Stored weight, int64_t channel) const {
    if constexpr (!std::is_integral_v<Stored>) {
      return weight;
    } else if constexpr (kDepth == 1) {
      return static_cast<float>(weight - offsets_[channel]) * scales_[channel];
    } else {
      return static_cast<Packed>(weight - offsets_[channel]);
    }
  }

  // Written for the compiler to vectorize.
  void interleave(const Stored* a, const Stored* b, const Stored* c, const Stored* d,
                  Packed* __restrict to) {
    const int64_t channels = channels_;
    for (int64_t i = 0; i < channels; ++i) {
      const std::array word{packed(a[i], i), packed(b[i], i), packed(c[i], i), packed(d[i], i)};
      int16_t sum = 0;
      for (int64_t place = 0; place < kDepth; ++place) {
        to[i * kDepth + place] = word[place];
        if constexpr (kDepth > 1) sum = static_cast<int16_t>(sum + word[place]);
      }
      if constexpr (kDepth > 1) sums_[i] += sum;
    }
  }

  int64_t channels_;
  int64_t width_;
  std::array<int16_t, kWidestPanel> offsets_;
  std::array<float, kWidestPanel> scales_;
  std::array<Stored, kWidestPanel> neutral_;  // what packs to zero
  std::array<uint32_t, kWidestPanel> sums_;
};

}  // namespace plait::cpu
