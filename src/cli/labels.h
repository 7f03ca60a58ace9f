// The names of a classifier's classes, and its best guesses in those terms.
#pragma once

#include <string>
#include <vector>

#include "runtime/session.h"

namespace plait::cli {

// One for each line of UTF-8 text, without the blank lines at its end.
std::vector<std::string> read_labels(const std::string& path);

// Finds the output that has a score for each label, and prints the top classes of each item in its
// batch. Either side may have a background at index 0 that the other lacks; a note then says so.
void print_top_classes(const Session& session, std::vector<std::string> labels);

}  // namespace plait::cli
