// The back ends under test, each in the settings that matter to it.
//
// They are all those that the runtime names, but for cuda, acl_neon and acl_cl.
// PLAIT_TEST_BACKENDS=cpu,acl_neon tests those alone.
#pragma once

#include <ostream>

#include "runtime/options.h"
#include "support/random_nets.h"

namespace plait::test {

struct Candidate {
  std::string name;
  Options options;
  Backends opened;  // if any, they stand in for those that the options list

  bool is_acl() const { return name.starts_with("acl"); }
  // What is wrong with its outputs, or "" if nothing is.
  std::string faults_in(const Net& net) const;
  // Whether the net is computed, with no step on any other back end.
  bool runs_all_of(const Net& net) const;
  // A line for each operation, or each float product, that the Plan gives to another back end.
  std::string fallbacks_in(const Net& net, bool products_only = false) const;
};

std::vector<Candidate> candidates();

// Fails the test unless every candidate agrees with the reference kernels, under each planner.
void check(const Net& net, DType dtype, uint64_t seed, const std::vector<Planner>& planners,
           bool on_opencl = true);

// Keeps GoogleTest from dumping a parameter's bytes.
inline void PrintTo(const OperationSubject& subject, std::ostream* out) { *out << subject.name; }
inline void PrintTo(const WinogradSubject& subject, std::ostream* out) { *out << subject.kernel; }

// The same on each SpoiltNet of it. The Compute Library promises nothing for those, and is left
// out.
void check_special_values(const Net& net, uint64_t seed);

// The same with an empty input. Returns false if the net cannot have one.
bool check_emptied(const Net& net, uint64_t seed);

}  // namespace plait::test
