// The drivers: each turns one operation into a step that tiles the work, spreads it over the
// threads and calls the micro-kernels.
#pragma once

#include "backends/cpu/job.h"
#include "backends/cpu/packing/blocking.h"

namespace plait::cpu {

using Refusal = std::optional<std::string>;

Refusal refuse(const Conv& conv, const Node& node);
Refusal refuse(const FullyConnected& op, const Node& node);
Refusal refuse(const TransposeConv& conv, const Node& node);
Refusal refuse(const Conv3D& conv, const Node& node);
Refusal refuse_shapes(const Conv3D& op, const Node& node);
Refusal refuse(const BatchMatMul& op, const Node& node);
Refusal refuse(const Pool& pool, const Node& node);
Refusal refuse(const Resize& op, const Node& node);
inline Refusal refuse(const ResizeNearest& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const Interpolate& op, const Node& node);
Refusal refuse_shapes(const Interpolate& op, const Node& node);
Refusal refuse(const GridSample& op, const Node& node);
Refusal refuse_shapes(const GridSample& op, const Node& node);

std::unique_ptr<Step> drive(const Conv& op, const Job& job);
std::unique_ptr<Step> drive(const FullyConnected& op, const Job& job);
std::unique_ptr<Step> drive(const TransposeConv& op, const Job& job);
std::unique_ptr<Step> drive(const Conv3D& op, const Job& job);
std::unique_ptr<Step> drive(const BatchMatMul& op, const Job& job);
std::unique_ptr<Step> dense_product(const Blocking& blocking, const Job& job);
std::unique_ptr<Step> blocked_product(const Blocking& blocking, const Job& job);

// What a job can be in a Chain.
enum class Link : uint8_t { none, depthwise, dense };
Link link_of(const Job& job);

std::unique_ptr<Step> drive(const Rnn& rnn, const Job& job);
std::unique_ptr<Step> drive(const Gru& gru, const Job& job);
std::unique_ptr<Step> drive(const Lstm& lstm, const Job& job);
std::unique_ptr<Step> drive(const Svdf& svdf, const Job& job);
std::unique_ptr<Step> drive(const Detect& detect, const Job& job);
std::unique_ptr<Step> drive(const SuppressBoxes& op, const Job& job);
std::unique_ptr<Step> drive(const SuppressByClass& op, const Job& job);
std::unique_ptr<Step> drive(const TopK& op, const Job& job);

std::unique_ptr<Step> drive(const Pool& pool, const Job& job);
std::unique_ptr<Step> drive(const Reduce& reduce, const Job& job);
std::unique_ptr<Step> drive(const Resize& resize, const Job& job);
std::unique_ptr<Step> drive(const ResizeNearest& resize, const Job& job);
std::unique_ptr<Step> drive(const Interpolate& op, const Job& job);
std::unique_ptr<Step> filtered_resize(const Interpolate& op, const Job& job);
std::unique_ptr<Step> drive(const GridSample& op, const Job& job);

Refusal refuse(const Unary& op, const Node& node);
Refusal refuse(const Binary& op, const Node& node);
Refusal refuse(const Convert& op, const Node& node);
inline Refusal refuse(const DynamicQuantize& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse(const Cast& op, const Node& node);
Refusal refuse(const Compare& op, const Node& node);
Refusal refuse(const Select& op, const Node& node);
Refusal refuse(const Reduce& op, const Node& node);
Refusal refuse(const Softmax& op, const Node& node);
Refusal refuse(const Normalize& op, const Node& node);
Refusal refuse(const LayerNorm& op, const Node& node);
Refusal refuse_shapes(const LayerNorm& op, const Node& node);
Refusal refuse(const RealFft& op, const Node& node);

std::unique_ptr<Step> drive(const Unary& unary, const Job& job);
std::unique_ptr<Step> drive(const Binary& binary, const Job& job);
std::unique_ptr<Step> drive(const Convert& convert, const Job& job);
std::unique_ptr<Step> drive(const DynamicQuantize& op, const Job& job);
std::unique_ptr<Step> drive(const Cast& cast, const Job& job);
std::unique_ptr<Step> drive(const Compare& compare, const Job& job);
std::unique_ptr<Step> drive(const Select& select, const Job& job);
std::unique_ptr<Step> drive(const ComplexPart& part, const Job& job);
std::unique_ptr<Step> drive(const RealFft& fft, const Job& job);
std::unique_ptr<Step> drive(const Normalize& normalize, const Job& job);
std::unique_ptr<Step> drive(const LayerNorm& norm, const Job& job);

std::unique_ptr<Step> drive(const Reshape& reshape, const Job& job);
std::unique_ptr<Step> drive(const Concat& concat, const Job& job);
std::unique_ptr<Step> drive(const Pad& pad, const Job& job);
std::unique_ptr<Step> drive(const UpdateSlice& update, const Job& job);
std::unique_ptr<Step> drive(const Gather& gather, const Job& job);
std::unique_ptr<Step> drive(const GatherElements& gather, const Job& job);
Refusal refuse(const ScatterInto& op, const Node& node);
std::unique_ptr<Step> drive(const ScatterInto& op, const Job& job);
std::unique_ptr<Step> drive(const OneHot& one_hot, const Job& job);

std::unique_ptr<Step> strided_copies(const Job& job);
template <Copying Op>
std::unique_ptr<Step> drive(const Op& /*op*/, const Job& job) {
  return strided_copies(job);
}

inline Refusal refuse(const Attention& /*op*/, const Node& /*node*/) { return std::nullopt; }
inline Refusal refuse(const Rotary& /*op*/, const Node& /*node*/) { return std::nullopt; }
Refusal refuse_shapes(const Attention& op, const Node& node);
inline Refusal refuse(const Append& /*op*/, const Node& /*node*/) { return std::nullopt; }
std::unique_ptr<Step> drive(const Rotary& op, const Job& job);
std::unique_ptr<Step> drive(const Append& op, const Job& job);

inline Refusal refuse(const FilterGradient& /*op*/, const Node& /*node*/) { return std::nullopt; }
inline Refusal refuse(const MaxPoolGradient& /*op*/, const Node& /*node*/) { return std::nullopt; }
inline Refusal refuse(const ClampGradient& /*op*/, const Node& /*node*/) { return std::nullopt; }
std::unique_ptr<Step> drive(const FilterGradient& op, const Job& job);
std::unique_ptr<Step> drive(const MaxPoolGradient& op, const Job& job);
std::unique_ptr<Step> drive(const ClampGradient& op, const Job& job);

std::unique_ptr<Step> drive(const Softmax& softmax, const Job& job);
std::unique_ptr<Step> drive(const ArgReduce& arg, const Job& job);

}  // namespace plait::cpu
