#include "import/onnx/context.h"

#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

template <class T>
const T& only_item(const std::vector<T>& items, std::string_view name, const char* kind) {
  expect(items.size() == 1, "the attribute '{}' is not one {}", name, kind);
  return items[0];
}

}  // namespace

Context::Context(const NodeDef& node, Scope& scope)
    : node_(node),
      scope_(scope),
      attributes_read_(node.attributes.size()),
      results_(node.outputs.size()) {
  for (const std::string& name : node.inputs) {
    const Sequence* sequence = name.empty() ? nullptr : scope.find_sequence(name);
    inputs_.push_back({name.empty() || sequence != nullptr ? Value() : scope.find(name), sequence});
  }
  if (node.opset < 6) attribute("consumed_inputs");  // a hint that it may work in place
}

Value Context::stored_input(size_t i) {
  if (i >= inputs_.size()) return {};
  expect_supported(inputs_[i].sequence == nullptr, "input {} is a sequence", i);
  inputs_[i].is_read = true;
  return inputs_[i].value;
}

Value Context::optional_input(size_t i) {
  if (i < inputs_.size()) inputs_[i].gives_width = true;
  return stored_input(i);
}

Value Context::input(size_t i) {
  const Value value = optional_input(i);
  expect(static_cast<bool>(value), "input {} is missing", i);
  return value;
}

Values Context::inputs(size_t first) {
  Values values{input(first)};
  for (size_t i = first + 1; i < inputs_.size(); ++i) values.push_back(input(i));
  return values;
}

Value Context::list(size_t i, std::string_view name) {
  if (attribute(name) == nullptr) return optional_input(i);
  const Integers numbers = integers(name);
  return constant(emitter(), DType::i64, {std::ssize(numbers)}, numbers.data());
}

const Sequence& Context::sequence(size_t i) {
  if (i < inputs_.size() && inputs_[i].sequence != nullptr) return *inputs_[i].sequence;
  fail(ErrorCode::invalid_model, "input {} is not a sequence", i);
}

Datum Context::datum(size_t i) {
  const bool is_sequence = i < inputs_.size() && inputs_[i].sequence != nullptr;
  return is_sequence ? Datum(*inputs_[i].sequence) : stored_input(i);
}

void Context::give_datum(Datum result, size_t i) {
  if (i < results_.size()) results_[i] = std::move(result);
}

void Context::give_stored(Value result, size_t i) { give_datum(result, i); }

void Context::give(Value result, size_t i) {
  const auto first_float = std::ranges::find_if(inputs_, [](const Input& input) {
    return input.gives_width && input.value && is_float(input.value.dtype());
  });
  const DType dtype = first_float != inputs_.end() ? first_float->value.dtype() : result.dtype();
  const bool is_of_its_kind = widened(dtype) == widened(result.dtype());
  give_stored(is_of_its_kind ? in_width(result, dtype) : result, i);
}

const AttributeDef* Context::attribute(std::string_view name) {
  const AttributeDef* found = node_.attribute(name);
  if (found != nullptr) attributes_read_[found - node_.attributes.data()] = true;
  return found;
}

void Context::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) attribute(name);
}

int64_t Context::integer(std::string_view name, std::optional<int64_t> otherwise) {
  if (const AttributeDef* found = attribute(name))
    return only_item(found->integers, name, "integer");
  if (!otherwise) fail(ErrorCode::invalid_model, "the attribute '{}' is missing", name);
  return *otherwise;
}

float Context::real(std::string_view name, float otherwise) {
  const AttributeDef* found = attribute(name);
  return found != nullptr ? only_item(found->reals, name, "float") : otherwise;
}

std::string_view Context::text(std::string_view name, std::string_view otherwise) {
  const AttributeDef* found = attribute(name);
  return found != nullptr ? only_item(found->texts, name, "string") : otherwise;
}

Integers Context::integers(std::string_view name) {
  const AttributeDef* found = attribute(name);
  if (found == nullptr) return {};
  expect(found->reals.empty() && found->texts.empty(),
         "the attribute '{}' is not a list of integers", name);
  return found->integers;
}

std::vector<float> Context::reals(std::string_view name) {
  const AttributeDef* found = attribute(name);
  if (found == nullptr) return {};
  expect(found->integers.empty() && found->texts.empty(),
         "the attribute '{}' is not a list of floats", name);
  return found->reals;
}

const GraphDef& Context::graph(std::string_view name) {
  const AttributeDef* found = attribute(name);
  if (found == nullptr || !found->graph)
    fail(ErrorCode::invalid_model, "the graph '{}' is missing", name);
  return *found->graph;
}

size_t Context::position_among(std::string_view name,
                               std::initializer_list<std::string_view> options) {
  const auto* found = std::ranges::find(options, text(name));
  expect_supported(found != options.end(), "its {} is '{}'; expected {}", name, text(name),
                   join(options, " or "));
  return found - options.begin();
}

Value Context::as(std::string_view type, const Values& inputs, int64_t opset) {
  const NodeDef standard{.type = std::string(type),
                         .outputs = {node_.type},
                         .attributes = node_.attributes,
                         .opset = opset,
                         .origin = {node_.origin.index, std::string(type), node_.origin.subgraph}};
  Context op(standard, scope_);
  for (const Value& input : inputs) op.inputs_.push_back({input});
  op.attributes_read_ = attributes_read_;
  find_translator(standard)->translate(op);
  attributes_read_ = op.attributes_read_;
  return std::get<Value>(op.results_[0]);
}

const std::vector<Datum>& Context::finish() const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    expect_supported(inputs_[i].is_read || !inputs_[i].value, "input {} is not supported", i);
  }
  for (size_t i = 0; i < attributes_read_.size(); ++i) {
    expect_supported(attributes_read_[i], "the attribute '{}' is not supported",
                     node_.attributes[i].name);
  }
  for (size_t i = 0; i < results_.size(); ++i) {
    const Value* tensor = std::get_if<Value>(&results_[i]);
    expect_supported(!wants(i) || tensor == nullptr || *tensor, "output {} is not supported", i);
  }
  return results_;
}

}  // namespace plait::onnx
