// Changes a TFLite or circle file in place. What needs more room goes at the file's end, where
// an offset can always point.
#include <bit>

#include "fuzz/targets.h"
#include "import/tflite/schema.h"

namespace plait::fuzz {
namespace {

namespace schema = tflite::schema;

// Works on positions in the file, where 0 stands for what is absent. Throws at a stray one.
class FlatEditor {
 public:
  explicit FlatEditor(std::string& file) : file_(file) {}

  template <class T>
  T get(size_t position) const {
    T value;
    copy_bytes(&value, at(position, sizeof value), sizeof value);
    return value;
  }
  template <class T>
  void put(size_t position, T value) {
    copy_bytes(at(position, sizeof value), &value, sizeof value);
  }

  size_t follow(size_t position) const { return position + get<uint32_t>(position); }
  size_t length(size_t vector) const { return vector == 0 ? 0 : get<uint32_t>(vector); }

  size_t field(size_t table, int slot) const {
    const size_t vtable = table - get<int32_t>(table);
    if (entry_of(slot) >= get<uint16_t>(vtable)) return 0;
    const size_t offset = get<uint16_t>(vtable + entry_of(slot));
    return offset == 0 ? 0 : table + offset;
  }
  size_t child(size_t table, int slot) const {
    const size_t position = field(table, slot);
    return position == 0 ? 0 : follow(position);
  }
  size_t element(size_t tables, size_t index) const {
    expect(index < length(tables), "no such table");
    return follow(tables + 4 + 4 * index);
  }

  // A field that is absent gets four bytes of zeros, and its table a new vtable.
  size_t make_field(size_t table, int slot) {
    if (const size_t position = field(table, slot)) return position;
    const size_t old = table - get<int32_t>(table);
    const size_t old_size = get<uint16_t>(old);
    std::string entries(at(old, old_size), old_size);
    entries.resize(std::max(old_size, entry_of(slot + 1)));
    const size_t position = append(std::string(4, '\0'));
    const size_t vtable = append(entries);
    expect(vtable - table <= UINT16_MAX, "out of a vtable's reach");
    put<uint16_t>(vtable, entries.size());
    put<uint16_t>(vtable + 2, position + 4 - table);
    put<uint16_t>(vtable + entry_of(slot), position - table);
    put<int32_t>(table, static_cast<int32_t>(table - vtable));
    return position;
  }

  // The elements that are added repeat the old ones.
  void resize(size_t table, int slot, size_t count, size_t element_size) {
    constexpr size_t kMostBytes = 1 << 14;
    expect(count <= kMostBytes / element_size, "too long");
    const size_t old = child(table, slot);
    const size_t old_bytes = length(old) * element_size;
    std::string content(count * element_size, '\0');
    for (size_t i = 0; old_bytes > 0 && i < content.size(); ++i) {
      content[i] = get<char>(old + 4 + i % old_bytes);
    }
    const size_t position = make_field(table, slot);
    const size_t vector = append(std::string(8, '\0') + content) + 4;
    put<uint32_t>(vector, count);
    put<uint32_t>(position, vector - position);
  }

 private:
  static size_t entry_of(int slot) { return 4 + 2 * static_cast<size_t>(slot); }

  char* at(size_t position, size_t size) const {
    expect(position <= file_.size() && size <= file_.size() - position, "outside the file");
    return file_.data() + position;
  }
  size_t append(const std::string& bytes) {
    const size_t position = (file_.size() + 7) / 8 * 8;
    file_.resize(position);
    file_ += bytes;
    return position;
  }

  std::string& file_;
};

class TfliteMutator {
 public:
  TfliteMutator(std::string& file, Dice& dice)
      : flat_(file),
        dice_(dice),
        model_(flat_.follow(0)),
        graph_(any_of(model_, schema::model::kSubgraphs)) {}

  void mutate() {
    const size_t tensor = any_of(graph_, schema::subgraph::kTensors);
    switch (dice_.below(12)) {
      case 0:
      case 1: return change_shape(tensor);
      case 2: return change_length_everywhere();
      case 3:
      case 4: return change_constant(tensor);
      case 5: return change_quantization(flat_.child(tensor, schema::tensor::kQuantization.slot));
      case 6: return change_type(tensor);
      case 7: return change_wiring();
      case 8: return change_operator_code();
      default: return change_option();
    }
  }

 private:
  size_t any_of(size_t table, flat::Children field) {
    const size_t tables = flat_.child(table, field.slot);
    return flat_.element(tables, dice_.below(std::max<size_t>(flat_.length(tables), 1)));
  }
  size_t any_operator() { return any_of(graph_, schema::subgraph::kOperators); }

  template <class T>
  void change_number(size_t position) {
    if constexpr (std::is_same_v<T, float>) {
      flat_.put(position, dice_.real());
    } else {
      flat_.put(position, static_cast<T>(dice_.integer(flat_.get<T>(position))));
    }
  }

  template <class T>
  void change_vector(size_t table, flat::Vector<T> field) {
    const size_t vector = flat_.child(table, field.slot);
    const size_t count = flat_.length(vector);
    if (count > 0 && !dice_.one_in(4)) {
      return change_number<T>(vector + 4 + sizeof(T) * dice_.below(count));
    }
    flat_.resize(table, field.slot, dice_.below(count + 3), sizeof(T));
  }

  size_t buffer_of(size_t tensor) const {
    const size_t index = flat_.field(tensor, schema::tensor::kBuffer.slot);
    return flat_.element(flat_.child(model_, schema::model::kBuffers.slot),
                         index == 0 ? 0 : flat_.get<uint32_t>(index));
  }

