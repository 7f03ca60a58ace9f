// Rules that force operators onto back ends, such as "*=opencl;CONV_2D=cpu;3=reference".
// An index beats a name, and a name beats "*". Of two rules for the same thing, the later holds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace plait {

struct Rule {
  std::string text;          // as it was written
  std::optional<int> index;  // of an operator in the file; or else
  std::string name;          // its name, or "*" for all
  std::string backend;

  bool is_for_all() const { return name == "*"; }
};

struct Rules {
  std::vector<Rule> list;

  // Throws invalid_argument, quoting the rule at fault.
  static Rules parse(std::string_view text);

  // Null if none applies. A rule for all operators leaves the custom ones alone.
  const Rule* find(const Operation& operation) const;
  // Whether `folded` may become part of `host` without going against its rule.
  bool allow_folding(const Operation& folded, const Operation& host) const;
};

}  // namespace plait
