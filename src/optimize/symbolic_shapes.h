// What holds for a graph's shapes whatever its inputs are.
//
// A length is a number times some unknowns, and each unknown is the length of one axis of one
// tensor. That is enough to follow what exporters write to split and join heads. An operation with
// no rule here makes new unknowns, so the analysis is often silent, but right about a run that
// succeeds.
#pragma once

#include <optional>
#include <unordered_map>

#include "graph/builder.h"

namespace plait {

struct Length {
  using Unknown = std::pair<TensorId, size_t>;  // a tensor, and one of its axes

  int64_t factor = 1;
  std::vector<Unknown> unknowns;  // sorted

  std::optional<int64_t> number() const {
    return unknowns.empty() ? std::optional(factor) : std::nullopt;
  }
  auto operator<=>(const Length&) const = default;
};

using Lengths = std::vector<Length>;
using PartialShape = std::vector<std::optional<Length>>;

inline bool are_numbers(const Lengths& lengths) {
  return std::ranges::all_of(lengths, [](const Length& each) { return each.unknowns.empty(); });
}

// Each gives nothing if the result is no Length, or a very long one.
std::optional<Length> product(std::span<const Length> lengths);
std::optional<Length> quotient(const Length& dividend, const Length& divisor);

// The value of a scalar or a short vector, of indices or booleans.
struct ShortList {
  PartialShape items;
  bool is_scalar = false;

  // Nothing unless every item is known.
  std::optional<Lengths> lengths() const;
};

class SymbolicShapes {
 public:
  // Where it finds a tensor's exact shape, it writes that into the graph in place of the hint.
  explicit SymbolicShapes(Graph& graph);

  // Takes the graph's operations, in their order.
  void follow(const Operation& operation);

  // Nothing if the rank is unknown.
  std::optional<Lengths> shape(TensorId id) const;
  Length length(TensorId id, size_t axis) const;
  std::optional<ShortList> list(TensorId id) const;
  // The tensor whose whole shape this one is, even if its rank is unknown.
  std::optional<TensorId> measured_by(TensorId id) const;

  // Marks the graph so that a run in which this length is 0 is refused.
  void require_nonzero(const Length& length) const;

 private:
  void publish_inputs(const Operation& operation);
  bool infer_exactly(const Operation& operation);
  void infer_partly(const Operation& operation, size_t output);

  Graph& graph_;
  IdVector<TensorId, Knowledge> knowledge_;
  std::unordered_map<TensorId, Lengths> shapes_;
  std::unordered_map<TensorId, ShortList> lists_;
  std::unordered_map<TensorId, TensorId> measured_;
};

}  // namespace plait
