// Takes an ONNX file apart into its protobuf fields, changes one, and puts it together again.
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "fuzz/targets.h"
#include "import/onnx/schema.h"
#include "import/onnx/translators.h"

namespace plait::fuzz {
namespace {

namespace proto = onnx::schema;
using Wire = protozero::pbf_wire_type;

enum class Message : uint8_t {
  none,
  model,
  opset,
  function,
  graph,
  node,
  attribute,
  tensor,
  value,
  type,
  tensor_type,
  shape,
  dimension,
};

// The message that a field holds.
Message message_in(Message parent, uint32_t number) {
  using enum Message;
  static constexpr std::tuple<Message, uint32_t, Message> kNesting[] = {
      {model, proto::model::kGraph, graph},
      {model, proto::model::kOpset, opset},
      {model, proto::model::kFunction, function},
      {function, proto::function::kNode, node},
      {function, proto::function::kDefault, attribute},
      {graph, proto::graph::kNode, node},
      {graph, proto::graph::kInitializer, tensor},
      {graph, proto::graph::kInput, value},
      {graph, proto::graph::kOutput, value},
      {graph, proto::graph::kValue, value},
      {node, proto::node::kAttribute, attribute},
      {attribute, proto::attribute::kTensor, tensor},
      {attribute, proto::attribute::kGraph, graph},
      {value, proto::value::kType, type},
      {type, proto::type::kTensor, tensor_type},
      {tensor_type, proto::tensor_type::kShape, shape},
      {shape, proto::shape::kDimension, dimension},
  };
  for (const auto& [outer, field, inner] : kNesting) {
    if (outer == parent && field == number) return inner;
  }
  return none;
}

struct Field {
  Message parent = Message::none;
  uint32_t number = 0;
  Wire wire = Wire::length_delimited;
  int64_t integer = 0;
  float real = 0;
  std::string bytes;
  std::vector<Field> fields;  // of a message, in place of its bytes

  bool is(Message message, uint32_t field) const { return parent == message && number == field; }
  bool is_length() const {
    return is(Message::tensor, proto::tensor::kDims) ||
           is(Message::dimension, proto::dimension::kLength);
  }
  bool is_operand() const {
    return is(Message::node, proto::node::kInput) || is(Message::node, proto::node::kOutput) ||
           is(Message::value, proto::value::kName);
  }
};

std::vector<Field> decode(protozero::pbf_reader reader, Message message) {
  std::vector<Field> fields;
  while (reader.next()) {
    Field& field = fields.emplace_back(Field{message, reader.tag(), reader.wire_type()});
    const Message inner = message_in(message, field.number);
    if (field.wire == Wire::varint) {
      field.integer = reader.get_int64();
    } else if (field.wire == Wire::fixed32) {
      field.real = reader.get_float();
    } else if (field.wire == Wire::fixed64) {
      field.integer = reader.get_sfixed64();
    } else if (inner == Message::none) {
      field.bytes = reader.get_bytes();
    } else {
      field.fields = decode(reader.get_message(), inner);
    }
  }
  return fields;
}

std::string encode(const std::vector<Field>& fields) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const Field& field : fields) {
    switch (field.wire) {
      case Wire::varint: writer.add_int64(field.number, field.integer); break;
      case Wire::fixed32: writer.add_float(field.number, field.real); break;
      case Wire::fixed64: writer.add_sfixed64(field.number, field.integer); break;
      default: writer.add_bytes(field.number, field.bytes + encode(field.fields));
    }
  }
  return bytes;
}

size_t elements_in(const Field& tensor) {
  size_t count = 1;
  for (const Field& field : tensor.fields) count *= field.is_length() ? field.integer : 1;
  return count;
}

class OnnxMutator {
 public:
  OnnxMutator(Field& model, Dice& dice) : dice_(dice) { gather(model); }

  void mutate() {
    std::vector<size_t> counts;
    for (const Field* tensor : tensors_) counts.push_back(elements_in(*tensor));
    switch (dice_.below(12)) {
      case 0: return change_list();
      case 1: return change_operator();
      case 2: return change_operand();
      case 3:
      case 4: return change_data();
      case 5: change_length_everywhere(); break;
      case 6: change_type_everywhere(); break;
      default: change_number();
    }
    for (size_t i = 0; i < counts.size(); ++i) fit_data(*tensors_[i], counts[i]);
  }

 private:
  void gather(Field& field) {
    all_.push_back(&field);
    if (message_in(field.parent, field.number) == Message::tensor) tensors_.push_back(&field);
    for (Field& inner : field.fields) gather(inner);
  }

