// Operations that treat their input as keys.
#pragma once

#include "graph/node.h"

namespace plait {

// Inputs: the int32 keys to look for; those of the table, which must ascend; a row for each of the
// latter. Outputs: the rows, with bytes of zero for a miss; and uint8 that is 1 for a hit, or 0.
struct LookUp {
  static constexpr const char* kName = "LOOK_UP";
  enum Input : uint8_t { kWanted, kKeys, kRows };

  static void validate(const Node& node) {
    node.expect_operands(3, 0, 2);
    expect(node.input(kWanted).dtype == DType::i32 && node.input(kKeys).dtype == DType::i32,
           "the keys must be int32");
    expect_supported(!node.output().quantization.per_channel(), "is quantized per channel");
    expect_same_encoding(node.input(kRows), node.output());
    expect(node.output(1).dtype == DType::u8, "the hits are {}; expected uint8",
           node.output(1).dtype);
  }

  static Shape infer(const Node& node, size_t output) {
    node.expect_rank(kWanted, 1);
    node.expect_rank(kKeys, 1);
    Shape shape = node.input(kRows).shape;
    expect(!shape.empty() && shape[0] == node.input(kKeys).elements(),
           "the rows are {}, but there are {} keys", shape, node.input(kKeys).elements());
    shape[0] = node.input(kWanted).elements();
    return output == 0 ? shape : Shape{shape[0]};
  }
};

// Locality-sensitive hashing. Inputs: float32 seeds [functions, bits]; items of any type, along the
// first axis; optionally a float32 weight for each item. A seed's bit is set if the weighted sum of
// the items' hashes is positive. A hash is FarmHash's Fingerprint64 of the bytes of the seed and
// then the item, taken as signed. The output is an int32 vector.
struct HashProjection {
  static constexpr const char* kName = "HASH_PROJECTION";
  enum Input : uint8_t { kSeeds, kItems, kWeights };
  enum class Kind : uint8_t {
    bits,     // each on its own
    words,    // one for each function, with its first bit highest
    buckets,  // the same, with function i counting on from i * 2^bits
  };

  Kind kind = Kind::bits;

  static void validate(const Node& node) {
    node.expect_operands(2, 1);
    expect_numeric(node.input(kSeeds), kFloat32);
    if (node.has_input(kWeights)) expect_numeric(node.input(kWeights), kFloat32);
    expect(node.output().dtype == DType::i32, "gives {}; expected int32", node.output().dtype);
  }

  Shape infer(const Node& node) const {
    const Shape& seeds = node.input(kSeeds).shape;
    expect(seeds.size() == 2 && seeds[1] <= 32,
           "the seeds are {}; expected [functions, at most 32 bits]", seeds);
    expect(node.input(kItems).rank() > 0, "the items are a scalar");
    if (node.has_input(kWeights)) node.expect_elements(kWeights, node.input(kItems).shape[0]);
    return {kind == Kind::bits ? product(seeds) : seeds[0]};
  }
};

using HashingOps = OpList<LookUp, HashProjection>;

}  // namespace plait
