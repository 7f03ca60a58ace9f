// Copies an ONNX file field by field, and rewrites only the messages that lead to a tensor.
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/text.h"
#include "export/new_weights.h"
#include "graph/node.h"
#include "import/onnx/schema.h"
#include "import/onnx/tensors.h"

namespace plait {
namespace {

namespace pb = onnx::schema;

struct ProtoField {
  uint32_t number;
  std::string_view whole;    // as it is encoded, with its number
  std::string_view content;  // of a message, a text or a packed list
  int64_t integer = 0;
};

// The importer has read the same bytes, so they are sound.
std::vector<ProtoField> proto_fields(std::string_view message) {
  std::vector<ProtoField> fields;
  protozero::pbf_reader reader(message.data(), message.size());
  for (const char* start = message.data(); reader.next(); start = reader.data().data()) {
    ProtoField& field = fields.emplace_back(ProtoField{reader.tag()});
    if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      field.integer = reader.get_int64();
    } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      field.content = {view.data(), view.size()};
    } else {
      reader.skip();
    }
    field.whole = {start, reader.data().data()};
  }
  return fields;
}

// The first of that number, or an empty one.
ProtoField proto_field(std::string_view message, uint32_t number) {
  for (const ProtoField& field : proto_fields(message)) {
    if (field.number == number) return field;
  }
  return {number};
}

void check_proto_size(size_t bytes) {
  expect_supported(bytes <= INT32_MAX,
                   "with its external data the model passes 2 GB, which is all that one ONNX file "
                   "can hold");
}

std::string bytes_field(uint32_t number, std::string_view content) {
  check_proto_size(content.size());
  std::string field;
  protozero::pbf_writer(field).add_bytes(number, content.data(), content.size());
  return field;
}

std::string integer_field(uint32_t number, int64_t value) {
  std::string field;
  protozero::pbf_writer(field).add_int64(number, value);
  return field;
}

int64_t element_code(const Tensor& tensor) {
  return static_cast<int64_t>(onnx::element_type_of(tensor.dtype));
}

std::string tensor_message(const Tensor& tensor, std::string_view values) {
  std::string message;
  for (const int64_t length : tensor.shape) message += integer_field(pb::tensor::kDims, length);
  message += integer_field(pb::tensor::kType, element_code(tensor));
  message += bytes_field(pb::tensor::kName, tensor.name);
  return message += bytes_field(pb::tensor::kBytes, values);
}

std::string declaration_message(const Tensor& tensor) {
  std::string shape;
  for (const int64_t length : tensor.shape) {
    shape += bytes_field(pb::shape::kDimension, integer_field(pb::dimension::kLength, length));
  }
  const std::string type = integer_field(pb::tensor_type::kElement, element_code(tensor)) +
                           bytes_field(pb::tensor_type::kShape, shape);
  return bytes_field(pb::value::kName, tensor.name) +
         bytes_field(pb::value::kType, bytes_field(pb::type::kTensor, type));
}

// The importer has checked that the range lies within that file.
std::string_view external_data(std::string_view tensor, const NamedFiles& files) {
  onnx::TensorDef def;
  std::map<std::string_view, std::string_view> place;
  for (const ProtoField& field : proto_fields(tensor)) {
    if (field.number == pb::tensor::kType) def.type = static_cast<onnx::ElementType>(field.integer);
    if (field.number == pb::tensor::kExternal) {
      place[proto_field(field.content, pb::entry::kKey).content] =
          proto_field(field.content, pb::entry::kValue).content;
    }
    if (field.number != pb::tensor::kDims) continue;
    if (field.content.data() == nullptr) def.dims.push_back(field.integer);
    for (const char* next = field.content.begin(); next != field.content.end();) {
      def.dims.push_back(
          static_cast<int64_t>(protozero::decode_varint(&next, field.content.end())));
    }
  }
  const auto file = files.find(place["location"]);
  expect_supported(file != files.end(), "the external data in '{}' is gone", place["location"]);
  return file->second.text().substr(
      parse_integer(place["offset"]).value_or(0),
      parse_integer(place["length"]).value_or(onnx::stored_bytes(def)));
}

enum class ProtoKind : uint8_t { function, graph, node, attribute, tensor };

