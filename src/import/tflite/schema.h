// The fields of the TFLite format that plait uses, one namespace for each table. circle is a fork
// of it, with the same fields except where this file says otherwise.
// An operator's options are stated beside its translator, in ops/.
#pragma once

#include "import/flatbuffer.h"

namespace plait::tflite {

enum class Dialect : uint8_t { tflite, circle };

}  // namespace plait::tflite

namespace plait::tflite::schema {

using flat::Blob;
using flat::Child;
using flat::Children;
using flat::Scalar;
using flat::String;
using flat::Vector;

namespace model {
constexpr Scalar<uint32_t> kVersion{0};
constexpr Children kOperatorCodes{1};
constexpr Children kSubgraphs{2};
constexpr String kDescription{3};
constexpr Children kBuffers{4};
constexpr Children kSignatures{7};
}  // namespace model

namespace signature {
constexpr Children kInputs{0};
constexpr Children kOutputs{1};
constexpr String kKey{2};
constexpr Scalar<uint32_t> kSubgraph{4};
}  // namespace signature

namespace tensor_name {
constexpr String kName{0};
constexpr Scalar<uint32_t> kIndex{1};
}  // namespace tensor_name

namespace operator_code {
constexpr Scalar<int8_t> kOneByteCode{0};  // all that older files have
constexpr String kCustomName{1};
constexpr Scalar<int32_t> kVersion{2, 1};
constexpr Scalar<int32_t> kCode{3};
}  // namespace operator_code

namespace subgraph {
constexpr Children kTensors{0};
constexpr Vector<int32_t> kInputs{1};
constexpr Vector<int32_t> kOutputs{2};
constexpr Children kOperators{3};
constexpr String kName{4};
constexpr Scalar<uint8_t> kCircleDataFormat{5};  // 0 for channels last
}  // namespace subgraph

namespace op {
constexpr Scalar<uint32_t> kCodeIndex{0};
constexpr Vector<int32_t> kInputs{1};  // -1 for one that is left out
constexpr Vector<int32_t> kOutputs{2};
constexpr Scalar<uint8_t> kOptionsTag{3};
constexpr Child kOptions{4};
constexpr Blob kCustomOptions{5};
constexpr Vector<int32_t> kIntermediates{8};
constexpr Scalar<uint64_t> kCustomOptionsOffset{9};  // as for a buffer
constexpr Scalar<uint64_t> kCustomOptionsSize{10};
constexpr Scalar<uint8_t> kSecondOptionsTag{11};
constexpr Child kSecondOptions{12};
}  // namespace op

namespace tensor {
constexpr Vector<int32_t> kShape{0};
constexpr Scalar<uint8_t> kType{1};
constexpr Scalar<uint32_t> kBuffer{2};  // 0 for none
constexpr String kName{3};
constexpr Child kQuantization{4};
constexpr Scalar<bool> kIsVariable{5};
constexpr Child kSparsity{6};
constexpr Vector<int32_t> kShapeSignature{7};  // -1 for an open dimension
constexpr Scalar<uint32_t> kExternalBuffer{10};
constexpr Scalar<uint8_t> kCircleCompression{10};  // in its place; 0 for none
}  // namespace tensor

namespace quantization {
constexpr Vector<float> kScales{2};
constexpr Vector<int64_t> kZeroPoints{3};
constexpr Scalar<uint8_t> kDetailsTag{4};  // 0 for the ordinary, affine kind
constexpr Child kDetails{5};
constexpr Scalar<int32_t> kAxis{6};
}  // namespace quantization

namespace blocks {
constexpr uint8_t kTag = 2;  // among the details of a quantization
constexpr uint8_t kCircleTag = 3;
constexpr Scalar<int32_t> kScales{0};      // a tensor
constexpr Scalar<int32_t> kZeroPoints{1};  // a tensor, or -1
constexpr Scalar<int32_t> kSize{2};
constexpr Vector<int32_t> kShape{3};
}  // namespace blocks

namespace sparsity {
constexpr Vector<int32_t> kTraversalOrder{0};
constexpr Vector<int32_t> kBlockMap{1};
constexpr Children kLevels{2};
}  // namespace sparsity

namespace sparse_level {
constexpr Scalar<uint8_t> kFormat{0};  // 0 for dense, 1 for compressed rows
constexpr Scalar<int32_t> kDenseSize{1};
constexpr Scalar<uint8_t> kSegmentsTag{2};  // 1 for int32, 2 for uint16, 3 for uint8
constexpr Child kSegments{3};
constexpr Scalar<uint8_t> kIndicesTag{4};
constexpr Child kIndices{5};
}  // namespace sparse_level

namespace buffer {
constexpr Blob kData{0};
constexpr Scalar<uint64_t> kOffset{1};  // if above 1, the data lies there, after the FlatBuffer
constexpr Scalar<uint64_t> kSize{2};
}  // namespace buffer

}  // namespace plait::tflite::schema
