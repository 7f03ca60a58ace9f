#include "outline.h"

#include <nanobind/stl/vector.h>

#include "import/tflite/outline.h"

namespace plait::python {
namespace {

using tflite::Outline;

nb::dict fields_of(const Outline::Tensor& tensor) {
  nb::list levels;
  for (const Outline::Level& level : tensor.levels) {
    levels.append(
        nb::make_tuple(level.is_compressed, level.dense_size, level.segments, level.indices));
  }
  nb::dict fields;
  fields["name"] = to_python(tensor.name);
  fields["type"] = to_python(tensor.type);
  fields["shape"] = tensor.shape;
  fields["shape_signature"] = tensor.shape_signature;
  fields["scales"] = tensor.scales;
  fields["zero_points"] = tensor.zero_points;
  fields["quantized_axis"] = tensor.quantized_axis;
  fields["block_size"] = tensor.block_size;
  fields["traversal_order"] = tensor.traversal_order;
  fields["block_map"] = tensor.block_map;
  fields["levels"] = levels;
  fields["is_variable"] = tensor.is_variable;
  fields["buffer"] = nb::cast(tensor.buffer, nb::rv_policy::copy);
  return fields;
}

nb::dict indices_by_name(const std::map<std::string, uint32_t>& names) {
  nb::dict indices;
  for (const auto& [name, index] : names) indices[to_python(name)] = index;
  return indices;
}

}  // namespace

nb::tuple outline_of(const SharedBytes& content) {
  const Outline outline = tflite::read_outline(content);
  nb::list subgraphs;
  for (const Outline::Subgraph& subgraph : outline.subgraphs) {
    nb::list tensors;
    for (const Outline::Tensor& tensor : subgraph.tensors) tensors.append(fields_of(tensor));
    subgraphs.append(nb::make_tuple(tensors, subgraph.inputs, subgraph.outputs));
  }
  nb::list signatures;
  for (const Outline::Signature& signature : outline.signatures) {
    signatures.append(nb::make_tuple(to_python(signature.key), signature.subgraph,
                                     indices_by_name(signature.inputs),
                                     indices_by_name(signature.outputs)));
  }
  return nb::make_tuple(subgraphs, signatures);
}

}  // namespace plait::python