  template <class Predicate>
  Field& any_field(const Predicate& fits) {
    std::vector<Field*> found;
    std::ranges::copy_if(all_, std::back_inserter(found), [&](Field* each) { return fits(*each); });
    expect(!found.empty(), "no such field");
    return *dice_.pick(found);
  }

  void change_number() {
    Field& field = any_field([](const Field& each) {
      return each.wire != Wire::length_delimited &&
             !each.is(Message::attribute, proto::attribute::kKind);
    });
    field.integer = dice_.integer(field.integer);
    field.real = dice_.real();
  }

  // Drops or repeats a field: an axis, an operand, an attribute or a node.
  void change_list() {
    std::vector<Field>& fields =
        any_field([](const Field& each) { return !each.fields.empty(); }).fields;
    const auto chosen = fields.begin() + static_cast<ptrdiff_t>(dice_.below(fields.size()));
    dice_.one_in(2) ? fields.erase(chosen) : fields.insert(chosen, Field(*chosen));
  }

  void change_operator() {
    using namespace onnx;
    const std::array families{
        activation_translators(), arithmetic_translators(),  attention_translators(),
        control_translators(),    convolution_translators(), indexing_translators(),
        making_translators(),     movement_translators(),    normalization_translators(),
        pool_translators(),       product_translators(),     quantized_translators(),
        random_translators(),     recurrent_translators(),   reduction_translators(),
        sampling_translators(),   sequence_translators(),    spectrum_translators()};
    any_field([](const Field& each) { return each.is(Message::node, proto::node::kType); }).bytes =
        dice_.pick(dice_.pick(families)).name;
  }

  void change_operand() {
    const auto any_operand = [&]() -> Field& { return any_field(std::mem_fn(&Field::is_operand)); };
    any_operand().bytes = dice_.one_in(6) ? "" : any_operand().bytes;
  }

  void change_data() {
    std::string& bytes = any_field([](const Field& each) {
                           return each.is(Message::tensor, proto::tensor::kBytes);
                         }).bytes;
    const auto put = [&](auto value) {
      expect(bytes.size() >= sizeof value, "too short");
      const size_t position = dice_.below(bytes.size() / sizeof value) * sizeof value;
      copy_bytes(bytes.data() + position, &value, sizeof value);
    };
    switch (dice_.below(4)) {
      case 0: return put(dice_.real());
      case 1: return put(static_cast<int32_t>(dice_.integer(0)));
      default: return put(dice_.integer(0));
    }
  }

  // Operands that agreed on a length, or on a type, still do.
  template <class Predicate>
  void replace_everywhere(const Predicate& fits, int64_t to) {
    const int64_t from = any_field(fits).integer;
    for (Field* field : all_) {
      if (fits(*field) && field->integer == from) field->integer = to;
    }
  }
  void change_length_everywhere() {
    replace_everywhere(std::mem_fn(&Field::is_length),
                       static_cast<int64_t>(dice_.below(dice_.one_in(2) ? 2 : 70)));
  }
  void change_type_everywhere() {
    const auto is_type = [](const Field& each) {
      return each.is(Message::tensor, proto::tensor::kType) ||
             each.is(Message::tensor_type, proto::tensor_type::kElement);
    };
    replace_everywhere(is_type, static_cast<int64_t>(dice_.below(24)));
  }

  // Repeats or cuts the bytes of a tensor that had `before` elements.
  static void fit_data(Field& tensor, size_t before) {
    constexpr size_t kMostBytes = 1 << 14;
    const size_t after = elements_in(tensor);
    if (before == 0 || after == before) return;
    for (Field& field : tensor.fields) {
      if (!field.is(Message::tensor, proto::tensor::kBytes)) continue;
      const size_t size = std::min(field.bytes.size() / before * after, kMostBytes);
      while (field.bytes.size() < size) field.bytes += field.bytes;
      field.bytes.resize(size);
    }
  }

  Dice& dice_;
  std::vector<Field*> all_;
  std::vector<Field*> tensors_;
};

}  // namespace

std::string mutate_onnx(std::string file, Dice& dice) {
  Field model;
  try {
    model.fields = decode(protozero::pbf_reader(file), Message::model);
  } catch (const protozero::exception& error) {
    fail(ErrorCode::invalid_model, "{}", error.what());
  }
  OnnxMutator(model, dice).mutate();
  file = encode(model.fields);
  return file;
}

}  // namespace plait::fuzz
