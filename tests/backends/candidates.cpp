#include "candidates.h"

#include <gtest/gtest.h>

#include "backends/cpu/cpu.h"
#include "base/text.h"
#include "runtime/backends.h"
#include "support/listing.h"
#include "support/opencl.h"
#include "support/run.h"
#include "support/simulated.h"
#include "support/special_values.h"
#include "support/stepwise.h"

namespace plait::test {
namespace {

bool is_tested(std::string_view backend) {
  if (backend == "opencl" && !has_opencl()) return false;
  const char* list = std::getenv("PLAIT_TEST_BACKENDS");
  if (list == nullptr) return backend != "cuda" && !backend.starts_with("acl");
  return std::ranges::count(split(list, ","), backend) > 0;
}

std::vector<Candidate> cpu_candidates() {
  std::vector<Candidate> all;
  for (const std::string& set : cpu::instruction_sets()) {
    for (const int threads : {1, 3}) {
      all.push_back({format("cpu ({}, {} threads)", set, threads),
                     {.threads = threads,
                      .backends = {"cpu"},
                      .backend_options = {{"instruction-set", set}}}});
    }
    if (std::getenv("PLAIT_TEST_BEST_SET") != nullptr) break;
  }
  return all;
}

std::vector<Candidate> candidates_for(const std::string& name) {
  if (name == "cpu") return cpu_candidates();
  if (name == "reference") {
    return {{"unoptimized reference", {.backends = {name}, .optimize = false}},
            {name, {.backends = {name}}}};
  }
  if (name == "opencl")
    return {{name, {.threads = 1, .backends = {name}, .cache_folder = ""}, opencl_backend()}};
  if (name == "cuda") {
    // Opened once, so that each program is built once, and never closed, as the driver goes first.
    static const Backends* const kOpened = new Backends(backends_of({open_backend(name, {})}));
    return {{name, {.threads = 1, .backends = {name}}, *kOpened}};
  }
  if (name.starts_with("acl")) {
    return {{name + " (NHWC)", {.threads = 3, .backends = {name}}},
            {name + " (NCHW)",
             {.threads = 2, .backends = {name}, .backend_options = {{"acl-layout", "nchw"}}}}};
  }
  return {{name, {.threads = 3, .backends = {name}, .cache_folder = ""}}};
}

bool is_float_product(const Graph& graph, const Operation& operation) {
  const Node node = graph.node(operation);
  return operation.has_weights() && node.input(0).dtype == DType::f32 &&
         node.input(1).dtype == DType::f32;
}

// `cpu` must run all of a net itself. So must a GPU, or else at least its products.
std::string fallbacks(const Net& net, bool on_opencl) {
  std::string text;
  for (const char* name : {"cpu", "opencl", "cuda"}) {
    if (!is_tested(name)) continue;
    const Candidate candidate = candidates_for(name).front();
    const bool is_gpu = candidate.options.backends[0] != "cpu";
    text += candidate.fallbacks_in(net, /*products_only=*/is_gpu && !on_opencl);
  }
  return text;
}

void expect_no_faults(const std::string& report, const Net& net, uint64_t seed) {
  EXPECT_TRUE(report.empty()) << "PLAIT_TEST_SEED=" << seed << "\n"
                              << report << listing(net.model().main());
}

}  // namespace

// The Compute Library alone rounds in its own way.
std::string Candidate::faults_in(const Net& net) const {
  return is_acl() ? stepwise_faults(net, options, opened) : faults(net, options, opened);
}

bool Candidate::runs_all_of(const Net& net) const {
  const auto program = compile(net.model(), options, opened);
  const auto& plan = program->declared_plan();
  const auto is_there = [&](const PlannedStep& step) {
    return program->backends()[step.backend]->info().name == options.backends[0];
  };
  return plan != nullptr && !plan->steps.empty() && std::ranges::all_of(plan->steps, is_there);
}

std::string Candidate::fallbacks_in(const Net& net, bool products_only) const {
  const auto program = compile(net.model(), options, opened);
  const auto& plan = program->declared_plan();
  if (plan == nullptr) return "";  // its shapes arrive as data
  std::string text;
  for (const PlannedStep& step : plan->steps) {
    const std::string backend = program->backends()[step.backend]->info().name;
    if (backend == options.backends[0]) continue;
    for (const OperationId id : step.info().operations) {
      const Operation& operation = plan->graph->operations[id];
      if (products_only && !is_float_product(*plan->graph, operation)) continue;
      text += format("{} leaves {} to {}\n", name, operation, backend);
    }
  }
  return text;
}

std::vector<Candidate> candidates() {
  std::vector<Candidate> all;
  for (const std::string& name : backend_names()) {
    if (is_tested(name)) std::ranges::move(candidates_for(name), std::back_inserter(all));
  }
  if (all.empty()) ADD_FAILURE() << "PLAIT_TEST_BACKENDS names no back end of this build";
  return all;
}

void check(const Net& net, DType dtype, uint64_t seed, const std::vector<Planner>& planners,
           bool on_opencl) {
  std::string report;
  for (Candidate candidate : candidates()) {
    for (const Planner planner : planners) {
      candidate.options.planner = planner;
      const std::string wrong = candidate.faults_in(net);
      if (!wrong.empty())
        report += format("{}, planner {}: {}", candidate.name, index_of(planner), wrong);
    }
  }
  if (report.empty() && (dtype == DType::f32 || is_8_bit(dtype)))
    report = fallbacks(net, on_opencl);
  expect_no_faults(report, net, seed);
}

void check_special_values(const Net& net, uint64_t seed) {
  const std::vector<SpoiltNet> variants = SpoiltNet::variants_of(net, seed);
  std::string report;
  for (const Candidate& candidate : candidates()) {
    if (candidate.is_acl()) continue;
    Session session(compile(net.model(), candidate.options, candidate.opened));
    for (const SpoiltNet& variant : variants) {
      const std::string wrong = variant.faults_in(run(session, variant.net()));
      if (!wrong.empty()) report += format("{}, {}", candidate.name, wrong);
    }
  }
  expect_no_faults(report, net, seed);
}

bool check_emptied(const Net& net, uint64_t seed) {
  const std::optional<Net> empty = emptied(net, seed);
  if (!empty) return false;
  std::string report;
  for (const Candidate& candidate : candidates()) {
    const std::string wrong = candidate.faults_in(*empty);
    if (!wrong.empty()) report += format("{}, with an empty input: {}", candidate.name, wrong);
  }
  expect_no_faults(report, *empty, seed);
  return true;
}

}  // namespace plait::test
