// The back ends under test, each in the settings that matter to it.
//
// They are all those that the runtime names, but for acl_neon and acl_cl.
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
};

std::vector<Candidate> candidates();

// Fails the test unless every candidate agrees with the reference kernels, under each planner.
void check(const Net& net, DType dtype, uint64_t seed, const std::vector<Planner>& planners,
           bool on_opencl = true);

// Keeps GoogleTest from dumping a parameter's bytes.
inline void PrintTo(const OperationSubject& subject, std::ostream* out) { *out << subject.name; }
inline void PrintTo(const WinogradSubject& subject, std::ostream* out) { *out << subject.kernel; }

}  // namespace plait::test
