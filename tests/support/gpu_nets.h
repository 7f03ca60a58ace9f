// Seeded nets that reach what only the GPU layer has: 16-bit tensors, tiles for matrix units, and
// attention that reads through views.
#pragma once

#include "runtime/compile.h"
#include "support/net.h"

namespace plait::test {

// One product, of several tiles and rounds, on float32 or int8. Its float factors have so few bits
// that every precision multiplies them exactly.
Net exact_product(DType dtype, uint64_t seed);

// Every kind of operation that takes 16-bit tensors, in the branches of a small image network.
Net branching_network(uint64_t seed);
// An attention between two products, with its heads split and joined in one of the usual ways.
Net transformer_layer(uint64_t seed);
// An attention whose operands are written on the device, with any of its features.
Net inner_attention(uint64_t seed);
// An attention amid random reshapes, transposes and slices.
Net viewed_attention(uint64_t seed);

// One for each kernel that none of those reaches, in float32 and where it has that in int8.
std::vector<Net> other_kernels();

// The largest relative error among a Program's outputs, in the L2 norm.
double relative_error(const std::shared_ptr<const Program>& program, const Net& net);
// The names of its steps' kernels, a line each.
std::string kernels_of(const Program& program);

}  // namespace plait::test
