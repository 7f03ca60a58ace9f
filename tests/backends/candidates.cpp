#include "candidates.h"

#include <gtest/gtest.h>

#include "backends/cpu/cpu.h"
#include "base/text.h"
#include "runtime/backends.h"
#include "support/listing.h"
#include "support/opencl.h"
#include "support/run.h"
#include "support/stepwise.h"

namespace plait::test {
namespace {

bool is_tested(std::string_view backend) {
  if (backend == "opencl" && !has_opencl()) return false;
  const char* list = std::getenv("PLAIT_TEST_BACKENDS");
  if (list == nullptr) return !backend.starts_with("acl");
  return std::ranges::count(split(list, ","), backend) > 0;
}

std::vector<Candidate> cpu_candidates() {
  std::vector<Candidate> all;
  for (const std::string& set : cpu::instruction_sets()) {
    for (const int threads : {1, 3}) {
      all.push_back({format("cpu ({}, {} threads)", set, threads),
                     {.threads = threads, .backends = {"cpu"}, .instruction_set = set}});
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
  if (name.starts_with("acl")) {
    return {{name + " (NHWC)", {.threads = 3, .backends = {name}}},
            {name + " (NCHW)", {.threads = 2, .backends = {name}, .acl_layout = Layout::nchw}}};
  }
  return {{name, {.threads = 3, .backends = {name}, .cache_folder = ""}}};
}

// What would fall from `cpu` or `opencl` to another back end.
std::string refusals(const Net& net, bool on_opencl) {
  const auto program = compile(net.model(), {.threads = 1});
  Backends backends = on_opencl && is_tested("opencl") ? opencl_backend() : Backends{};
  backends.add(cpu::make_backend());
  std::string text;
  for (const Operation& operation : program->graph().operations) {
    if (operation.as<ShapeOf>() != nullptr) continue;  // never a step
    for (const auto& backend : backends) {
      if (const auto reason = backend->refusal(program->graph(), operation)) {
        text += format("{} refuses {}: {}\n", backend->info().name, operation, *reason);
      }
    }
  }
  return text;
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
  if (report.empty() && (dtype == DType::f32 || is_8_bit(dtype))) report = refusals(net, on_opencl);
  EXPECT_TRUE(report.empty()) << "PLAIT_TEST_SEED=" << seed << "\n"
                              << report << listing(net.model().main());
}

}  // namespace plait::test
