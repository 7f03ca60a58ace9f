#include "backends/acl/view.h"

#include "backends/nchw.h"

namespace plait::acl {
namespace {

// The library counts dimensions from the innermost.
arm::TensorShape library_shape(const Shape& dimensions) {
  arm::TensorShape shape(1);
  for (size_t i = 0; i < dimensions.size(); ++i)
    shape.set(i, dimensions[dimensions.size() - 1 - i]);
  return shape;
}

arm::DataType library_type(const Tensor& tensor) {
  if (tensor.dtype == DType::f32) return arm::DataType::F32;
  if (tensor.dtype == DType::i32) return arm::DataType::S32;
  if (tensor.dtype == DType::u8) return arm::DataType::QASYMM8;
  return tensor.quantization.per_channel() ? arm::DataType::QSYMM8_PER_CHANNEL
                                           : arm::DataType::QASYMM8_SIGNED;
}

arm::QuantizationInfo library_quantization(const Tensor& tensor) {
  if (!tensor.is_quantized()) return {};
  if (tensor.quantization.per_channel()) return {tensor.quantization.scales};
  return {tensor.scale(), tensor.zero_point()};
}

}  // namespace

View View::reshaped(const Shape& dimensions) const {
  View view = *this;
  view.info.set_tensor_shape(library_shape(dimensions));
  return view;
}

Shape stored_shape(const Shape& shape, Layout layout) {
  if (layout == Layout::nhwc || shape.size() != 4) return shape;
  return {shape[0], shape[3], shape[1], shape[2]};
}

bool is_reordered(const Shape& shape, Layout layout) {
  return layout == Layout::nchw && shape.size() == 4 && shape[3] > 1 && shape[1] * shape[2] > 1;
}

arm::TensorInfo describe(const Tensor& tensor, Layout layout) {
  const Shape shape =
      tensor.rank() > 4 ? Shape{tensor.elements()} : stored_shape(tensor.shape, layout);
  arm::TensorInfo info(library_shape(shape), 1, library_type(tensor), library_quantization(tensor));
  info.set_data_layout(layout == Layout::nchw ? arm::DataLayout::NCHW : arm::DataLayout::NHWC);
  return info;
}

View constant_view(const Tensor& tensor, Layout layout, Contents contents) {
  if (!contents) contents = [bytes = tensor.constant] { return bytes; };
  if (!is_reordered(tensor.shape, layout)) return {contents, describe(tensor, layout)};
  const auto reordered = [tensor, contents]() -> SharedBytes {
    AlignedBytes bytes(tensor.bytes());
    to_nchw(tensor, contents().data(), bytes.data());
    return bytes;
  };
  return {reordered, describe(tensor, layout)};
}

}  // namespace plait::acl