// The ways by which one message holds another that may hold a tensor.
struct Nesting {
  ProtoKind outer;
  uint32_t field;
  ProtoKind inner;
};

constexpr Nesting kNestings[] = {
    {ProtoKind::function, pb::function::kNode, ProtoKind::node},
    {ProtoKind::function, pb::function::kDefault, ProtoKind::attribute},
    {ProtoKind::graph, pb::graph::kNode, ProtoKind::node},
    {ProtoKind::graph, pb::graph::kInitializer, ProtoKind::tensor},
    {ProtoKind::node, pb::node::kAttribute, ProtoKind::attribute},
    {ProtoKind::attribute, pb::attribute::kTensor, ProtoKind::tensor},
    {ProtoKind::attribute, pb::attribute::kGraph, ProtoKind::graph},
};

class OnnxPatcher {
 public:
  OnnxPatcher(const Package& source, std::span<const NewWeight> weights) : source_(source) {
    const auto& tensors = source.model.main().tensors;
    for (const StoredFloats& stored : source.model.stored_floats) {
      const Tensor& tensor = tensors[stored.tensor];
      constants_[tensor.name] = {&tensor, tensor.constant.text()};
    }
    for (const auto& [stored, bytes] : weights) {
      const Tensor& tensor = tensors[stored.tensor];
      constants_[tensor.name] = {&tensor, bytes.text(), true};
    }
  }

  std::string model(const Texts& metadata) {
    std::string out;
    for (const ProtoField& field : proto_fields(source_.onnx_file.text())) {
      if (field.number == pb::model::kGraph) {
        out += bytes_field(field.number, main_graph(field.content));
      } else if (field.number == pb::model::kFunction) {
        out += bytes_field(field.number, inlined(ProtoKind::function, field.content));
      } else if (field.number != pb::model::kMetadata ||
                 !metadata.contains(proto_field(field.content, pb::entry::kKey).content)) {
        out += field.whole;
      }
    }
    for (const auto& [key, text] : metadata) {
      out += bytes_field(pb::model::kMetadata,
                         bytes_field(pb::entry::kKey, key) + bytes_field(pb::entry::kValue, text));
    }
    check_proto_size(out.size());
    return out;
  }

 private:
  struct Constant {
    const Tensor* tensor = nullptr;
    std::string_view values;
    bool is_new = false;
    bool is_written = false;

    std::string write() {
      is_written = true;
      return tensor_message(*tensor, values);
    }
  };

  // Of the name that the message has in that field. Null if it is no stored float.
  Constant* constant_named(std::string_view message, uint32_t number) {
    const auto found = constants_.find(proto_field(message, number).content);
    return found != constants_.end() ? &found->second : nullptr;
  }

  std::string main_graph(std::string_view graph) {
    std::string out;
    for (const ProtoField& field : proto_fields(graph)) {
      if (field.number == pb::graph::kInitializer) {
        out += bytes_field(field.number, initializer(field.content));
      } else {
        out += field.number == pb::graph::kNode ? main_node(field.content) : field.whole;
      }
    }
    for (const auto& [name, constant] : constants_) {
      expect_supported(constant.is_written || !constant.is_new,
                       "'{}' cannot be saved, since it is defined within a function", name);
    }
    return out;
  }

  std::string initializer(std::string_view tensor) {
    Constant* constant = constant_named(tensor, pb::tensor::kName);
    return constant != nullptr && constant->is_new ? constant->write() : with_own_data(tensor);
  }

  // The fields of the graph that take the node's place. A stored float that a node gives comes from
  // a Constant, or from an Identity, which keeps its value when its source changes.
  std::string main_node(std::string_view node) {
    Constant* result = constant_named(node, pb::node::kOutput);
    const Constant* source = constant_named(node, pb::node::kInput);
    if (result == nullptr || !(result->is_new || (source != nullptr && source->is_new))) {
      return bytes_field(pb::graph::kNode, inlined(ProtoKind::node, node));
    }
    if (source == nullptr) return bytes_field(pb::graph::kNode, constant_node(node, *result));
    std::string fields = bytes_field(pb::graph::kInitializer, result->write());
    // Before that version, each initializer had to be listed as an input too.
    if (proto_field(source_.onnx_file.text(), pb::model::kIrVersion).integer < 4) {
      fields += bytes_field(pb::graph::kInput, declaration_message(*result->tensor));
    }
    return fields;
  }

