#include "import/onnx/parse.h"

#include <protozero/pbf_reader.hpp>

#include "import/onnx/schema.h"
#include "import/onnx/tensors.h"

namespace plait::onnx {
namespace {

constexpr int kMaxGraphNesting = 32;
// Two bytes of a file can be a message that takes hundreds in memory.
constexpr int64_t kMaxMessages = 1 << 22;

// The fields of one message. Unlike protozero, it checks that each is stored as it is read.
class Fields {
 public:
  explicit Fields(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  bool next() { return reader_.next(); }
  uint32_t number() const { return reader_.tag(); }
  void skip() { reader_.skip(); }

  int64_t integer() { return checked(Wire::varint).get_int64(); }
  std::string_view bytes() {
    const protozero::data_view view = checked(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  // A repeated field may come packed, or one number at a time.
  void append_to(std::vector<int64_t>& list) {
    if (reader_.wire_type() == Wire::varint) return list.push_back(integer());
    for (const int64_t item : checked(Wire::length_delimited).get_packed_int64()) {
      list.push_back(item);
    }
  }

  template <std::floating_point Real>
  void append_to(std::vector<Real>& list) {
    if (reader_.wire_type() != Wire::length_delimited) {
      return list.push_back(sizeof(Real) == 4 ? checked(Wire::fixed32).get_float()
                                              : checked(Wire::fixed64).get_double());
    }
    const std::string_view packed = bytes();
    expect(packed.size() % sizeof(Real) == 0, "the file is damaged: a list ends within a number");
    const size_t old_size = list.size();
    list.resize(old_size + packed.size() / sizeof(Real));
    copy_bytes(list.data() + old_size, packed.data(), packed.size());
  }

 private:
  using Wire = protozero::pbf_wire_type;

  protozero::pbf_reader& checked(Wire wire) {
    expect(reader_.wire_type() == wire, "the file is damaged: field {} has the wrong encoding",
           number());
    return reader_;
  }

  protozero::pbf_reader reader_;
};

// Calls `read(fields)` at each field of that number, and skips the others.
template <class Read>
void for_each_field(std::string_view message, uint32_t number, const Read& read) {
  for (Fields fields(message); fields.next();)
    fields.number() == number ? read(fields) : fields.skip();
}

std::string domain_named(std::string_view name) {
  return std::string(name == "ai.onnx" ? "" : name);
}

void parse_opset(std::string_view message, Opsets& opsets) {
  std::string domain;
  for_each_field(message, schema::opset::kDomain,
                 [&](Fields& at) { domain = domain_named(at.bytes()); });
  for_each_field(message, schema::opset::kVersion,
                 [&](Fields& at) { opsets[domain] = at.integer(); });
}

void parse_entry(std::string_view message, ExternalFiles::Entries& entries) {
  std::string_view key;
  for_each_field(message, schema::entry::kKey, [&](Fields& at) { key = at.bytes(); });
  entries[key] = {};
  for_each_field(message, schema::entry::kValue, [&](Fields& at) { entries[key] = at.bytes(); });
}

// Some writers mark an open dimension with a negative length.
void parse_dimensions(std::string_view shape, ValueDef& value) {
  std::vector<int64_t>& dims = value.dims.emplace();
  value.dim_names.clear();
  for_each_field(shape, schema::shape::kDimension, [&](Fields& each) {
    const std::string_view dimension = each.bytes();
    dims.push_back(ValueDef::kOpen);
    for_each_field(dimension, schema::dimension::kLength,
                   [&](Fields& at) { dims.back() = std::max(at.integer(), ValueDef::kOpen); });
    // No more than a tensor can have, since a name takes far more memory than two bytes of a file.
    if (dims.size() > kMaxRank) return;
    std::string& name = value.dim_names.emplace_back();
    for_each_field(dimension, schema::dimension::kName, [&](Fields& at) { name = at.bytes(); });
  });
}

void parse_tensor_type(std::string_view message, ValueDef& value) {
  for_each_field(message, schema::tensor_type::kElement,
                 [&](Fields& at) { value.type = static_cast<ElementType>(at.integer()); });
  for_each_field(message, schema::tensor_type::kShape,
                 [&](Fields& at) { parse_dimensions(at.bytes(), value); });
}

// A type that is no tensor's leaves the value as it is.
ValueDef with_parsed_type(std::string_view message, ValueDef value = {}) {
  for_each_field(message, schema::type::kTensor,
                 [&](Fields& at) { parse_tensor_type(at.bytes(), value); });
  return value;
}

// The numbers of a tensor that lists them rather than give its bytes.
struct ListedElements {
  std::vector<int64_t> integers;
  std::vector<float> floats;
  std::vector<double> doubles;

  // Narrow types, float16 among them, are listed as the integer that their bytes spell.
  SharedBytes bytes(ElementType type) const {
    if (!floats.empty()) return SharedBytes::copy_of(floats.data(), floats.size() * sizeof(float));
    if (!doubles.empty())
      return SharedBytes::copy_of(doubles.data(), doubles.size() * sizeof(double));
    const size_t size = listed_size(type);
    AlignedBytes packed(integers.size() * size);
    for (size_t i = 0; i < integers.size(); ++i)
      copy_bytes(packed.data() + i * size, &integers[i], size);
    return packed;
  }
};

class Parser {
 public:
  Parser(const SharedBytes& file, ExternalFiles& external) : file_(file), external_(external) {}

  Document document() {
    using namespace schema::model;
    Document document;
    Texts& provenance = document.provenance;
    for (Fields fields = open(file_.text()); fields.next();) {
      switch (fields.number()) {
        case kIrVersion: document.ir_version = fields.integer(); break;
        case kProducer: provenance["producer"] = fields.bytes(); break;
        case kProducerVersion: provenance["producer_version"] = fields.bytes(); break;
        case kDomain: provenance["domain"] = fields.bytes(); break;
        case kVersion: provenance["version"] = std::to_string(fields.integer()); break;
        case kDescription: provenance["description"] = fields.bytes(); break;
        case kMetadata: metadata_entry(fields.bytes(), document.metadata); break;
        case kGraph: main_graph(fields.bytes(), document); break;
        case kOpset: parse_opset(fields.bytes(), document.opsets); break;
        case kFunction: document.functions.push_back(function(fields.bytes())); break;
        default: fields.skip();
      }
    }
    return document;
  }

 private:
  Fields open(std::string_view message) {
    expect_supported(++messages_ <= kMaxMessages, "the file has over {} parts", kMaxMessages);
    return Fields(message);
  }

  void metadata_entry(std::string_view message, Texts& metadata) {
    open(message);
    ExternalFiles::Entries entry;
    parse_entry(message, entry);
    for (const auto& [key, value] : entry) metadata[std::string(key)] = value;
  }

  void main_graph(std::string_view message, Document& document) {
    document.graph = graph(message, 0);
    for_each_field(message, schema::graph::kName,
                   [&](Fields& at) { document.provenance["graph"] = at.bytes(); });
    for_each_field(message, schema::graph::kDescription,
                   [&](Fields& at) { document.provenance["graph_description"] = at.bytes(); });
  }

  GraphDef graph(std::string_view message, int depth) {
    using namespace schema::graph;
    expect_supported(depth <= kMaxGraphNesting, "subgraphs nest over {} deep", kMaxGraphNesting);
    GraphDef graph;
    for (Fields fields = open(message); fields.next();) {
      switch (fields.number()) {
        case kNode: graph.nodes.push_back(node(fields.bytes(), depth)); break;
        case kInitializer: graph.initializers.push_back(tensor(fields.bytes())); break;
        case kInput: graph.inputs.push_back(value(fields.bytes())); break;
        case kOutput: graph.outputs.push_back(value(fields.bytes())); break;
        case kValue: graph.values.push_back(value(fields.bytes())); break;
        case kSparseInitializer:
          fail(ErrorCode::unsupported, "sparse initializers are not supported");
        default: fields.skip();
      }
    }
    return graph;
  }

  FunctionDef function(std::string_view message) {
    using namespace schema::function;
    FunctionDef function;
    NodeDef& signature = function.signature;
    for (Fields fields = open(message); fields.next();) {
      switch (fields.number()) {
        case kName: signature.type = fields.bytes(); break;
        case kDomain: signature.domain = domain_named(fields.bytes()); break;
        case kOverload: signature.overload = fields.bytes(); break;
        case kInput: signature.inputs.emplace_back(fields.bytes()); break;
        case kOutput: signature.outputs.emplace_back(fields.bytes()); break;
        case kDefault: signature.attributes.push_back(attribute(fields.bytes(), 0)); break;
        case kNode: function.nodes.push_back(node(fields.bytes(), 0)); break;
        case kOpset: parse_opset(fields.bytes(), function.opsets); break;
        default: fields.skip();
      }
    }
    return function;
  }

  NodeDef node(std::string_view message, int depth) {
    using namespace schema::node;
    NodeDef node;
    for (Fields fields = open(message); fields.next();) {
      switch (fields.number()) {
        case kType: node.type = fields.bytes(); break;
        case kDomain: node.domain = domain_named(fields.bytes()); break;
        case kOverload: node.overload = fields.bytes(); break;
        case kInput: node.inputs.emplace_back(fields.bytes()); break;
        case kOutput: node.outputs.emplace_back(fields.bytes()); break;
        case kAttribute: node.attributes.push_back(attribute(fields.bytes(), depth)); break;
        default: fields.skip();
      }
    }
    return node;
  }

  AttributeDef attribute(std::string_view message, int depth) {
    using namespace schema::attribute;
    AttributeDef attribute;
    for (Fields fields = open(message); fields.next();) {
      switch (fields.number()) {
        case kName: attribute.name = fields.bytes(); break;
        case kReference: attribute.reference = fields.bytes(); break;
        case kKind: attribute.kind = fields.integer(); break;
        case kReal:
        case kReals: fields.append_to(attribute.reals); break;
        case kInteger:
        case kIntegers: fields.append_to(attribute.integers); break;
        case kText:
        case kTexts: attribute.texts.emplace_back(fields.bytes()); break;
        case kTensor: attribute.tensor = std::make_shared<TensorDef>(tensor(fields.bytes())); break;
        case kType: attribute.tensor_type = with_parsed_type(fields.bytes()).type; break;
        case kGraph:
          attribute.graph = std::make_shared<GraphDef>(graph(fields.bytes(), depth + 1));
          break;
        default: fields.skip();
      }
    }
    // A writer may leave out a value that is zero.
    if (attribute.kind == kOneReal) attribute.reals.resize(1);
    if (attribute.kind == kOneInteger) attribute.integers.resize(1);
    if (attribute.kind == kOneText) attribute.texts.resize(1);
    return attribute;
  }

  TensorDef tensor(std::string_view message) {
    using namespace schema::tensor;
    TensorDef tensor;
    ListedElements listed;
    ExternalFiles::Entries whereabouts;
    bool is_external = false;
    for (Fields fields = open(message); fields.next();) {
      switch (fields.number()) {
        case kName: tensor.name = fields.bytes(); break;
        case kType: tensor.type = static_cast<ElementType>(fields.integer()); break;
        case kDims: fields.append_to(tensor.dims); break;
        case kBytes: tensor.bytes = in_file(fields.bytes()); break;
        case kFloats: fields.append_to(listed.floats); break;
        case kDoubles: fields.append_to(listed.doubles); break;
        case kInt32s:
        case kInt64s:
        case kUint64s: fields.append_to(listed.integers); break;
        case kExternal: parse_entry(fields.bytes(), whereabouts); break;
        case kIsExternal: is_external = fields.integer() != 0; break;
        default: fields.skip();
      }
    }
    if (is_external) {
      tensor.bytes =
          with_context([&] { return format("tensor '{}'", tensor.name); },
                       [&] { return external_.read(whereabouts, stored_bytes(tensor)); });
    } else if (tensor.bytes.size() == 0) {
      tensor.bytes = listed.bytes(tensor.type);
    }
    return tensor;
  }

  ValueDef value(std::string_view message) {
    ValueDef value;
    for (Fields fields = open(message); fields.next();) {
      switch (fields.number()) {
        case schema::value::kName: value.name = fields.bytes(); break;
        case schema::value::kType:
          value = with_parsed_type(fields.bytes(), std::move(value));
          break;
        default: fields.skip();
      }
    }
    return value;
  }

  SharedBytes in_file(std::string_view part) const {
    return file_.slice(part.data() - file_.text().data(), part.size());
  }

  const SharedBytes& file_;
  ExternalFiles& external_;
  int64_t messages_ = 0;
};

}  // namespace

Document parse(const SharedBytes& bytes, ExternalFiles& external) {
  try {
    return Parser(bytes, external).document();
  } catch (const protozero::end_of_buffer_exception&) {
    fail(ErrorCode::invalid_model, "the file is truncated or damaged: a field runs past its end");
  } catch (const protozero::exception&) {
    fail(ErrorCode::invalid_model, "the file is damaged: it is no valid protocol buffer");
  }
}

}  // namespace plait::onnx
