#include "import/onnx/scope.h"

#include "import/onnx/order.h"
#include "import/onnx/tensors.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// Thrown for a value whose node was passed over.
struct DependsOnRefusal {};

}  // namespace

Scope::Scope(const GraphDef& graph, Emitter& emitter, Refusals& refusals)
    : graph_(graph), emitter_(emitter), refusals_(refusals) {
  for (const TensorDef& tensor : graph.initializers) initializers_[tensor.name] = &tensor;
  for (const auto* values : {&graph.values, &graph.outputs, &graph.inputs}) {
    for (const ValueDef& value : *values) declarations_[value.name] = &value;
  }
}

Scope::Scope(const GraphDef& graph, Emitter& emitter, Scope& outer)
    : Scope(graph, emitter, outer.refusals_) {
  outer_ = &outer;
}

void Scope::bind(std::string_view name, Value value) {
  expect(values_.emplace(name, value).second, "'{}' gets its value twice", name);
}

void Scope::bind_datum(std::string_view name, Datum datum) {
  auto* sequence = std::get_if<Sequence>(&datum);
  bind(name, sequence != nullptr ? Value() : std::get<Value>(datum));
  if (sequence != nullptr) sequences_[name] = std::move(*sequence);
}

Datum Scope::find_datum(std::string_view name) {
  const Sequence* sequence = find_sequence(name);
  return sequence != nullptr ? Datum(*sequence) : find(name);
}

const Sequence* Scope::find_sequence(std::string_view name) const {
  if (const auto known = sequences_.find(name); known != sequences_.end()) return &known->second;
  const bool is_local = values_.contains(name) || has_initializer(name);
  return is_local || outer_ == nullptr ? nullptr : outer_->find_sequence(name);
}

Value Scope::find(std::string_view name) {
  expect_supported(!sequences_.contains(name),
                   "'{}' is a sequence or an optional, which cannot be a model's output", name);
  if (const auto known = values_.find(name); known != values_.end()) {
    if (!known->second) throw DependsOnRefusal{};
    return known->second;
  }
  if (const auto stored = initializers_.find(name); stored != initializers_.end()) {
    const TensorId id = emitter_.graph().tensors.add(constant_of(*stored->second));
    emitter_.note_stored(id);
    return values_[stored->first] = {emitter_, id};
  }
  if (outer_ == nullptr)
    fail(ErrorCode::invalid_model, "'{}' is read before anything writes it", name);
  return outer_->find(name).within(emitter_);
}

const ValueDef* Scope::declaration(std::string_view name) const {
  const auto found = declarations_.find(name);
  return found != declarations_.end() ? found->second : nullptr;
}

void Scope::take_declaration(std::string_view name, Value value) {
  const ValueDef* declared = declaration(name);
  if (declared == nullptr || !declared->dims) return;
  emitter_.suggest_shape(value.id(), placeholder_shape(*declared->dims));
}

void Scope::translate(const NodeDef& node) {
  emitter_.set_origin(node.origin);
  Context op(node, *this);
  const size_t older_tensors = emitter_.graph().tensors.size();
  find_translator(node)->translate(op);
  const std::vector<Datum>& results = op.finish();
  emitter_.catch_up();
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string& name = node.outputs[i];
    if (name.empty()) continue;
    bind_datum(name, results[i]);
    const Value* tensor = std::get_if<Value>(&results[i]);
    if (tensor == nullptr || index_of(tensor->id()) < older_tensors) continue;
    emitter_.rename(tensor->id(), name);
    take_declaration(name, *tensor);
    // Some exporters keep no weight in an initializer.
    if (node.type == "Constant" && initializers_.empty()) emitter_.note_stored(tensor->id());
  }
}

bool Scope::try_to_translate(const NodeDef& node) {
  if (find_translator(node) == nullptr) return false;  // those are refused ahead
  try {
    translate(node);
    return true;
  } catch (const DependsOnRefusal&) {
    return false;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported)
      fail(error.code(), "{}: {}", node.origin, error.what());
    refusals_.add(node.origin, error.what());
    return false;
  }
}

void Scope::translate_nodes() {
  for (const NodeDef* node : nodes_in_data_order(graph_)) {
    if (try_to_translate(*node)) continue;
    emitter_.drop_unchecked();
    for (const std::string& name : node->outputs) values_[name] = {};
  }
}

}  // namespace plait::onnx
