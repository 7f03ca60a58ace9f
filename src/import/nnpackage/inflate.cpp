#include "import/nnpackage/inflate.h"

#include <algorithm>
#include <array>
#include <vector>

#include "graph/node.h"

namespace plait::nnpackage {
namespace {

void expect_sound_stream(bool sound) { expect(sound, "its compressed data is corrupt"); }

// Bits come lowest first. Those past the end can be peeked at, as zeros, but not taken.
class BitReader {
 public:
  explicit BitReader(std::span<const std::byte> stream) : stream_(stream) {}

  // At most 16.
  uint32_t peek(int count) const {
    uint32_t word = 0;
    const size_t first = position_ / 8;
    if (first + sizeof word <= stream_.size()) {
      copy_bytes(&word, stream_.data() + first, sizeof word);
    } else {
      copy_bytes(&word, stream_.data() + first, stream_.size() - first);
    }
    return word >> position_ % 8 & ((1U << count) - 1);
  }

  void skip(size_t count) {
    position_ += count;
    expect_sound_stream(position_ <= 8 * stream_.size());
  }

  uint32_t take(int count) {
    const uint32_t bits = peek(count);
    skip(count);
    return bits;
  }

  void skip_to_byte() { skip(-position_ % 8); }

  const std::byte* take_bytes(size_t count) {
    const std::byte* bytes = stream_.data() + position_ / 8;
    skip(8 * count);
    return bytes;
  }

 private:
  std::span<const std::byte> stream_;
  size_t position_ = 0;
};

// A canonical Huffman code, as a table with an entry for each value of its longest word's bits.
class PrefixCode {
 public:
  // The length of each symbol's word, or 0 if it has none.
  explicit PrefixCode(std::span<const uint8_t> lengths)
      : longest_(std::ranges::max(lengths)), table_(size_t{1} << longest_) {
    uint32_t word = 0;
    for (int length = 1; length <= longest_; ++length, word *= 2) {
      for (size_t symbol = 0; symbol < lengths.size(); ++symbol) {
        if (lengths[symbol] == length) enter(word++, length, symbol);
      }
    }
  }

  uint32_t decode(BitReader& bits) const {
    const Entry entry = table_[bits.peek(longest_)];
    expect_sound_stream(entry.length > 0);
    bits.skip(entry.length);
    return entry.symbol;
  }

 private:
  struct Entry {
    uint16_t symbol;
    uint16_t length;
  };

  void enter(uint32_t word, int length, size_t symbol) {
    expect_sound_stream(word >> length == 0);
    size_t reversed = 0;  // words alone are stored highest bit first
    for (int bit = 0; bit < length; ++bit) reversed = reversed << 1 | (word >> bit & 1);
    for (size_t i = reversed; i < table_.size(); i += size_t{1} << length) {
      table_[i] = {static_cast<uint16_t>(symbol), static_cast<uint16_t>(length)};
    }
  }

