// A model's own file again, with other values in some of its constants.
#pragma once

#include <span>

#include "import/package.h"

namespace plait {

struct NewWeight {
  StoredFloats stored;  // one of the Model's
  SharedBytes bytes;    // of that tensor's type and shape
};

// Writes the file whole or not at all, in the format that `source` has. All else in it stays as it
// is, but that `metadata` is added to its own, and replaces what has the same key.
void save_with_weights(const Package& source, std::span<const NewWeight> weights,
                       const std::string& path, const Texts& metadata = {});

}  // namespace plait