  // Calls `visit(position)` for each length in the tensor's shape.
  template <class Visit>
  void for_each_length(size_t tensor, const Visit& visit) const {
    const size_t shape = flat_.child(tensor, schema::tensor::kShape.slot);
    for (size_t axis = 0; axis < flat_.length(shape); ++axis) visit(shape + 4 + 4 * axis);
  }

  size_t elements_of(size_t tensor) const {
    size_t count = 1;
    for_each_length(tensor, [&](size_t position) { count *= flat_.get<uint32_t>(position); });
    return count;
  }

  // Calls `reshape`, and then makes a constant's bytes fit.
  template <class Reshape>
  void keeping_data(size_t tensor, const Reshape& reshape) {
    const size_t buffer = buffer_of(tensor);
    const size_t bytes = flat_.length(flat_.child(buffer, schema::buffer::kData.slot));
    const size_t before = elements_of(tensor);
    reshape();
    if (bytes == 0 || before == 0 || before == elements_of(tensor)) return;
    flat_.resize(buffer, schema::buffer::kData.slot, bytes / before * elements_of(tensor), 1);
  }

  void change_shape(size_t tensor) {
    if (dice_.one_in(8)) return change_vector(tensor, schema::tensor::kShapeSignature);
    keeping_data(tensor, [&] { change_vector(tensor, schema::tensor::kShape); });
  }

  // Operands that agreed on a length still do.
  void change_length_everywhere() {
    const auto from = static_cast<int32_t>(1 + dice_.below(9));
    const auto to = static_cast<int32_t>(dice_.one_in(2) ? dice_.below(2) : dice_.below(70));
    const size_t tensors = flat_.child(graph_, schema::subgraph::kTensors.slot);
    for (size_t i = 0; i < flat_.length(tensors); ++i) {
      const size_t tensor = flat_.element(tensors, i);
      keeping_data(tensor, [&] {
        for_each_length(tensor, [&](size_t position) {
          if (flat_.get<int32_t>(position) == from) flat_.put(position, to);
        });
      });
    }
  }

  void change_word(size_t position) {
    dice_.one_in(4) ? change_number<float>(position) : change_number<int32_t>(position);
  }

  void change_constant(size_t tensor) {
    const size_t data = flat_.child(buffer_of(tensor), schema::buffer::kData.slot);
    const size_t bytes = flat_.length(data);
    expect(bytes >= 4, "no constant");
    if (bytes < 8 || !dice_.one_in(4)) return change_word(data + 4 + 4 * dice_.below(bytes / 4));
    change_number<int64_t>(data + 4 + 8 * dice_.below(bytes / 8));
  }

  void change_quantization(size_t table) {
    expect(table != 0, "not quantized");
    switch (dice_.below(4)) {
      case 0: return change_vector(table, schema::quantization::kZeroPoints);
      case 1:
        return change_number<int32_t>(flat_.make_field(table, schema::quantization::kAxis.slot));
      default: return change_vector(table, schema::quantization::kScales);
    }
  }

  // Of one tensor, or of all that have its type.
  void change_type(size_t tensor) {
    const auto type_of = [&](size_t each) {
      return flat_.make_field(each, schema::tensor::kType.slot);
    };
    const auto from = flat_.get<uint8_t>(type_of(tensor));
    const auto to = static_cast<uint8_t>(dice_.below(20));
    flat_.put(type_of(tensor), to);
    if (dice_.one_in(2)) return;
    const size_t tensors = flat_.child(graph_, schema::subgraph::kTensors.slot);
    for (size_t i = 0; i < flat_.length(tensors); ++i) {
      const size_t type = type_of(flat_.element(tensors, i));
      if (flat_.get<uint8_t>(type) == from) flat_.put(type, to);
    }
  }

  void change_wiring() {
    switch (dice_.below(6)) {
      case 0: return change_vector(graph_, schema::subgraph::kInputs);
      case 1: return change_vector(graph_, schema::subgraph::kOutputs);
      case 2: return change_vector(any_operator(), schema::op::kOutputs);
      default: return change_vector(any_operator(), schema::op::kInputs);
    }
  }

  // circle's own codes are negative.
  void change_operator_code() {
    const size_t table = any_of(model_, schema::model::kOperatorCodes);
    const int32_t code = static_cast<int32_t>(dice_.below(220)) - 10;
    flat_.put(flat_.make_field(table, schema::operator_code::kOneByteCode.slot),
              static_cast<int8_t>(std::min(code, INT8_MAX)));
    flat_.put(flat_.make_field(table, schema::operator_code::kCode.slot), code);
  }

  // The fields' types are not known here. A byte is safe in any, and so is a word that is aligned.
  void change_option() {
    const size_t op = any_operator();
    const size_t options = std::max(flat_.child(op, schema::op::kOptions.slot),
                                    flat_.child(op, schema::op::kSecondOptions.slot));
    expect(options != 0, "no options");
    const size_t position = flat_.make_field(options, static_cast<int>(dice_.below(7)));
    position % 4 == 0 ? change_word(position) : change_number<int8_t>(position);
  }

  FlatEditor flat_;
  Dice& dice_;
  size_t model_;
  size_t graph_;
};

}  // namespace

std::string mutate_tflite(std::string file, Dice& dice) {
  TfliteMutator(file, dice).mutate();
  return file;
}

}  // namespace plait::fuzz
