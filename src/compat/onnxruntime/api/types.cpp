#include "types.h"

#include "import/onnx/tensors.h"
#include "slots.h"

namespace plait::ort {
namespace {

constexpr int kTensorKind = 1;  // of ONNXType

struct ValueInfo {
  std::string name;
  TypeInfo type;
};

// -1 if a dimension is open.
size_t element_count(const TypeInfo& info) {
  size_t count = 1;
  for (const int64_t length : info.dims) {
    if (length < 0) return SIZE_MAX;
    count *= length;
  }
  return count;
}

}  // namespace

int element_number(DType dtype) { return static_cast<int>(onnx::element_type_of(dtype)); }

DType dtype_numbered(int element) { return onnx::dtype_of(onnx::ElementType{element}); }

Slot value_info_creator() {
  return checked("CreateValueInfo",
                 [](std::string_view name, const TypeInfo& type, ValueInfo*& made) {
                   made = new ValueInfo{std::string(name), type};
                 });
}

Slots type_slots() {
  using Info = const TypeInfo&;
  return {
      checked("GetOnnxTypeFromTypeInfo", [](Info /*info*/, int& kind) { kind = kTensorKind; }),
      checked("GetValueType", [](const void* /*value*/, int& kind) { kind = kTensorKind; }),
      checked("CastTypeInfoToTensorInfo", [](Info info, const TypeInfo*& same) { same = &info; }),
      checked("CastTypeInfoToMapTypeInfo", [](Info /*info*/, void*& map) { map = nullptr; }),
      checked("CastTypeInfoToSequenceTypeInfo",
              [](Info /*info*/, void*& sequence) { sequence = nullptr; }),
      checked("CastTypeInfoToOptionalTypeInfo",
              [](Info /*info*/, void*& optional) { optional = nullptr; }),
      checked("GetDenotationFromTypeInfo",
              [](Info /*info*/, const char*& text, size_t& bytes) {
                text = "";
                bytes = 0;
              }),
      releaser<TypeInfo>("ReleaseTypeInfo"),

      creator<TypeInfo>("CreateTensorTypeAndShapeInfo"),
      checked("SetTensorElementType", [](TypeInfo& info, int element) { info.element = element; }),
      checked("SetDimensions", [](TypeInfo& info, const int64_t* dims,
                                  size_t rank) { info.dims.assign(dims, dims + rank); }),
      checked("SetSymbolicDimensions", [](TypeInfo& info, const char** names,
                                          size_t rank) { info.names.assign(names, names + rank); }),
      checked("GetTensorElementType", [](Info info, int& element) { element = info.element; }),
      checked("GetDimensionsCount", [](Info info, size_t& rank) { rank = info.dims.size(); }),
      checked("GetDimensions",
              [](Info info, int64_t* dims, size_t room) {
                std::copy_n(info.dims.begin(), std::min(room, info.dims.size()), dims);
              }),
      checked("GetSymbolicDimensions",
              [](Info info, const char** names, size_t room) {
                for (size_t axis = 0; axis < std::min(room, info.dims.size()); ++axis)
                  names[axis] = axis < info.names.size() ? info.names[axis].c_str() : "";
              }),
      checked("GetTensorShapeElementCount",
              [](Info info, size_t& count) { count = element_count(info); }),
      plain("TensorTypeAndShape_HasShape", [](const TypeInfo* info) { return info->has_shape; }),
      releaser<TypeInfo>("ReleaseTensorTypeAndShapeInfo"),

      checked("GetValueInfoName",
              [](const ValueInfo& info, const char*& name) { name = info.name.c_str(); }),
      checked("GetValueInfoTypeInfo",
              [](const ValueInfo& info, const TypeInfo*& type) { type = &info.type; }),
      releaser<ValueInfo>("ReleaseValueInfo"),
  };
}

}  // namespace plait::ort
