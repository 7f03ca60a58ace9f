#include "import/onnx/custom.h"

#include "import/onnx/alignment.h"
#include "import/onnx/schema.h"
#include "import/onnx/tensors.h"

namespace plait::onnx {
namespace {

CustomAttribute custom_attribute(const AttributeDef& stored) {
  using namespace schema::attribute;
  CustomAttribute attribute{.name = stored.name, .is_list = stored.kind >= kManyReals};
  if (stored.kind == kOneInteger || stored.kind == kManyIntegers) {
    attribute.integers = stored.integers;
  } else if (stored.kind == kOneReal || stored.kind == kManyReals) {
    attribute.kind = PLAIT_ATTRIBUTE_FLOATS;
    attribute.floats = stored.reals;
  } else if (stored.kind == kOneText || stored.kind == kManyTexts) {
    attribute.kind = PLAIT_ATTRIBUTE_TEXTS;
    attribute.texts = stored.texts;
  } else {
    expect_supported(stored.kind == kOneTensor && stored.tensor,
                     "a kernel cannot be given the attribute '{}', which is no number, text or "
                     "tensor",
                     stored.name);
    attribute.kind = PLAIT_ATTRIBUTE_TENSOR;
    attribute.tensor = constant_of(*stored.tensor);
    if (attribute.tensor.blocks) fail_for_packed_elements();
    attribute.tensor.constant = aligned_copy(attribute.tensor.constant);
  }
  return attribute;
}

// Open dimensions are the same only if they have one name.
bool is_same_shape(const ValueDef& a, const ValueDef& b) {
  if (a.dims != b.dims || a.dim_names != b.dim_names) return false;
  for (size_t axis = 0; axis < a.dim_names.size(); ++axis) {
    if ((*a.dims)[axis] == ValueDef::kOpen && a.dim_names[axis].empty()) return false;
  }
  return true;
}

// `first` is the declaration of the node's first input. Either may be null.
Custom::Default default_for(const ValueDef* output, const ValueDef* first, bool has_first) {
  using enum Custom::Default;
  if (output == nullptr || !output->dims) return has_first ? first_input : none;
  if (first != nullptr && is_same_shape(*output, *first)) return first_input;
  return std::ranges::count(*output->dims, ValueDef::kOpen) == 0 ? declared : none;
}

DType type_of_output(const ValueDef* declared, Value first, size_t index) {
  if (declared != nullptr && declared->type != ElementType::none) return dtype_of(declared->type);
  expect_supported(static_cast<bool>(first), "the file declares no type for output {}", index);
  return first.dtype();
}

}  // namespace

bool may_be_custom(const NodeDef& node) {
  return !node.domain.empty() && !node.domain.starts_with("ai.onnx.ml") &&
         !node.domain.starts_with("ai.onnx.preview");
}

std::string custom_name(const NodeDef& node) { return node.domain + "::" + node.type; }

void translate_custom(Context& op) {
  const NodeDef& node = op.node();
  std::vector<CustomAttribute> attributes;
  for (const AttributeDef& each : node.attributes) {
    op.ignore({each.name});
    attributes.push_back(custom_attribute(each));
  }
  Custom custom{.name = custom_name(node),
                .attributes = std::make_shared<decltype(attributes)>(std::move(attributes))};

  std::vector<TensorId> inputs;
  for (size_t i = 0; i < op.input_count(); ++i) {
    const Value input = op.stored_input(i);
    inputs.push_back(input ? input.id() : kAbsent);
  }
  const Value first = op.stored_input(0);
  const ValueDef* declared_first = first ? op.scope().declaration(node.inputs[0]) : nullptr;

  std::vector<TensorId> outputs;
  for (size_t i = 0; i < op.output_count(); ++i) {
    const ValueDef* declared = op.scope().declaration(node.outputs[i]);
    custom.defaults.push_back(default_for(declared, declared_first, static_cast<bool>(first)));
    outputs.push_back(op.emitter().add_tensor({.dtype = type_of_output(declared, first, i)}, {}));
    op.give_stored({op.emitter(), outputs.back()}, i);
  }
  op.emitter().add(custom, std::move(inputs), std::move(outputs));
}

}  // namespace plait::onnx
