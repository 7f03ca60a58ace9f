// An ONNX file as plain data, which passes may edit before it is translated.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/model.h"

namespace plait::onnx {

// The format's number for a type of element. See tensors.h.
enum class ElementType : int32_t { none };

struct TensorDef {
  std::string name;
  ElementType type{};
  std::vector<int64_t> dims;
  SharedBytes bytes;  // not yet checked against the shape, and maybe misaligned
};

// What the file declares of a value.
struct ValueDef {
  static constexpr int64_t kOpen = -1;

  std::string name;
  ElementType type{};  // none for a sequence, a map or an optional
  std::optional<std::vector<int64_t>> dims;
  std::vector<std::string> dim_names;  // one for each of `dims`
};

struct GraphDef;

// A single number or text is a list of one.
struct AttributeDef {
  std::string name;
  std::vector<int64_t> integers;
  std::vector<float> reals;
  std::vector<std::string> texts;
  std::shared_ptr<const TensorDef> tensor;
  std::shared_ptr<GraphDef> graph;
  ElementType tensor_type{};  // if it is a type, and that of a tensor
  std::string reference;      // within a function: the caller's attribute that it stands for
  int64_t kind = 0;           // the format's number for it
};

struct NodeDef {
  std::string type;
  std::string domain;  // empty for the standard's own operators
  std::string overload;
  std::vector<std::string> inputs;  // one that is left out has no name
  std::vector<std::string> outputs;
  std::vector<AttributeDef> attributes;
  // These two are set once functions are inlined.
  int64_t opset = 0;  // of its domain
  Origin origin;

  // Null if it has none of that name.
  const AttributeDef* attribute(std::string_view name) const {
    const auto found = std::ranges::find(attributes, name, &AttributeDef::name);
    return found != attributes.end() ? &*found : nullptr;
  }
};

struct GraphDef {
  std::vector<NodeDef> nodes;  // in the file's order, which need not be that of their data
  std::vector<TensorDef> initializers;
  std::vector<ValueDef> inputs;
  std::vector<ValueDef> outputs;
  std::vector<ValueDef> values;  // some of the others
};

inline constexpr int64_t kNewestOpset = 29;

// The version of each domain.
using Opsets = std::map<std::string, int64_t, std::less<>>;

struct FunctionDef {
  NodeDef signature;  // its attributes are the defaults
  std::vector<NodeDef> nodes;
  Opsets opsets;
};

struct Document {
  GraphDef graph;
  Opsets opsets;
  std::vector<FunctionDef> functions;
  int64_t ir_version = 0;
  Texts metadata;
  Texts provenance;
};

}  // namespace plait::onnx
