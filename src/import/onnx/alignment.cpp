#include "import/onnx/alignment.h"

#include <map>

namespace plait::onnx {

SharedBytes aligned_copy(const SharedBytes& stored) {
  SharedBytes copy = SharedBytes::copy_of(stored.data(), stored.size());
  stored.release_pages();
  return copy;
}

Model with_aligned_constants(Model model) {
  std::map<std::pair<const std::byte*, size_t>, SharedBytes> copies;  // the graphs share them
  const auto align = [&](Tensor& tensor) {
    SharedBytes& constant = tensor.constant;
    if (is_aligned(constant.data(), alignment_of(tensor.dtype))) return;
    SharedBytes& copy = copies[{constant.data(), constant.size()}];
    if (!copy) copy = aligned_copy(constant);
    constant = copy;
  };
  for (Graph& graph : model.graphs) {
    for (const Operation& operation : graph.operations) {
      for (size_t i = 0; i < operation.inputs.size(); ++i) {
        const TensorId input = operation.inputs[i];
        if (input != kAbsent && !operation.takes_loose_floats(i)) align(graph.tensors[input]);
      }
    }
  }
  return model;
}

}  // namespace plait::onnx
