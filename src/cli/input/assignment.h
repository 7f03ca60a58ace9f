// Which of the --input files, or which array in one, goes to which input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/session.h"

namespace plait::cli {

struct InputFile {
  std::string name;  // its path, and then its name in the .npz file that it is from, if any
  SharedBytes content;
};

// One for each input, which is null if it has none. Each argument is [NAME=]FILE. Those with a name
// go first; the others go in order to what remains, but for an .npz file's arrays that are named
// after inputs.
std::vector<std::optional<InputFile>> assign_files(const Session& session,
                                                   const std::vector<std::string>& arguments);

// For messages.
std::string list_inputs(const Session& session);

}  // namespace plait::cli
