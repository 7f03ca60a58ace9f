// A run of element-wise operations of any length, applied to one tile at a time while that is in
// the cache. It follows a product, or is a step of its own.
#pragma once

#include <variant>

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
  // Whether any pass but the first reads that tensor.
  bool reads_later(TensorId id) const;
  void apply(const Tile& tile) const;

 private:
  // What a Binary's other operand has one value for.
  enum class Spread : uint8_t { all, channel, element };

  struct Operand {
    TensorId id;
    const std::byte* constant;
    Spread spread;
  };

  // A Binary. A product takes the addition after it as well, if neither operand is one value.
  struct Arithmetic {
    BinaryKind kind;
    Limits limits;
    bool runs_first;  // the running value is its first operand
    Operand other;
    std::optional<Operand> addend;

    bool has_rows() const;
  };

  // One pass over a tile. UnaryArgs take the constant factor and term after their function too.
  // Tables are for quantized values.
  using Link = std::variant<UnaryArgs, Arithmetic, ElementMap>;

  static std::optional<Spread> spread_of(const Graph& graph, const Operation& binary,
                                         TensorId running);
  static BinaryOperand locate(const Operand& operand, const Tile& tile, int64_t columns);
  void add(const Job& job, const Operation& operation, TensorId running);
  bool add_constant(const Arithmetic& next);
  bool add_to_product(const Arithmetic& next);
  void apply(const Arithmetic& link, const std::byte* input, const Tile& tile) const;

  const Kernels& kernels_;
  std::vector<Link> links_;
};

// For a group that is no product, and has a tail.
std::unique_ptr<Step> element_run_step(const Job& job);

}  // namespace plait::cpu
