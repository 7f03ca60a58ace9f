// A model: its graphs, the ways into them, and the state that they keep.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/mapped_file.h"
#include "graph/custom_ops.h"
#include "graph/graph.h"

namespace plait {

// A named way into a graph, with names of its own for that graph's inputs and outputs.
struct Signature {
  std::string key;
  GraphId graph{};
  std::map<std::string, size_t, std::less<>> inputs;  // to their positions in the graph
  std::map<std::string, size_t, std::less<>> outputs;
};

using Texts = std::map<std::string, std::string, std::less<>>;

// Another choice of inputs and outputs than the file's.
struct Ports {
  std::vector<std::string> overrides;  // initializers that become inputs, after the file's own
  std::vector<std::string> outputs;    // none means the file's own
  // No operation on one of the `stored_floats` is folded away, so that they can be learnt.
  bool keeps_stored_floats = false;
};

// A float constant of the main graph that has a place of its own in the file, so it could be learnt
// and written back. An ONNX file knows it by the tensor's name.
struct StoredFloats {
  TensorId tensor;
  int32_t index = 0;  // among the tensors of a TFLite or circle file's first subgraph
};

struct Model {
  std::string format;  // such as "TFLite"
  IdVector<GraphId, Graph> graphs = IdVector<GraphId, Graph>(1);
  std::vector<Signature> signatures;
  // What each variable holds after a reset. One that is no constant must be assigned first, unless
  // it starts as zeros.
  std::vector<Tensor> variables;
  std::vector<Origin> operators;            // all of the file's, whatever rewrites do to them
  std::vector<StoredFloats> stored_floats;  // but for a normalization's running statistics
  size_t file_bytes = 0;
  // If not, its owner may be keeping it off the disk on purpose, and so nothing of it is cached.
  bool is_on_disk = false;
  CustomRegistry custom_ops;
  std::vector<std::weak_ptr<const MappedFile>> mapped_files;  // in which constants may lie

  Texts metadata;    // under keys of the author's choice
  Texts provenance;  // under the keys that plait_model_provenance lists
  // The constants that the file offers to be overridden, without their bytes.
  std::vector<Tensor> overridable;
  // Translates the file again, for a format whose constants and names do not survive translation.
  std::function<Model(const Ports&)> translate;

  // What runs unless a signature is chosen.
  Graph& main() { return graphs[GraphId::main]; }
  const Graph& main() const { return graphs[GraphId::main]; }

  // Throws if the content of a file could not be kept. Allocates nothing otherwise.
  void check_files() const {
    for (const auto& each : mapped_files) {
      if (const auto file = each.lock()) file->check();
    }
  }
};

}  // namespace plait
