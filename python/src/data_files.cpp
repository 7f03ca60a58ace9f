#include "data_files.h"

#include <protozero/pbf_reader.hpp>
#include <set>

#include "import/onnx/external.h"
#include "import/onnx/onnx.h"
#include "import/onnx/schema.h"
#include "import/tflite/tflite.h"

namespace plait::python {
namespace {

namespace schema = onnx::schema;

enum class Message : uint8_t { model, function, graph, node, attribute, tensor };

struct Nesting {
  Message outer;
  uint32_t field;
  Message inner;
};

// Every way that leads to a tensor.
constexpr Nesting kNestings[] = {
    {Message::model, schema::model::kGraph, Message::graph},
    {Message::model, schema::model::kFunction, Message::function},
    {Message::function, schema::function::kNode, Message::node},
    {Message::function, schema::function::kDefault, Message::attribute},
    {Message::graph, schema::graph::kNode, Message::node},
    {Message::graph, schema::graph::kInitializer, Message::tensor},
    {Message::node, schema::node::kAttribute, Message::attribute},
    {Message::attribute, schema::attribute::kGraph, Message::graph},
    {Message::attribute, schema::attribute::kTensor, Message::tensor},
};

std::string last_text(protozero::pbf_reader message, uint32_t field) {
  std::string text;
  while (message.next(field)) text = message.get_string();
  return text;
}

void add_location(protozero::pbf_reader tensor, std::set<std::string>& locations) {
  bool is_external = false;
  for (auto fields = tensor; fields.next(schema::tensor::kIsExternal);) {
    is_external = fields.get_int64() != 0;
  }
  std::string location;
  while (tensor.next(schema::tensor::kExternal)) {
    const protozero::pbf_reader entry = tensor.get_message();
    if (last_text(entry, schema::entry::kKey) != "location") continue;
    location = last_text(entry, schema::entry::kValue);
  }
  if (is_external) locations.insert(location);
}

void add_locations(Message kind, protozero::pbf_reader message, std::set<std::string>& locations) {
  if (kind == Message::tensor) return add_location(message, locations);
  for (const Nesting& nesting : kNestings) {
    for (auto fields = message; nesting.outer == kind && fields.next(nesting.field);) {
      add_locations(nesting.inner, fields.get_message(), locations);
    }
  }
}

}  // namespace

std::map<std::string, SharedBytes> data_files(const SharedBytes& model, const std::string& path) {
  if (tflite::recognizes(model) || !onnx::recognizes(model)) return {};
  std::set<std::string> locations;
  add_locations(Message::model, {model.text().data(), model.size()}, locations);
  onnx::ExternalFiles external(path);
  std::map<std::string, SharedBytes> files;
  for (const std::string& location : locations) {
    files[location] = external.read({{"location", location}});
  }
  return files;
}

}  // namespace plait::python
