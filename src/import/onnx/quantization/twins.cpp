#include "import/onnx/quantization/twins.h"

#include "graph/verify.h"

namespace plait::onnx {
namespace {

SharedBytes with_top_bits_flipped(const SharedBytes& bytes) {
  AlignedBytes flipped(bytes.size());
  std::ranges::transform(bytes.span(), flipped.data(),
                         [](std::byte each) { return each ^ std::byte{0x80}; });
  bytes.release_pages();
  return flipped;
}

}  // namespace

// In the other 8-bit type, with the same real values.
Tensor Twins::with_other_sign(Tensor quantized) {
  const bool was_signed = quantized.dtype == DType::i8;
  quantized.dtype = was_signed ? DType::u8 : DType::i8;
  for (int32_t& zero_point : quantized.quantization.zero_points)
    zero_point += was_signed ? 128 : -128;
  if (!quantized.is_constant()) return quantized;
  SharedBytes& flipped = flipped_[{quantized.constant.data(), quantized.constant.size()}];
  if (!flipped) flipped = with_top_bits_flipped(quantized.constant);
  quantized.constant = flipped;
  return quantized;
}

const Twin* Twins::find(TensorId id) const {
  const auto found = twins_.find(id);
  return found != twins_.end() ? &found->second : nullptr;
}

TensorId Twins::simple(TensorId id) const {
  const Twin* twin = find(id);
  return twin != nullptr && is_numeric((*this)[twin->values], kQuantized8) ? twin->values : kAbsent;
}

void Twins::credit(TensorId values, const Operation& dropped) {
  if (!makers_.contains(values)) return;
  std::vector<Origin>& origins = graph_.operations[makers_[values]].origins;
  for (const Origin& origin : dropped.origins) {
    // An operator's operations are adjacent, so a repeat is among the latest.
    const auto latest = std::span(origins).last(std::min<size_t>(origins.size(), 16));
    if (std::ranges::count(latest, origin) == 0) origins.push_back(origin);
  }
}

void Twins::defer(const Operation& writer, TensorId values) {
  twins_[writer.outputs[0]] = {values};
  deferred_[writer.outputs[0]] = writer.origins;
}

TensorId Twins::written(TensorId id) {
  if (auto entry = deferred_.extract(id)) {
    const Attributes from_twin =
        is_float((*this)[id].dtype) ? Attributes{Convert{}} : Reshape{Reshape::Kind::same};
    add({from_twin, {twins_[id].values}, {id}, std::move(entry.mapped())});
  }
  return id;
}

void Twins::add(Operation operation) {
  for (const TensorId input : operation.inputs) written(input);
  const bool rearranges =
      operation.as<Transpose>() != nullptr || operation.as<Reshape>() != nullptr;
  const auto earlier = rearranges ? makers_.find(operation.inputs[0]) : makers_.end();
  const OperationId id = graph_.operations.add(std::move(operation));
  for (const TensorId output : graph_.operations[id].outputs) {
    makers_[output] = earlier != makers_.end() ? earlier->second : id;
  }
}

bool Twins::try_to_add(Operation operation) {
  try {
    validate(graph_, operation);
  } catch (const Error&) {
    return false;
  }
  add(std::move(operation));
  return true;
}

TensorId Twins::reencoded(TensorId id, const Tensor& model) {
  return GraphBuilder(graph_).reencoded(id, model);
}

TensorId Twins::with_type(TensorId quantized, DType dtype, const Operation& reader) {
  const Tensor& tensor = (*this)[quantized];
  if (tensor.dtype == dtype) return quantized;
  if (!tensor.is_constant() && tensor.quantization.per_channel()) return kAbsent;
  if (!other_types_.contains(quantized)) {
    const TensorId other = other_types_[quantized] = graph_.tensors.add(with_other_sign(tensor));
    if (!tensor.is_constant()) add({Convert{}, {quantized}, {other}, reader.origins});
  }
  return other_types_[quantized];
}

}  // namespace plait::onnx
