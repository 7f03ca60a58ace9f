#include "import/onnx/ports.h"

#include <unordered_set>

#include "import/onnx/tensors.h"

namespace plait::onnx {
namespace {

using NameSet = std::unordered_set<std::string_view>;

NameSet initializer_names(const GraphDef& graph) {
  NameSet names;
  for (const TensorDef& initializer : graph.initializers) names.insert(initializer.name);
  return names;
}

Dimensions declared_dimensions(const ValueDef& declared) {
  Dimensions dimensions;
  for (size_t axis = 0; axis < declared.dim_names.size(); ++axis) {
    const int64_t length = (*declared.dims)[axis];
    dimensions.push_back(length == ValueDef::kOpen ? Dimension{.name = declared.dim_names[axis]}
                                                   : Dimension{length});
  }
  return dimensions;
}

Tensor declared_input(const ValueDef& declared) {
  Tensor tensor{.name = declared.name, .dtype = dtype_of(declared.type), .open_shape = true};
  tensor.declared = std::make_shared<Dimensions>(declared_dimensions(declared));
  if (!declared.dims) return tensor;
  const std::vector<int64_t>& dims = *declared.dims;
  tensor.shape = placeholder_shape(dims);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    tensor.open_axes |= int{dims[axis] == ValueDef::kOpen} << axis;
  }
  tensor.open_shape = tensor.open_axes != 0;
  tensor.fixed_axes = ~tensor.open_axes & ((1 << dims.size()) - 1);
  return tensor;
}

// `name` is a string of the graph's.
TensorId bind_input(const std::string& name, const ValueDef& declared, Scope& scope) {
  Tensor tensor = with_context([&] { return format("input '{}'", name); },
                               [&] { return declared_input(declared); });
  const Knowledge knowledge{declared.dims ? Rank(tensor.rank()) : std::nullopt, !tensor.open_shape};
  const TensorId id = scope.emitter().add_tensor(std::move(tensor), knowledge);
  scope.bind(name, {scope.emitter(), id});
  return id;
}

// One that the file does not offer as an input keeps its own type and shape.
TensorId bind_override(const GraphDef& graph, const std::string& name, Scope& scope) {
  const TensorDef& stored = *std::ranges::find(graph.initializers, name, &TensorDef::name);
  const auto offered = std::ranges::find(graph.inputs, name, &ValueDef::name);
  if (offered != graph.inputs.end()) return bind_input(stored.name, *offered, scope);
  const ValueDef own{name, stored.type, stored.dims, std::vector<std::string>(stored.dims.size())};
  return bind_input(stored.name, own, scope);
}

// A length that plait has worked out beats the file's word, which ONNX does not enforce.
Dimensions output_dimensions(Value value, const ValueDef* declared) {
  const Dimensions stated = declared != nullptr ? declared_dimensions(*declared) : Dimensions();
  const Knowledge known = value.builder().knowledge(value.id());
  if (!known.is_exact)
    return known.rank.value_or(stated.size()) == stated.size() ? stated : Dimensions(*known.rank);
  Dimensions exact;
  for (const int64_t length : value.tensor().shape) exact.push_back({length});
  return exact;
}

// Each output is a tensor of its own, since callers find it by its name.
TensorId named_output(const std::string& name, Scope& scope) {
  Value value = scope.find(name);
  const ValueDef* declared = scope.declaration(name);
  if (value.tensor().name != name) {
    value = emit(Reshape{Reshape::Kind::same}, {value});
    scope.emitter().rename(value.id(), name);
    scope.take_declaration(name, value);
  }
  auto dimensions = std::make_shared<Dimensions>(output_dimensions(value, declared));
  scope.emitter().graph().tensors[value.id()].declared = std::move(dimensions);
  return value.id();
}

}  // namespace

void check_ports(const GraphDef& graph, const Ports& ports) {
  NameSet names = initializer_names(graph);
  NameSet overridden;
  for (const std::string& name : ports.overrides) {
    if (!names.contains(name))
      fail(ErrorCode::invalid_argument, "there is no initializer named '{}'", name);
    if (!overridden.insert(name).second)
      fail(ErrorCode::invalid_argument, "the initializer '{}' is overridden twice", name);
  }
  if (ports.outputs.empty()) return;
  for (const ValueDef& input : graph.inputs) names.insert(input.name);
  for (const NodeDef& node : graph.nodes) names.insert(node.outputs.begin(), node.outputs.end());
  for (const std::string& name : ports.outputs) {
    if (!name.empty() && names.contains(name)) continue;
    std::vector<std::string> own;
    for (const ValueDef& output : graph.outputs) own.push_back(format("'{}'", output.name));
    fail(ErrorCode::invalid_argument, "there is no value named '{}'; the model's outputs are {}",
         name, join(own));
  }
}

std::vector<TensorId> bind_inputs(const GraphDef& graph, const Ports& ports, Scope& scope) {
  std::vector<TensorId> inputs;
  for (const ValueDef& declared : graph.inputs) {
    if (!scope.has_initializer(declared.name))
      inputs.push_back(bind_input(declared.name, declared, scope));
  }
  for (const std::string& name : ports.overrides)
    inputs.push_back(bind_override(graph, name, scope));
  return inputs;
}

std::vector<TensorId> find_outputs(const GraphDef& graph, const Ports& ports, Scope& scope) {
  std::vector<TensorId> outputs;
  for (const std::string& name : ports.outputs) outputs.push_back(named_output(name, scope));
  if (!ports.outputs.empty()) return outputs;
  for (const ValueDef& declared : graph.outputs) {
    const DType dtype = scope.find(declared.name).dtype();
    expect(declared.type == ElementType::none || dtype_of(declared.type) == dtype,
           "the output '{}' is declared with another type than the {} that it has", declared.name,
           dtype);
    outputs.push_back(named_output(declared.name, scope));
  }
  return outputs;
}

std::vector<Tensor> overridable_inputs(const GraphDef& graph) {
  const NameSet stored = initializer_names(graph);
  std::vector<Tensor> inputs;
  for (const ValueDef& declared : graph.inputs) {
    if (!stored.contains(declared.name)) continue;
    try {
      inputs.push_back(declared_input(declared));
    } catch (const Error&) {
      continue;  // such as one of 4-bit numbers, which only a constant can have
    }
  }
  return inputs;
}

}  // namespace plait::onnx
