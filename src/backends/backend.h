// The interface of a back end.
//
// A back end receives whole partitions, after placement and with every shape known, so it may fuse
// as it likes. It keeps no state about a model: what is shared lives in its Steps, and what belongs
// to one Session in its Queue and Tasks. Any method may be called from several threads at once.
#pragma once

#include <optional>
#include <span>

#include "backends/precision.h"
#include "backends/step.h"
#include "backends/weight_cache.h"
#include "base/disk_cache.h"
#include "graph/custom_ops.h"
#include "graph/uses.h"

namespace plait {

// How tensors of rank 4 are stored. A layout of a back end's own is known only to its queue.
enum class Layout : uint8_t { nhwc, nchw, own };

struct BackendInfo {
  std::string name;    // as in --backends
  std::string device;  // with its driver's version, since measured costs are kept under it
  // If so, only its queue can reach its tensors. Otherwise they are in host memory.
  bool has_own_memory = false;
  Layout layout = Layout::nhwc;
  // If so, it gains nothing from running beside another back end that does.
  bool uses_host_cores = true;
  std::vector<std::string> other_choices;  // the devices that the user could have asked for
  // By how many steps one quantized operation's result may differ from that of graph/quantized.h.
  int quantized_leeway = 0;
  // If its queue has `copy`, so that values can stay in its own memory between Plans.
  bool copies_within_memory = false;
  // If its queue runs steps side by side where their bytes are apart. The memory plan then lets a
  // step reuse only the memory of those that it waits for anyway.
  bool overlaps_steps = false;
  Precision precision = Precision::float32;
};

// Operations that one back end runs without a break, in an order that is valid. An intermediate
// tensor may be fused away if all its readers are among them and it is no graph output.
struct Partition {
  const Graph& graph;  // outlives the steps; no operation in it has an empty output
  const Uses& uses;
  std::span<const OperationId> operations;  // ascending

  bool contains(OperationId operation) const {
    return std::ranges::binary_search(operations, operation);
  }
};

// All that compiling may draw on. It all outlives the steps.
struct CompileContext {
  int threads;  // the most that a Crew will have
  WeightCache& weights;
  const DiskCache& disk;
  const CustomRegistry& custom_ops;
  const MemoryBudget& memory;  // for what a step allocates outside the arena and the weight cache
};

// Sets of operations that run together. No path between two of a set leads through an operation
// outside it.
using Groups = std::vector<std::vector<OperationId>>;

class Backend {
 public:
  virtual ~Backend() = default;

  virtual BackendInfo info() const = 0;
  // Why it cannot run a validated operation, or nothing if it can. The answer must hold for every
  // shape, since only those of constants are final.
  virtual std::optional<std::string> refusal(const Graph& graph,
                                             const Operation& operation) const = 0;
  // The same for an operation that it has accepted, once the shapes are known. That Plan then gives
  // the operation to another back end.
  virtual std::optional<std::string> refusal_of_shapes(const Graph& /*graph*/,
                                                       const Operation& /*operation*/) const {
    return std::nullopt;
  }
  // The operations that `compile` would fuse. Placement and lowering keep each set together, and
  // the scheduler prices it as one. An operation that runs alone may be left out.
  virtual Groups groups(const Partition& /*partition*/, const CompileContext& /*context*/) const {
    return {};
  }
  // The float32 tensors, of those that only this partition touches, that it will keep in the 16
  // bits of its precision. They have that type by the time that it compiles.
  virtual std::vector<TensorId> narrow_tensors(const Partition& /*partition*/,
                                               const CompileContext& /*context*/) const {
    return {};
  }
  // The steps, in an order that is valid. Operands are in the back end's memory and layout, except
  // constants, which it converts itself through the weight cache.
  virtual Steps compile(const Partition& partition, const CompileContext& context) const = 0;
  virtual std::unique_ptr<Queue> open_queue() const { return std::make_unique<Queue>(); }
  // More than the tensor's own bytes if the layout pads it.
  virtual size_t stored_bytes(const Tensor& tensor) const { return tensor.bytes(); }
};

enum class BackendId : uint8_t {};
using Backends = IdVector<BackendId, std::shared_ptr<const Backend>>;

}  // namespace plait
