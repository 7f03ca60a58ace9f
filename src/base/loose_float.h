// A float at any address. An ONNX file does not align its tensors, and copying a model's weights
// only to align them would double the memory that they take.
#pragma once

namespace plait {

struct [[gnu::packed, gnu::may_alias]] LooseFloat {
  float value;

  LooseFloat() = default;
  explicit LooseFloat(float number) : value(number) {}
  operator float() const { return value; }
};

}  // namespace plait
