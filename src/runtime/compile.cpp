#include "runtime/compile.h"

#include "backends/reference/reference.h"
#include "base/cores.h"
#include "graph/verify.h"
#include "graph/widen.h"
#include "import/import.h"
#include "optimize/optimize.h"
#include "runtime/backends.h"
#include "runtime/cache/model_cache.h"
#include "runtime/tuning/meter.h"

namespace plait {
namespace {

void check_custom_operators(const Model& model) {
  Refusals refusals;
  refusals.add_custom_operators(model);
  refusals.throw_if_any();
}

// A rule for a kind of operator that this model lacks is fine. One that could never apply is a
// slip.
void check_rules(const Model& model, const Rules& rules) {
  for (const Rule& rule : rules.list) {
    const auto matches = [&](const Origin& origin) {
      return rule.index ? origin.index == *rule.index : origin.name == rule.name;
    };
    if (rule.is_for_all() || is_operator_name(rule.name) ||
        std::ranges::any_of(model.operators, matches)) {
      continue;
    }
    fail(ErrorCode::invalid_argument,
         "the rule '{}' names no operator; `plait inspect` lists the model's {}", rule.text,
         model.operators.size());
  }
}

// Rewrites leave them behind. Blank, they cost little to copy, and the graph passes the verifier.
Graph with_unused_tensors_blank(Graph graph) {
  IdVector<TensorId, bool> is_used(graph.tensors.size());
  const auto use = [&](const auto& user) {
    for (const auto* ids : {&user.inputs, &user.outputs}) {
      for (const TensorId id : *ids) {
        if (id != kAbsent) is_used[id] = true;
      }
    }
  };
  use(graph);
  std::ranges::for_each(graph.operations, use);
  for (const TensorId id : graph.tensors.ids()) {
    if (!is_used[id]) graph.tensors[id] = {};
  }
  return graph;
}

Graphs rewritten(Graphs graphs, const Options& options, const MemoryBudget& memory) {
  const auto may_fold = [&](const Operation& folded, const Operation& host) {
    return options.rules.allow_folding(folded, host);
  };
  for (Graph& graph : graphs) {
    graph = widen_floats(std::move(graph));
    if (!options.optimize) continue;
    graph = optimize(std::move(graph), reference::ConstantEvaluator(memory), may_fold, memory);
    graph = with_unused_tensors_blank(std::move(graph));
  }
  return graphs;
}

Model optimized(const Model& model, const Options& options, Resources& resources) {
  Model result = with_cached_graphs(model, options, resources, [&] {
    return rewritten(model.graphs, options, resources.memory);
  });
  result.translate = {};  // which holds on to all of the file
  return result;
}

Compilation begin_compiling(const Model& model, const Options& options, const Backends& listed) {
  model.check_files();
  check_custom_operators(model);
  check_rules(model, options.rules);
  const std::shared_ptr<Resources> resources(new Resources{
      open_lineup(options, listed),
      ThreadPool(options.threads > 0 ? options.threads : default_threads(options.cores),
                 options.cores),
      DiskCache(options.cache_folder.value_or(DiskCache::default_folder())), model.custom_ops,
      MemoryBudget(options.memory_limit)});
  return {model, options, optimized(model, options, *resources), resources};
}

Schedule schedule(const Compilation& job) {
  if (job.options.wants_tuning()) return tuned_schedule(job);
  if (job.options.scheduler == Scheduler::heft) return Appraisal(job).schedule(job.executor());
  return job.manual_schedule();
}

}  // namespace

std::shared_ptr<const Program> compile(const Model& model, const Options& options,
                                       const Backends& listed, Ledger* ledger) {
  Compilation job = begin_compiling(model, options, listed);
  job.ledger = ledger;
  Schedule chosen = schedule(job);
  return std::move(job).program(std::move(chosen));
}

Tuning tune(const Model& model, const Options& options, const Backends& listed) {
  Options searching = options;
  searching.kernel_search = KernelSearch::measure;
  const Compilation job = begin_compiling(model, searching, listed);
  Tuning tuning = run_tuning(job);
  const Contestant& winner = tuning.contestants[tuning.winner];
  if (winner.measured_us) tuning.program = job.program(winner.verdict.apply(job));
  return tuning;
}

}  // namespace plait
