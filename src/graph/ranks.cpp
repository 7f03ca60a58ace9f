#include "graph/ranks.h"

#include <bit>

namespace plait {
namespace {

template <class Op, class... Ops>
concept AnyOf = (std::is_same_v<Op, Ops> || ...);

// A rank or a length. Whatever is added to an unknown one leaves it negative.
constexpr int64_t kUnknownCount = -(int64_t{1} << 40);

class RankRules {
 public:
  RankRules(const Node& node, const IdVector<TensorId, Knowledge>& knowledge, size_t output)
      : node_(node), knowledge_(knowledge), output_(output) {}

  template <class Op>
  int64_t operator()(const Op& /*op*/) const {
    if constexpr (requires { Op::kRankChange; }) return rank(0) + Op::kRankChange;
    if constexpr (AnyOf<Op, Binary, Compare, Select, BatchMatMul>) return broadcast_rank();
    if constexpr (AnyOf<Op, Gru, Lstm, Rnn>) return rank(output_);
    if constexpr (AnyOf<Op, ShapeOf, Arange>) return 1;
    if constexpr (AnyOf<Op, Conv, TransposeConv, Pool, Resize, ResizeNearest, SpaceToDepth>)
      return 4;
    if constexpr (AnyOf<Op, Conv3D, Pool3D>) return 5;
    return kUnknownCount;
  }

  int64_t operator()(const DynamicQuantize& /*op*/) const { return output_ == 0 ? rank(0) : 0; }
  int64_t operator()(const NonZero& /*op*/) const { return 2; }
  int64_t operator()(const SuppressByClass& /*op*/) const { return output_ == 0 ? 2 : 1; }
  int64_t operator()(const Transpose& /*op*/) const { return std::max(rank(0), length(1)); }
  int64_t operator()(const FullyConnected& op) const { return op.keep_dims ? rank(0) : 2; }
  int64_t operator()(const Reduce& op) const { return op.keep_dims ? rank(0) : rank_less_list(); }

  int64_t operator()(const Attention& /*op*/) const {
    int64_t most = 0;
    for (size_t i = 0; i < node_.input_count(); ++i) {
      const bool has_matrices = i != Attention::kKeyCounts && i != Attention::kPositions;
      if (node_.has_input(i)) most = larger(most, rank(i) + (has_matrices ? 0 : 2));
    }
    return most;
  }

  int64_t operator()(const Concat& /*op*/) const {
    int64_t any = kUnknownCount;
    for (size_t i = 0; i < node_.input_count(); ++i) any = std::max(any, rank(i));
    return any;
  }

  int64_t operator()(const BroadcastTo& op) const {
    return op.mutual ? larger(rank(0), length(1)) : length(1);
  }

  int64_t operator()(const Gather& op) const {
    if (op.by_tuples && (!is_exact(1) || rank(1) == 0)) return kUnknownCount;
    const int64_t indexed = op.by_tuples ? 1 + node_.input(1).shape.back() : 1;
    return rank(0) + rank(1) - indexed - op.batch_axes;
  }

  int64_t operator()(const Reshape& op) const {
    switch (op.kind) {
      case Reshape::Kind::to_shape:
      case Reshape::Kind::to_shape_keeping: return length(1);
      case Reshape::Kind::squeeze: return length(1) > 0 ? rank_less_list() : kUnknownCount;
      case Reshape::Kind::expand:
      case Reshape::Kind::unsqueeze: return rank(0) + length(1);
      case Reshape::Kind::flatten: return 2;
      case Reshape::Kind::unscalar: return larger(rank(0), 1);
      case Reshape::Kind::same: break;
    }
    return rank(0);
  }

  // Of an output that is a vector.
  int64_t vector_length(const Operation& operation) const {
    if (operation.as<ShapeOf>() != nullptr) return rank(0);
    if (operation.as<Gather>() != nullptr && rank(0) == 1 && !operation.as<Gather>()->by_tuples)
      return length(1);
    if (operation.as<Reduce>() != nullptr && rank(0) == 1 && length(1) > 0) return 1;
    const bool broadcasts = operation.is_one_of<Binary, Compare, Select>();
    for (size_t i = 0; broadcasts && i < node_.input_count(); ++i) {
      if (length(i) > 1) return length(i);
    }
    return kUnknownCount;
  }

 private:
  static int64_t larger(int64_t a, int64_t b) {
    return std::min(a, b) < 0 ? kUnknownCount : std::max(a, b);
  }

  bool is_exact(size_t i) const {
    return node_.has_input(i) && knowledge_[node_.input_id(i)].is_exact;
  }
  int64_t length(size_t i) const { return is_exact(i) ? node_.input(i).elements() : kUnknownCount; }
  int64_t rank(size_t i) const {
    const Rank known = knowledge_[node_.input_id(i)].rank;
    return known ? static_cast<int64_t>(*known) : kUnknownCount;
  }

  int64_t broadcast_rank() const {
    int64_t most = 0;
    for (size_t i = 0; i < node_.input_count(); ++i) most = larger(most, rank(i));
    return most;
  }

  // Once the axes that input 1 lists are gone. It may list one twice.
  int64_t rank_less_list() const {
    if (rank(0) < 0 || length(1) < 0) return kUnknownCount;
    if (!node_.input(1).is_constant() || rank(0) == 0) return rank(0) - length(1);
    uint32_t listed = 0;
    for (int64_t i = 0; i < length(1); ++i)
      listed |= 1U << (node_.integer(1, i) % rank(0) + rank(0)) % rank(0);
    return rank(0) - std::popcount(listed);
  }

  const Node& node_;
  const IdVector<TensorId, Knowledge>& knowledge_;
  size_t output_;
};

}  // namespace

Outline outline_of(const Graph& graph, const IdVector<TensorId, Knowledge>& knowledge,
                   const Operation& operation, size_t output) {
  const Node node = graph.node(operation);
  const RankRules rules(node, knowledge, output);
  const int64_t rank = std::visit(rules, operation.attributes);
  if (rank < 0) return {};
  const int64_t length = rank == 1 ? rules.vector_length(operation) : kUnknownCount;
  return length >= 0 ? Outline{Shape{length}, true} : Outline{Shape::filled(rank, 1)};
}

}  // namespace plait
