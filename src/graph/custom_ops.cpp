#include "graph/custom_ops.h"

#include "base/shared_library.h"

namespace plait {
namespace {

plait_operand operand_for(const Tensor& tensor) {
  const bool has_one_scale = tensor.quantization.scales.size() == 1;
  return {static_cast<plait_dtype>(tensor.dtype),
          tensor.rank(),
          tensor.shape.data(),
          has_one_scale ? tensor.scale() : 0,
          has_one_scale ? tensor.zero_point() : 0,
          tensor.bytes(),
          const_cast<std::byte*>(tensor.constant.data())};
}

std::string input_shapes_of(const Node& node) {
  std::vector<Shape> shapes;
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (node.has_input(i)) shapes.push_back(node.input(i).shape);
  }
  return join(shapes);
}

std::string all_shapes_of(const Node& node) {
  std::string shapes = input_shapes_of(node) + " to ";
  for (size_t i = 0; i < node.output_count(); ++i) shapes += to_string(node.output(i).shape);
  return shapes;
}

}  // namespace

void CustomRegistry::take_declarations(const IdVector<GraphId, Graph>& graphs,
                                       const std::vector<Origin>& operators) {
  for (const Graph& graph : graphs) {
    for (const Operation& operation : graph.operations) {
      const auto* custom = operation.as<Custom>();
      if (custom == nullptr) continue;
      declared_shapes_[custom->name].insert(all_shapes_of(graph.node(operation)));
    }
  }
  for (const Origin& origin : operators) {
    if (!declared_shapes_.contains(origin.name)) built_in_.insert(origin.name);
  }
}

// A model that was built rather than imported has declared nothing.
bool CustomRegistry::is_as_declared(const std::string& name, const Node& node) const {
  const auto declared = declared_shapes_.find(name);
  return declared == declared_shapes_.end() || declared->second.contains(all_shapes_of(node));
}

void CustomRegistry::add(const plait_custom_op& op) {
  if (op.name == nullptr || op.run == nullptr) {
    fail(ErrorCode::invalid_argument, "a custom operator needs a name and a run function");
  }
  expect_supported(!built_in_.contains(op.name),
                   "a kernel for '{}' would never be called: that operator is built in, and was "
                   "translated when the model was opened; leave the kernel out, or rename the "
                   "operator in the model",
                   op.name);
  if (!ops_.emplace(op.name, op).second) {
    fail(ErrorCode::invalid_argument, "the custom operator '{}' is registered twice", op.name);
  }
}

void CustomRegistry::load(const std::string& library) {
  // A bare name would send the loader searching the system's folders.
  const std::string path = library.find('/') == std::string::npos ? "./" + library : library;
  const auto list = reinterpret_cast<decltype(&plait_custom_ops)>(
      with_context([] { return "cannot load custom operators"; },
                   [&] { return load_symbol(path, "plait_custom_ops"); }));
  CustomRegistry extended = *this;
  for (const plait_custom_op* op = list(); op != nullptr && op->name != nullptr; ++op) {
    extended.add(*op);
  }
  *this = std::move(extended);
}

const plait_custom_op& CustomRegistry::at(const std::string& name) const {
  expect_supported(contains(name), "no kernel is registered for the custom operator '{}'", name);
  return ops_.at(name);
}

CustomCall::Attribute::Attribute(const CustomAttribute& attribute)
    : plait_attribute{attribute.name.c_str(), attribute.kind, attribute.is_list ? 1 : 0},
      operand(operand_for(attribute.tensor)) {
  for (const std::string& text : attribute.texts) {
    starts.push_back(text.c_str());
    lengths.push_back(text.size());
  }
  const bool is_tensor = kind == PLAIT_ATTRIBUTE_TENSOR;
  count = is_tensor ? 1 : attribute.integers.size() + attribute.floats.size() + starts.size();
  integers = attribute.integers.data();
  floats = attribute.floats.data();
  texts = starts.data();
  text_bytes = lengths.data();
  tensor = is_tensor ? &operand : nullptr;
}

CustomCall::CustomCall(const CustomRegistry& registry, const Custom& op, const Node& node)
    : registry_(registry),
      op_(op),
      node_(node),
      kernel_(registry.at(op.name)),
      operands_(node.input_count() + node.output_count()) {
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (node.has_input(i)) operands_[i] = operand_for(node.input(i));
    pointers_.push_back(node.has_input(i) ? &operands_[i] : nullptr);
  }
  for (size_t i = 0; i < node.output_count(); ++i) {
    pointers_.push_back(&(operands_[node.input_count() + i] = operand_for(node.output(i))));
  }
  for (size_t i = 0; op.attributes && i < op.attributes->size(); ++i) {
    attribute_pointers_.push_back(&attributes_.emplace_back((*op.attributes)[i]));
  }
  call_.shapes.resize(node.output_count());
  static_cast<plait_custom_call&>(call_) = {kernel_.user_data,
                                            op.options.data(),
                                            op.options.size(),
                                            node.input_count(),
                                            pointers_.data(),
                                            node.output_count(),
                                            pointers_.data() + node.input_count(),
                                            set_output_shape,
                                            attribute_pointers_.size(),
                                            attribute_pointers_.data()};
}

void CustomCall::set_output_shape(const plait_custom_call* call, size_t index, const int64_t* dims,
                                  size_t rank) noexcept {
  auto& self = const_cast<Call&>(static_cast<const Call&>(*call));
  if (index >= self.shapes.size() || rank > kMaxRank || (dims == nullptr && rank > 0)) {
    self.misuse = "set_output_shape got an index or a rank that is out of range";
  } else {
    self.shapes[index] = Shape(dims, dims + rank);
  }
}

Shape CustomCall::default_shape(size_t output) const {
  using enum Custom::Default;
  const Custom::Default rule = op_.defaults.empty() ? declared : op_.defaults[output];
  if (rule == first_input) return node_.input().shape;
  expect(rule == declared,
         "its kernel sets no shape for output {}, and the file leaves it open; the kernel needs an "
         "`infer` that sets it",
         output);
  expect(registry_.is_as_declared(op_.name, node_),
         "its kernel sets no shape for output {}, and the file's {} is not meant for inputs of "
         "{}; the kernel needs an `infer` that sets it",
         output, node_.output(output).shape, input_shapes_of(node_));
  return node_.output(output).shape;
}

std::vector<Shape> CustomCall::infer() {
  // The kernel sees each output with the shape that it has by default.
  for (size_t i = 0; i < op_.defaults.size(); ++i) {
    if (op_.defaults[i] != Custom::Default::first_input) continue;
    plait_operand& output = operands_[call_.input_count + i];
    output.rank = operands_[0].rank;
    output.dims = operands_[0].dims;
    output.bytes = node_.input().elements() * size_of(node_.output(i).dtype);
  }
  const char* refusal = kernel_.infer != nullptr ? kernel_.infer(&call_) : nullptr;
  if (refusal == nullptr) refusal = call_.misuse;
  if (refusal != nullptr) fail(ErrorCode::invalid_model, "{}", refusal);
  std::vector<Shape> shapes;
  for (const std::optional<Shape>& shape : call_.shapes) {
    shapes.push_back(shape ? *shape : default_shape(shapes.size()));
  }
  return shapes;
}

void CustomCall::run() {
  if (const char* reason = kernel_.run(&call_)) fail(ErrorCode::run_failed, "{}", reason);
}

}  // namespace plait
