// All that a translator sees: one node's operands and attributes.
//
// Whatever input or attribute the translator has not asked for gets the node refused, so nothing
// that a newer opset adds is ignored by accident.
#pragma once

#include "import/onnx/scope.h"

namespace plait::onnx {

class Context {
 public:
  Context(const NodeDef& node, Scope& scope);

  const NodeDef& node() const { return node_; }
  int64_t opset() const { return node_.opset; }
  const Origin& origin() const { return node_.origin; }
  Scope& scope() const { return scope_; }
  Emitter& emitter() const { return scope_.emitter(); }

  size_t input_count() const { return inputs_.size(); }
  // The first float among the inputs that are read with these three gives its width to the results.
  Value input(size_t i = 0);
  Value optional_input(size_t i);
  Values inputs(size_t first = 0);
  // The same for one that has no say in that. It may be left out.
  Value stored_input(size_t i);
  // An input in newer opsets, and a list among the attributes in older ones. It may be left out.
  Value list(size_t i, std::string_view name);
  const Sequence& sequence(size_t i);
  // A sequence, or else the stored input.
  Datum datum(size_t i);

  size_t output_count() const { return results_.size(); }
  bool wants(size_t i) const { return i < results_.size() && !node_.outputs[i].empty(); }
  void give(Value result, size_t i = 0);
  // In the type that it has.
  void give_stored(Value result, size_t i = 0);
  void give_datum(Datum result, size_t i = 0);

  // Null if the node has none of that name.
  const AttributeDef* attribute(std::string_view name);
  void ignore(std::initializer_list<std::string_view> names);
  int64_t integer(std::string_view name, std::optional<int64_t> otherwise = std::nullopt);
  bool flag(std::string_view name, bool otherwise = false) { return integer(name, otherwise) != 0; }
  float real(std::string_view name, float otherwise);
  std::string_view text(std::string_view name, std::string_view otherwise = {});
  // Empty if it is left out.
  Integers integers(std::string_view name);
  std::vector<float> reals(std::string_view name);
  const GraphDef& graph(std::string_view name);

  // The position of a text among `options`, as the enum that lists them alike.
  template <class Choice>
  Choice choice(std::string_view name, std::initializer_list<std::string_view> options,
                Choice otherwise = {}) {
    return attribute(name) != nullptr ? static_cast<Choice>(position_among(name, options))
                                      : otherwise;
  }

  // The result of a standard operator on these inputs, with this node's attributes.
  Value as(std::string_view type, const Values& inputs, int64_t opset = kNewestOpset);

  // The outputs, once the translator is done.
  const std::vector<Datum>& finish() const;

 private:
  struct Input {
    Value value;
    const Sequence* sequence = nullptr;
    bool is_read = false;
    bool gives_width = false;
  };

  size_t position_among(std::string_view name, std::initializer_list<std::string_view> options);

  const NodeDef& node_;
  Scope& scope_;
  std::vector<Input> inputs_;
  std::vector<bool> attributes_read_;
  std::vector<Datum> results_;
};

}  // namespace plait::onnx
