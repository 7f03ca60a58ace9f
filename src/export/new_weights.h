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
// is, but that `metadata` is added to its own, and replaces what has the same key. ONNX's
// external data moves into the file. Of a bundle or an nnpackage the model alone is written: into
// its old place, if `path` is the package's folder.
void save_with_weights(const Package& source, std::span<const NewWeight> weights,
                       const std::string& path, const Texts& metadata = {});

// The same model, in which each operator that reads one of these constants has a copy of its own,
// and so can learn by itself. The first keeps the old tensor.
Package with_untied_weights(const Package& source, std::span<const StoredFloats> constants);

// The files that those two make, for each format.
std::string tflite_with_weights(const SharedBytes& file, std::span<const NewWeight> weights,
                                const Texts& metadata);
std::string onnx_with_weights(const Package& source, std::span<const NewWeight> weights,
                              const Texts& metadata);
std::string tflite_with_untied_weights(const SharedBytes& file,
                                       std::span<const StoredFloats> constants);
std::string onnx_with_untied_weights(const Package& source,
                                     std::span<const StoredFloats> constants);

}  // namespace plait
