// A run of element-wise operations of any length, applied to one tile at a time while that is in
// the cache. It follows a product, or is a step of its own.
#pragma once

#include "backends/cpu/drivers/element_map.h"

namespace plait::cpu {

class ElementRun {
 public:
  // Some pixels of the running value, with some of their channels.
  struct Tile {
    const std::byte* input;  // may be the output
    std::byte* output;
    int64_t pixels;
    int64_t channels;
    int64_t first_channel = 0;
    // For operands that are no constants, which only a step of its own has.
    const Frame* frame = nullptr;
    int64_t first_element = 0;
  };

  // Whether `next`, which alone reads the group's result, can join it. See `fuse`.
  static bool continues(const Graph& graph, const Group& group, const Operation& next);

  // The group's tail and, unless it is a product, its main operation.
  explicit ElementRun(const Job& job);

  bool is_empty() const { return links_.empty(); }
  // If not, a tile's pixels may as well be one.
  bool depends_on_channel() const;
  void apply(const Tile& tile) const;

 private:
  // What a Binary's other operand has one value for.
  enum class Spread : uint8_t { all, channel, element };

  struct Link {
    ElementMap unary;  // or else all that follows
    BinaryArgs binary;
    BinaryOperand BinaryArgs::*running;
    BinaryOperand BinaryArgs::*other;
    TensorId operand;
    const std::byte* constant;
    Spread spread;
  };

  static std::optional<Spread> spread_of(const Graph& graph, const Operation& binary,
                                         TensorId running);
  void add(const Job& job, const Operation& operation, TensorId running);

  const Kernels& kernels_;
  std::vector<Link> links_;
};

// For a group that is no product, and has a tail.
std::unique_ptr<Step> element_run_step(const Job& job);

}  // namespace plait::cpu
