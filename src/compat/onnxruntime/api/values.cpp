#include "values.h"

#include "graph/node.h"
#include "slots.h"
#include "types.h"

namespace plait::ort {
namespace {

// Without elements.
Value described(const int64_t* dims, size_t rank, int element, const MemoryInfo& memory) {
  expect_supported(rank <= kMaxRank, "the rank is {}; expected at most {}", rank, kMaxRank);
  if (rank > 0) required(dims);
  Value value{dtype_numbered(element), Shape(dims, dims + rank), memory};
  try {
    check_shape(value.shape);
  } catch (const Error& error) {
    fail(ErrorCode::invalid_argument, "{}", error.what());
  }
  return value;
}

// The Value then points to `data`, but does not own it.
std::unique_ptr<Value> over(void* data, size_t bytes, Value value) {
  if (bytes < value.bytes() || (data == nullptr && value.bytes() > 0)) {
    fail(ErrorCode::invalid_argument, "{}{} takes {} bytes, but the buffer has {}", value.dtype,
         value.shape, value.bytes(), data != nullptr ? bytes : 0);
  }
  value.data = {std::shared_ptr<void>(), data};
  return std::make_unique<Value>(std::move(value));
}

TypeInfo* new_type_info(const Value& value) {
  return new TypeInfo{element_number(value.dtype), {value.shape.begin(), value.shape.end()}};
}

void* element_at(const Value& value, std::span<const int64_t> position) {
  bool is_inside = position.size() == value.shape.size();
  size_t offset = 0;
  for (size_t axis = 0; is_inside && axis < position.size(); ++axis) {
    is_inside = position[axis] >= 0 && position[axis] < value.shape[axis];
    offset = offset * value.shape[axis] + position[axis];
  }
  if (!is_inside)
    fail(ErrorCode::invalid_argument, "[{}] is outside {}", join(position), value.shape);
  return static_cast<std::byte*>(value.data.get()) + offset * size_of(value.dtype);
}

}  // namespace

Value Value::allocated(DType dtype, const Shape& shape, const MemoryInfo& memory) {
  Value value{dtype, shape, memory};
  if (const std::optional<int> gpu = memory.gpu()) {
    const std::shared_ptr<Memory> owner = allocate_on_gpu(*gpu, value.bytes());
    value.data = {owner, owner->device_address()};
  } else {
    const auto owner = std::make_shared<AlignedBytes>(value.bytes());
    value.data = {owner, owner->data()};
  }
  return value;
}

void copy_value(const Value& from, const Value& to, void* stream) {
  if (from.dtype != to.dtype || from.shape != to.shape) {
    fail(ErrorCode::invalid_argument, "it is {}{}, but the tensor given for it is {}{}", from.dtype,
         from.shape, to.dtype, to.shape);
  }
  copy_between(from.place(), to.place(), from.bytes(), stream);
}

Slots value_slots() {
  return {
      checked(
          "CreateTensorAsOrtValue",
          [](Allocator& allocator, const int64_t* dims, size_t rank, int element, Value*& made) {
            Value value = described(dims, rank, element, required(allocator.info(&allocator)));
            value.data = {allocate_bytes(allocator, value.bytes()), GiveBack{&allocator}};
            made = new Value(std::move(value));
          }),
      checked("CreateTensorWithDataAsOrtValue",
              [](const MemoryInfo& memory, void* data, size_t bytes, const int64_t* dims,
                 size_t rank, int element, Value*& made) {
                made = over(data, bytes, described(dims, rank, element, memory)).release();
              }),
      checked("CreateTensorWithDataAndDeleterAsOrtValue",
              [](Allocator& owner, void* data, size_t bytes, const int64_t* dims, size_t rank,
                 int element, Value*& made) {
                auto value =
                    over(data, bytes, described(dims, rank, element, required(owner.info(&owner))));
                value->data = {data, GiveBack{&owner}};
                made = value.release();
              }),
      releaser<Value>("ReleaseValue"),

      checked("IsTensor", [](const Value& /*value*/, int& answer) { answer = 1; }),
      checked("IsSparseTensor", [](const Value& /*value*/, int& answer) { answer = 0; }),
      checked("HasValue", [](const Value& /*value*/, int& answer) { answer = 1; }),
      checked("GetTypeInfo",
              [](const Value& value, TypeInfo*& info) { info = new_type_info(value); }),
      checked("GetTensorTypeAndShape",
              [](const Value& value, TypeInfo*& info) { info = new_type_info(value); }),
      checked("GetTensorElementTypeAndShapeDataReference",
              [](const Value& value, int& element, const int64_t*& dims, size_t& rank) {
                element = element_number(value.dtype);
                rank = value.shape.size();
                dims = rank > 0 ? value.shape.data() : nullptr;
              }),
      checked("GetTensorMemoryInfo",
              [](const Value& value, const MemoryInfo*& memory) { memory = &value.memory; }),
      checked("GetTensorSizeInBytes",
              [](const Value& value, size_t& bytes) { bytes = value.bytes(); }),
      checked("GetTensorData", [](const Value& value, void*& data) { data = value.data.get(); }),
      checked("GetTensorMutableData",
              [](const Value& value, void*& data) { data = value.data.get(); }),
      checked("TensorAt",
              [](const Value& value, const int64_t* position, size_t rank, void*& element) {
                element = element_at(value, {position, rank});
              }),
      checked("CopyTensors",
              [](const void* /*environment*/, const Value* const* from, Value* const* to,
                 const void* /*stream*/, size_t count) {
                for (size_t i = 0; i < count; ++i) copy_value(required(from[i]), required(to[i]));
              }),
  };
}

}  // namespace plait::ort
