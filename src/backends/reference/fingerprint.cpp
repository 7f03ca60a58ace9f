#include "backends/reference/fingerprint.h"

#include <bit>
#include <cstring>

namespace plait::reference {
namespace {

using std::rotr;

constexpr uint64_t kPrimes[] = {0xc3a5c85c97cb3127, 0xb492b66fbe98f273, 0x9ae16a3b2f90404f};
constexpr size_t kHashBlock = 64;

template <class Word = uint64_t>
uint64_t word_at(const std::byte* bytes, ptrdiff_t index = 0) {
  Word word;
  std::memcpy(&word, bytes + index * static_cast<ptrdiff_t>(sizeof word), sizeof word);
  return word;
}

uint64_t fold_down(uint64_t word) { return word ^ (word >> 47); }

struct WordPair {
  uint64_t low = 0;
  uint64_t high = 0;

  uint64_t merged(uint64_t factor) const {
    return fold_down((high ^ fold_down((low ^ high) * factor)) * factor) * factor;
  }
};

// Four words into two, for keys of 17 to 64 bytes.
WordPair stir_words(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t salt) {
  return {rotr(a + b, 43) + rotr(c, 30) + d, a + rotr(b + salt, 18) + c};
}

uint64_t short_fingerprint(const std::byte* begin, size_t size) {
  const std::byte* end = begin + size;
  const uint64_t factor = kPrimes[2] + 2 * size;
  if (size < 8) {
    return WordPair{size + (word_at<uint32_t>(begin) << 3), word_at<uint32_t>(end, -1)}.merged(
        factor);
  }
  const uint64_t last = word_at(end, -1);
  if (size <= 16) {
    const uint64_t first = word_at(begin) + kPrimes[2];
    return WordPair{rotr(last, 37) * factor + first, (rotr(first, 25) + last) * factor}.merged(
        factor);
  }
  const uint64_t first = word_at(begin) * kPrimes[size <= 32 ? 1 : 2];
  const WordPair outer = stir_words(first, word_at(begin, 1), last * factor,
                                    word_at(end, -2) * kPrimes[2], kPrimes[2]);
  if (size <= 32) return outer.merged(factor);
  return stir_words(word_at(begin, 2) * factor, word_at(begin, 3),
                    (outer.low + word_at(end, -4)) * factor,
                    (outer.merged(factor) + word_at(end, -3)) * factor, first)
      .merged(factor);
}

// Absorbs a longer key block by block. The last block overlaps the one before.
class BlockHash {
 public:
  static uint64_t of(const std::byte* begin, size_t size) {
    BlockHash hash(word_at(begin));
    for (size_t at = 0; at + kHashBlock < size; at += kHashBlock) {
      hash.absorb(begin + at, kPrimes[1], 1);
    }
    return hash.finish(begin + size - kHashBlock, (size - 1) % kHashBlock);
  }

 private:
  static constexpr uint64_t kSeed = 81;

  explicit BlockHash(uint64_t first) : x_(kSeed * kPrimes[2] + first) {}

  static WordPair half_block(const std::byte* bytes, WordPair seed) {
    const uint64_t start = seed.low + word_at(bytes);
    const uint64_t sum = start + word_at(bytes, 1) + word_at(bytes, 2);
    const uint64_t last = word_at(bytes, 3);
    return {sum + last, rotr(seed.high + start + last, 21) + rotr(sum, 44) + start};
  }

  void absorb(const std::byte* block, uint64_t factor, uint64_t weight) {
    const uint64_t x =
        (rotr(x_ + y_ + front_.low + word_at(block, 1), 37) * factor) ^ (back_.high * weight);
    y_ = rotr(y_ + front_.high + word_at(block, 6), 42) * factor + front_.low * weight +
         word_at(block, 5);
    x_ = rotr(z_ + back_.low, 33) * factor;
    z_ = x;
    front_ = half_block(block, {front_.high * factor, z_ + back_.low});
    back_ = half_block(block + kHashBlock / 2, {x_ + back_.high, y_ + word_at(block, 2)});
  }

  uint64_t finish(const std::byte* block, uint64_t remainder) {
    const uint64_t factor = kPrimes[1] + 2 * (z_ & 0xff);
    back_.low += remainder;
    front_.low += back_.low;
    back_.low += front_.low;
    absorb(block, factor, 9);
    const uint64_t lows = WordPair{front_.low, back_.low}.merged(factor);
    const uint64_t highs = WordPair{front_.high, back_.high}.merged(factor);
    return WordPair{lows + fold_down(y_) * kPrimes[0] + z_, highs + x_}.merged(factor);
  }

  uint64_t x_;
  uint64_t y_ = kSeed * kPrimes[1] + 113;
  uint64_t z_ = fold_down(y_ * kPrimes[2] + 113) * kPrimes[2];
  WordPair front_;
  WordPair back_;
};

}  // namespace

uint64_t fingerprint(std::span<const std::byte> key) {
  return key.size() <= kHashBlock ? short_fingerprint(key.data(), key.size())
                                  : BlockHash::of(key.data(), key.size());
}

}  // namespace plait::reference
