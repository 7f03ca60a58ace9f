// For each operation that has a kernel: whether that kernel takes it, and the step that runs it.
// The back end refuses any operation without a `drive` here.
#pragma once

#include "backends/gpu/job.h"

namespace plait::gpu {

using Refusal = std::optional<std::string>;

// Of the first input and the output, which is the rule for an operation without a `refuse`.
Refusal unless_float32_or_int8(const Node& node);
inline constexpr const char* kNoKernel = "has no kernel for it";

Refusal refuse(const Conv& op, const Node& node);
Refusal refuse(const FullyConnected& op, const Node& node);
Refusal refuse(const TransposeConv& op, const Node& node);
Refusal refuse(const BatchMatMul& op, const Node& node);
std::unique_ptr<Step> drive(const Conv& op, const Job& job);
std::unique_ptr<Step> drive(const FullyConnected& op, const Job& job);
std::unique_ptr<Step> drive(const TransposeConv& op, const Job& job);
std::unique_ptr<Step> drive(const BatchMatMul& op, const Job& job);
// These two are for packed weights.
std::unique_ptr<Step> panel_product(const FullyConnected& op, const Job& job);
std::unique_ptr<Step> panel_rows(const Gather& op, const Failure& failure, const Job& job);
// A depthwise layer, and the pointwise one that alone reads its result, may become one step.
bool can_pair(const Job& first, const Job& second);
Steps drive_pair(const Job& first, const Job& second);

Refusal refuse(const Unary& op, const Node& node);
Refusal refuse(const Binary& op, const Node& node);
Refusal refuse(const Convert& op, const Node& node);
Refusal refuse(const Cast& op, const Node& node);
Refusal refuse(const Compare& op, const Node& node);
std::unique_ptr<Step> drive(const Compare& op, const Job& job);
std::unique_ptr<Step> drive(const Cast& op, const Job& job);
std::unique_ptr<Step> drive(const Unary& op, const Job& job);
std::unique_ptr<Step> drive(const Binary& op, const Job& job);
std::unique_ptr<Step> drive(const Convert& op, const Job& job);

Refusal refuse(const Pool& op, const Node& node);
std::unique_ptr<Step> drive(const Pool& op, const Job& job);
std::unique_ptr<Step> drive(const Resize& op, const Job& job);

// These move any type.
inline Refusal refuse(const Reshape& /*op*/, const Node& /*node*/) { return std::nullopt; }
inline Refusal refuse(const Concat& /*op*/, const Node& /*node*/) { return std::nullopt; }
inline Refusal refuse(const Pad& /*op*/, const Node& /*node*/) { return std::nullopt; }
inline Refusal refuse(const UpdateSlice& /*op*/, const Node& /*node*/) { return std::nullopt; }
std::unique_ptr<Step> drive(const Reshape& op, const Job& job);
std::unique_ptr<Step> drive(const Concat& op, const Job& job);
std::unique_ptr<Step> drive(const Pad& op, const Job& job);
std::unique_ptr<Step> drive(const UpdateSlice& op, const Job& job);

inline Refusal refuse(const Select& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const Gather& op, const Node& node);
std::unique_ptr<Step> drive(const Select& op, const Job& job);
std::unique_ptr<Step> drive(const Gather& op, const Job& job);

std::unique_ptr<Step> strided_copies(const Job& job);
template <Copying Op>
Refusal refuse(const Op& /*op*/, const Node& /*node*/) {
  return std::nullopt;
}
template <Copying Op>
std::unique_ptr<Step> drive(const Op& /*op*/, const Job& job) {
  return strided_copies(job);
}

Refusal refuse(const Reduce& op, const Node& node);
Refusal refuse(const ArgReduce& op, const Node& node);
std::unique_ptr<Step> drive(const Reduce& op, const Job& job);
std::unique_ptr<Step> drive(const ArgReduce& op, const Job& job);
std::unique_ptr<Step> drive(const LayerNorm& op, const Job& job);
std::unique_ptr<Step> drive(const Softmax& op, const Job& job);

Refusal refuse(const Attention& op, const Node& node);
Refusal refuse(const Append& op, const Node& node);
std::unique_ptr<Step> drive(const Append& op, const Job& job);
std::unique_ptr<Step> drive(const Attention& op, const Job& job);
std::unique_ptr<Step> drive(const Rotary& op, const Job& job);

}  // namespace plait::gpu