  int longest_;
  std::vector<Entry> table_;
};

struct BlockCodes {
  PrefixCode literals;  // bytes, the end of the block, and the lengths of matches
  PrefixCode distances;
};

BlockCodes fixed_codes() {
  std::vector<uint8_t> literals(288, 8);
  std::fill(&literals[144], &literals[256], 9);
  std::fill(&literals[256], &literals[280], 7);
  return {PrefixCode(literals), PrefixCode(std::vector<uint8_t>(32, 5))};
}

// The lengths of the words are themselves coded, with runs.
BlockCodes read_codes(BitReader& bits) {
  constexpr std::array kOrder{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  const size_t literals = 257 + bits.take(5);
  const size_t total = literals + 1 + bits.take(5);
  std::array<uint8_t, kOrder.size()> run_lengths{};
  for (const int symbol : std::span(kOrder).first(4 + bits.take(4))) {
    run_lengths[symbol] = bits.take(3);
  }
  const PrefixCode runs(run_lengths);

  std::vector<uint8_t> lengths;
  while (lengths.size() < total) {
    const uint32_t symbol = runs.decode(bits);
    if (symbol < 16) {
      lengths.push_back(symbol);
    } else if (symbol == 16) {
      expect_sound_stream(!lengths.empty());
      lengths.resize(lengths.size() + 3 + bits.take(2), uint8_t{lengths.back()});
    } else {
      lengths.resize(lengths.size() + (symbol == 17 ? 3 + bits.take(3) : 11 + bits.take(7)));
    }
  }
  expect_sound_stream(lengths.size() == total);
  const std::span all(lengths);
  return {PrefixCode(all.first(literals)), PrefixCode(all.subspan(literals))};
}

class Inflater {
 public:
  Inflater(std::span<const std::byte> stream, std::span<std::byte> output)
      : bits_(stream), output_(output) {}

  void run() {
    const BlockCodes fixed = fixed_codes();
    for (bool is_last = false; !is_last;) {
      is_last = bits_.take(1) != 0;
      switch (bits_.take(2)) {
        case 0: copy_block(); break;
        case 1: decode_block(fixed); break;
        case 2: decode_block(read_codes(bits_)); break;
        default: expect_sound_stream(false);
      }
    }
    expect(written_ == output_.size(), "it unpacks to {} bytes; expected {}", written_,
           output_.size());
  }

 private:
  std::byte* append(size_t count) {
    expect(count <= output_.size() - written_, "it unpacks to more than its stated {} bytes",
           output_.size());
    return output_.data() + std::exchange(written_, written_ + count);
  }

  void copy_block() {
    bits_.skip_to_byte();
    const uint32_t size = bits_.take(16);
    expect_sound_stream((size ^ bits_.take(16)) == 0xffff);
    const std::byte* bytes = bits_.take_bytes(size);
    copy_bytes(append(size), bytes, size);
  }

  void decode_block(const BlockCodes& codes) {
    constexpr uint32_t kEnd = 256;
    for (;;) {
      const uint32_t symbol = codes.literals.decode(bits_);
      if (symbol == kEnd) return;
      if (symbol < kEnd) {
        *append(1) = static_cast<std::byte>(symbol);
      } else {
        copy_match(symbol - kEnd - 1, codes.distances);
      }
    }
  }

  // The source may overlap the target, and then repeats.
  void copy_match(uint32_t length_code, const PrefixCode& distances) {
    const size_t length = length_code == 28 ? 258 : 3 + take_ranged(length_code, 4);
    const uint32_t distance_code = distances.decode(bits_);
    const size_t distance = 1 + take_ranged(distance_code, 2);
    expect_sound_stream(length_code <= 28 && distance_code <= 29 && distance <= written_);
    std::byte* target = append(length);
    const std::byte* source = target - distance;
    for (size_t i = 0; i < length; ++i) target[i] = source[i];
  }

  // A code stands for a range, whose width doubles with each `group` of codes after the first two.
  uint32_t take_ranged(uint32_t code, uint32_t group) {
    if (code < 2 * group) return code;
    const auto extra_bits = static_cast<int>(code / group - 1);
    return ((group + code % group) << extra_bits) + bits_.take(extra_bits);
  }

  BitReader bits_;
  std::span<std::byte> output_;
  size_t written_ = 0;
};

constexpr std::array<uint32_t, 256> kCrcOfByte = [] {
  constexpr uint32_t kPolynomial = 0xedb88320;
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * kPolynomial;
    table[byte] = crc;
  }
  return table;
}();

}  // namespace

AlignedBytes inflate(std::span<const std::byte> stream, size_t size) {
  AlignedBytes output(size);
  Inflater(stream, {output.data(), size}).run();
  return output;
}

uint32_t crc32(std::span<const std::byte> bytes) {
  uint32_t crc = UINT32_MAX;
  for (const std::byte byte : bytes) {
    crc = crc >> 8 ^ kCrcOfByte[(crc ^ static_cast<uint32_t>(byte)) & 0xff];
  }
  return ~crc;
}

}  // namespace plait::nnpackage
