// The interface of a back end.
//
// A back end receives whole partitions, after placement and with every shape known, so it may fuse
// as it likes. It keeps no state about a model: what is shared lives in its Steps, and what belongs
// to one Session in its Queue and Tasks. Any method may be called from several threads at once.
#pragma once

#include <optional>
#include <span>

#include "backends/step.h"
#include "backends/weight_cache.h"
#include "graph/uses.h"

namespace plait {

struct BackendInfo {
  std::string name;    // as in --backends
  std::string device;  // for people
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

// All that compiling may draw on.
struct CompileContext {
  int threads;  // the most that a Crew will have
  WeightCache& weights;
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual BackendInfo info() const = 0;
  // Why it cannot run a validated operation, or nothing if it can. The answer must hold for every
  // shape, since only those of constants are final.
  virtual std::optional<std::string> refusal(const Graph& graph,
                                             const Operation& operation) const = 0;
  // The steps, in an order that is valid.
  virtual Steps compile(const Partition& partition, const CompileContext& context) const = 0;
  virtual std::unique_ptr<Queue> open_queue() const { return std::make_unique<Queue>(); }
};

enum class BackendId : uint8_t {};
using Backends = IdVector<BackendId, std::shared_ptr<const Backend>>;

}  // namespace plait