  // It stays a node, since only a file without initializers has its weights in such nodes.
  static std::string constant_node(std::string_view node, Constant& constant) {
    std::string out;
    for (const ProtoField& field : proto_fields(node)) {
      if (field.number != pb::node::kAttribute) out += field.whole;
    }
    std::string attribute = bytes_field(pb::attribute::kName, "value");
    attribute += bytes_field(pb::attribute::kTensor, constant.write());
    attribute += integer_field(pb::attribute::kKind, pb::attribute::kOneTensor);
    return out += bytes_field(pb::node::kAttribute, attribute);
  }

  // The message, with all external data moved into it.
  std::string inlined(ProtoKind kind, std::string_view message) const {
    if (kind == ProtoKind::tensor) return with_own_data(message);
    std::string out;
    for (const ProtoField& field : proto_fields(message)) {
      const Nesting* nesting = std::ranges::find_if(kNestings, [&](const Nesting& each) {
        return each.outer == kind && each.field == field.number;
      });
      out += nesting == std::end(kNestings)
                 ? field.whole
                 : bytes_field(field.number, inlined(nesting->inner, field.content));
    }
    return out;
  }

  std::string with_own_data(std::string_view tensor) const {
    if (proto_field(tensor, pb::tensor::kIsExternal).integer == 0) return std::string(tensor);
    std::string out;
    for (const ProtoField& field : proto_fields(tensor)) {
      const bool tells_place = field.number == pb::tensor::kExternal ||
                               field.number == pb::tensor::kIsExternal ||
                               field.number == pb::tensor::kBytes;
      if (!tells_place) out += field.whole;
    }
    return out += bytes_field(pb::tensor::kBytes, external_data(tensor, source_.files));
  }

  const Package& source_;
  std::map<std::string_view, Constant> constants_;  // the stored floats
};

// How many nodes have read each of some constants so far.
using ReadCounts = std::map<std::string_view, int>;

// The fields of the graph that take a node's place. After a constant's first reader, the others
// read an Identity of it, which the importer takes for a weight of its own.
std::string with_own_inputs(std::string_view node, ReadCounts& reads) {
  if (proto_field(node, pb::node::kType).content == "Identity") {
    return bytes_field(pb::graph::kNode, node);
  }
  std::string copies;
  std::string own;
  for (const ProtoField& field : proto_fields(node)) {
    const auto count = field.number == pb::node::kInput ? reads.find(field.content) : reads.end();
    if (count == reads.end() || count->second++ == 0) {
      own += field.whole;
      continue;
    }
    const std::string name = format("{}#{}", field.content, count->second);
    own += bytes_field(pb::node::kInput, name);
    copies += bytes_field(pb::graph::kNode, std::string(field.whole) +
                                                bytes_field(pb::node::kOutput, name) +
                                                bytes_field(pb::node::kType, "Identity"));
  }
  return copies + bytes_field(pb::graph::kNode, own);
}

// The message, with each field of that number replaced by the fields that `edit` makes of it.
std::string with_fields_edited(std::string_view message, uint32_t number,
                               FunctionRef<std::string(std::string_view)> edit) {
  std::string out;
  for (const ProtoField& field : proto_fields(message)) {
    field.number == number ? out += edit(field.content) : out += field.whole;
  }
  return out;
}

}  // namespace

std::string onnx_with_untied_weights(const Package& source,
                                     std::span<const StoredFloats> constants) {
  ReadCounts reads;
  for (const StoredFloats& constant : constants) {
    reads[source.model.main().tensors[constant.tensor].name] = 0;
  }
  const auto edit_node = [&](std::string_view node) { return with_own_inputs(node, reads); };
  const auto edit_graph = [&](std::string_view graph) {
    return bytes_field(pb::model::kGraph, with_fields_edited(graph, pb::graph::kNode, edit_node));
  };
  return with_fields_edited(onnx_with_weights(source, {}, {}), pb::model::kGraph, edit_graph);
}

std::string onnx_with_weights(const Package& source, std::span<const NewWeight> weights,
                              const Texts& metadata) {
  check_proto_size(source.model.file_bytes);  // before any is copied
  return OnnxPatcher(source, weights).model(metadata);
}

}  // namespace plait
