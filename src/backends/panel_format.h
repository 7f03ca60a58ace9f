// How back ends keep the weights of a product at the size that they have in the file.
//
// Files arrange their blocks in a dozen ways. All become this one, so that one family of kernels
// serves them. A panel holds as many channels as a vector has lanes, and each of its items is a
// vector, with a value for each channel. So no sum ever crosses lanes, and a panel is read from
// start to end:
//
//   for each group, which shares a scale:  scales, [offsets], [zero points]
//     for each step of 16 or 32 inputs:    [part scales, [part offsets]], codes
//
//   real = (level - zero point) * (scale * part scale) + offset * part offset
//
// A word is the codes of four inputs that follow each other, a byte each. Codes of fewer bits lie
// in a plane, or two if there are 5 or 6 bits. With n vectors in a plane, word i is in vector i %
// n, at field i / n of each byte. A shift and a mask therefore give a word. 16-bit floats have no
// scales, and are a vector for each input.
//
// The micro-kernels include this header, so it holds plain data only.
#pragma once

#include <cstdint>

namespace plait {

enum class Codes : uint8_t { two, four, five, six, eight, levels, float16, bfloat16 };
// For each of those: the bits of a code, and half the range of its levels.
inline constexpr int kCodeBits[] = {2, 4, 5, 6, 8, 4, 16, 16};
inline constexpr int kCodeCentres[] = {2, 8, 16, 32, 128, 128, 1 << 15, 1 << 15};

struct PanelFormat {
  Codes codes;
  bool has_wide_scales;  // those and the offsets are float32, and otherwise float16
  bool has_offsets;
  bool has_zero_points;  // a byte each
  bool has_parts;        // a signed byte for the scale, and an unsigned one for the offset
  bool is_centred;       // every level is less half of its range, and there is no offset
  int32_t zero_point;    // where they are not listed
  int32_t step;          // its inputs
  int32_t steps;         // in a panel. The last may be padded.
  int32_t group_steps;
  const uint8_t* levels;  // for `Codes::levels`, which have 4 bits and stand for 16 bytes

  // For one channel.
  int32_t group_bytes;  // before the group's first step
  int32_t part_bytes;   // before a step's codes
  int64_t bytes;
};

}  // namespace plait
