// An operation: what it does, its operands, and where in the user's file it came from.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "graph/ops/attention.h"
#include "graph/ops/blocks.h"
#include "graph/ops/casts.h"
#include "graph/ops/control.h"
#include "graph/ops/custom.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/fourier.h"
#include "graph/ops/gradients.h"
#include "graph/ops/hashing.h"
#include "graph/ops/images.h"
#include "graph/ops/indexing.h"
#include "graph/ops/logic.h"
#include "graph/ops/movement.h"
#include "graph/ops/normalizations.h"
#include "graph/ops/ordering.h"
#include "graph/ops/products.h"
#include "graph/ops/quantizers.h"
#include "graph/ops/random.h"
#include "graph/ops/recurrent.h"
#include "graph/ops/reductions.h"
#include "graph/ops/regions.h"
#include "graph/ops/sampling.h"
#include "graph/ops/selection.h"
#include "graph/ops/spectra.h"
#include "graph/ops/views.h"
#include "graph/ops/volumes.h"

namespace plait {
namespace detail {

template <class... Lists>
struct VariantOf;
template <class... Ops>
struct VariantOf<OpList<Ops...>> {
  using type = std::variant<Ops...>;
};
template <class... A, class... B, class... Rest>
struct VariantOf<OpList<A...>, OpList<B...>, Rest...> : VariantOf<OpList<A..., B...>, Rest...> {};

}  // namespace detail

using AnyOp = detail::VariantOf<  //
    AttentionOps,                 //
    BlockOps,                     //
    CastOps,                      //
    ControlOps,                   //
    CustomOps,                    //
    ElementwiseOps,               //
    FourierOps,                   //
    GradientOps,                  //
    HashingOps,                   //
    ImageOps,                     //
    IndexingOps,                  //
    LogicOps,                     //
    MovementOps,                  //
    NormalizationOps,             //
    OrderingOps,                  //
    ProductOps,                   //
    QuantizerOps,                 //
    RandomOps,                    //
    RecurrentOps,                 //
    ReductionOps,                 //
    RegionOps,                    //
    SamplingOps,                  //
    SelectionOps,                 //
    SpectrumOps,                  //
    ViewOps,                      //
    VolumeOps>::type;

// Copying so large a variant takes a table of functions, which is compiled once, in operation.cpp.
struct Attributes : AnyOp {
  using AnyOp::AnyOp;
  Attributes();
  Attributes(const Attributes& other);
  Attributes(Attributes&& other) noexcept;
  Attributes& operator=(const Attributes& other);
  Attributes& operator=(Attributes&& other) noexcept;
  ~Attributes();
};

// An operator of the model file. Errors, placement rules and profiles speak of these.
struct Origin {
  int index = 0;     // counting on through the subgraphs, the main one first
  std::string name;  // the format's own, such as "CONV_2D"
  int subgraph = 0;  // the file's number for it

  bool operator==(const Origin&) const = default;
};

enum class OperationId : uint32_t {};

struct Operation {
  Attributes attributes;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  // The operator that it was made for, then any that were folded into it.
  std::vector<Origin> origins;

  // Null if it is another operation.
  template <class Op>
  const Op* as() const {
    return std::get_if<Op>(&attributes);
  }
  template <class Op>
  Op* as() {
    return std::get_if<Op>(&attributes);
  }

  template <class... Ops>
  bool is_one_of() const {
    return (std::holds_alternative<Ops>(attributes) || ...);
  }

  // Whether what follows it can be fused into its epilogue.
  bool is_product() const { return is_one_of<Conv, FullyConnected>(); }
  // Whether input 1 is weights, in any of the forms that ops/products.h lists.
  bool has_weights() const { return is_product() || is_one_of<TransposeConv, BatchMatMul>(); }
  // Whether that input may be a float32 constant at any address, to be read as LooseFloat.
  bool takes_loose_floats(size_t input) const {
    return input == 1 && is_one_of<Conv, FullyConnected, TransposeConv>();
  }
  // Whether that input may be a packed constant.
  bool takes_packed(size_t input) const {
    return input == 0 ? is_one_of<Decode, Gather>() : input == 1 && is_one_of<FullyConnected>();
  }
  // Whether its output is its first input with a part replaced, and so can be the same memory.
  bool updates_in_place() const {
    return is_one_of<UpdateSlice>() || (is_one_of<Append>() && inputs.size() <= Append::kCapacity);
  }
  bool is_in_core() const;
  bool may_run_eagerly() const;
  // Whether it must run even if nothing reads its outputs.
  bool has_effects() const { return is_in_core() && as<ReadVariable>() == nullptr; }
  // Whether its results cannot be worked out ahead, nor its operands given another type.
  bool is_opaque() const { return is_in_core() || is_one_of<Custom, RandomWords>(); }
  // Whether the output shapes depend on the value of that input.
  bool is_shape_operand(size_t input) const;
  // Null if it applies none.
  Activation* activation();
  // The identity if it applies none.
  Activation applied_activation() const;
  // Records that `folded` is now part of this operation.
  void adopt_origins(const Operation& folded) {
    origins.insert(origins.end(), folded.origins.begin(), folded.origins.end());
  }
};

// Such as "operator 3 (CONV_2D)".
std::string to_string(const Origin& origin);
std::string to_string(const Operation& operation);

}  // namespace plait
