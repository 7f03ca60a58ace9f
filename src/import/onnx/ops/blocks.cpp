// ONNX Runtime's operators on weights that are quantized by blocks.

#include "base/arithmetic.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// A model that ties two weights reshapes one of them.
Tensor constant_behind(Value x) {
  if (x.tensor().is_constant()) return x.tensor();
  const Operation* producer = emitter_of(x).producer(x.id());
  expect_supported(producer != nullptr && producer->is_one_of<Reshape>() && x.shape() != nullptr &&
                       x.builder().graph().node(*producer).input().is_constant(),
                   "'{}' is no constant", x.tensor().name);
  Tensor tensor = x.builder().graph().node(*producer).input();
  tensor.shape = *x.shape();
  return tensor;
}

// Unsigned codes that share the bytes of a uint8 tensor. Their zero point is half their range.
BlockEncoding codes_in_bytes(Context& op, const Tensor& bytes) {
  const int64_t bits = op.integer("bits", 4);
  expect_supported(bits == 2 || bits == 4 || bits == 8, "has codes of {} bits; expected 2, 4 or 8",
                   bits);
  expect(bytes.dtype == DType::u8 && bytes.rank() > 0,
         "the weights are {}; expected an array of uint8", bytes);
  return {.bits = narrow(bits), .is_signed = false, .zero_point = 1 << (bits - 1)};
}

int64_t block_size(Context& op, std::optional<int64_t> otherwise = {}) {
  const int64_t size = op.integer("block_size", otherwise);
  expect(size > 0 && size % kShortestBlock == 0, "the block size is {}; expected a multiple of {}",
         size, kShortestBlock);
  return narrow(size);
}

// Zero points are floats, or codes like the weights'. In uint8, each row of them begins a byte.
void take_zero_points(const Tensor& zero_points, int64_t in_row, BlockEncoding& encoding) {
  encoding.zero_points = zero_points.constant;
  if (widened(zero_points.dtype) == DType::f32) {
    encoding.zero_point_type = zero_points.dtype;
  } else if (zero_points.dtype == DType::u8 && !encoding.is_signed) {
    encoding.zero_point_pitch = round_up<int64_t>(in_row, 8 / encoding.bits);
  } else {
    expect(zero_points.blocks && zero_points.blocks->bits == encoding.bits &&
               zero_points.blocks->is_signed == encoding.is_signed,
           "the zero points are {}, which does not suit the weights", zero_points);
  }
}

// `codes` has the shape of the real values.
Value packed(Context& op, Tensor codes, BlockEncoding encoding, Value scales, Value zero_points) {
  check_shape(codes.shape);
  const Tensor stored = constant_behind(scales);
  encoding.scale_type = stored.dtype;
  encoding.scales = stored.constant;
  if (zero_points)
    take_zero_points(constant_behind(zero_points),
                     divide_up(codes.shape.back(), encoding.extents.back()), encoding);
  pack_as(codes, std::move(encoding));
  expect(codes.bytes() == codes.constant.size(),
         "the weights should be {}, which takes {} bytes, but have {}", codes, codes.bytes(),
         codes.constant.size());
  verify_blocks(codes);
  return {op.emitter(), op.emitter().graph().tensors.add(std::move(codes))};
}

void matmul_nbits(Context& op) {
  enum Input : uint8_t { kX, kCodes, kScales, kZeroPoints, kGroups, kBias };
  constexpr int64_t kInt8Accuracy = 4;
  expect_supported(!op.flag("weight_prepacked"), "its weights are packed for one GPU");
  const Value x = op.input(kX);
  Tensor codes = constant_behind(op.input(kCodes));
  BlockEncoding encoding = codes_in_bytes(op, codes);
  codes.shape = {narrow(op.integer("N")), narrow(op.integer("K"))};
  encoding.extents = {1, block_size(op)};
  encoding.code_pitch = round_up(codes.shape[1], encoding.extents[1]);
  encoding.allows_8_bit_inputs = op.integer("accuracy_level", 0) == kInt8Accuracy;
  const Value weights = packed(op, std::move(codes), std::move(encoding), op.input(kScales),
                               op.optional_input(kZeroPoints));
  op.give(emit(FullyConnected{.keep_dims = true}, {x, weights, op.optional_input(kBias)}));
}

void gather_block_quantized(Context& op) {
  enum Input : uint8_t { kCodes, kIndices, kScales, kZeroPoints };
  Tensor codes = constant_behind(op.input(kCodes));
  BlockEncoding encoding = codes.blocks ? *codes.blocks : codes_in_bytes(op, codes);
  op.ignore({"bits"});
  if (!codes.blocks) codes.shape.back() *= 8 / encoding.bits;
  const size_t axis = resolve_axis(op.integer("gather_axis", 0), codes.rank());
  encoding.extents = Shape::filled(codes.rank(), 1);
  encoding.extents[resolve_axis(op.integer("quantize_axis", 1), codes.rank())] =
      block_size(op, 128);
  Value table = packed(op, std::move(codes), std::move(encoding), op.input(kScales),
                       op.optional_input(kZeroPoints));
  if (axis > 0) table = emit_as(DType::f32, Decode{}, {table});
  op.give(emit_as(DType::f32, Gather{.axis = static_cast<int32_t>(axis), .wraps = true},
                  {table, op.input(kIndices)}));
}

constexpr Translator kBlocks[] = {
    {"GatherBlockQuantized", gather_block_quantized, kMicrosoft},
    {"MatMulNBits", matmul_nbits, kMicrosoft},
};

}  // namespace

Translators block_translators() { return kBlocks; }

}  // namespace plait::onnx
