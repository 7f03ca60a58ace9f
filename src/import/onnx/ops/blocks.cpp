// ONNX Runtime's operators on weights that are quantized by blocks.

#include "base/arithmetic.h"
#include "import/onnx/ops/products.h"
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

// What the codes of bitsandbytes stand for: its 4-bit floats, and its quantiles of a normal
// distribution.
constexpr float kBnb4Levels[2][16] = {
    {0, 1.0F / 192, 2.0F / 3, 1, 1.0F / 3, 0.5F, 1.0F / 6, 0.25F, -0.0F, -1.0F / 192, -2.0F / 3, -1,
     -1.0F / 3, -0.5F, -1.0F / 6, -0.25F},
    {-1, -0.69619280F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
     0.079580300F, 0.16093020F, 0.24611230F, 0.33791524F, 0.44070983F, 0.56261700F, 0.72295684F, 1},
};

// Two for each byte, of which the high half comes first.
Value bnb4_codes(Context& op, Value bytes) {
  Tensor pairs = constant_behind(bytes);
  expect(pairs.dtype == DType::u8, "the weights are {}; expected uint8", pairs);
  pairs.shape = {pairs.elements(), 2};
  check_shape(pairs.shape);
  pack_as(pairs, {.bits = 4, .is_signed = false});
  const Value stored(op.emitter(), op.emitter().graph().tensors.add(std::move(pairs)));
  return flattened(reversed(emit_as(DType::u8, Decode{}, {stored}), 1));
}

// The first `count` elements of a vector, each times its block's scale. The last block may be
// short.
Value scaled_by_blocks(Value levels, int64_t count, Value scales, int64_t block) {
  const int64_t whole = count / block;
  const Value blocks = reshaped(sliced(levels, 0, 0, whole * block), levels.list({whole, block}));
  const Value head = flattened(blocks * unsqueezed(sliced(scales, 0, 0, whole), {1}));
  if (count % block == 0) return head;
  return joined(
      {head, sliced(levels, 0, whole * block, count) * sliced(scales, 0, whole, whole + 1)});
}

// No packed encoding has a table of levels, so this is a formula. None of its steps has more
// elements than its operands, which lets constant folding work it out whatever its size.
void matmul_bnb4(Context& op) {
  op.ignore({"training_mode"});
  const Value x = op.input(0);
  const int64_t type = op.integer("quant_type");
  expect(type == 0 || type == 1, "its quant_type is {}; expected 0 or 1", type);
  const Integers shape{narrow(op.integer("N")), narrow(op.integer("K"))};
  expect(shape[0] > 0 && shape[1] > 0, "N and K are {} and {}", shape[0], shape[1]);
  const Value levels = gathered(constant(op.emitter(), DType::f32, {16}, kBnb4Levels[type]),
                                cast(bnb4_codes(op, op.input(1)), DType::i16));
  const Value weights =
      scaled_by_blocks(levels, shape[0] * shape[1], flattened(op.input(2)), block_size(op));
  op.give(matrix_product(x, reshaped(weights, shape), op.flag("transB", true)));
}

constexpr Translator kBlocks[] = {
    {"GatherBlockQuantized", gather_block_quantized, kMicrosoft},
    {"MatMulBnb4", matmul_bnb4, kMicrosoft},
    {"MatMulNBits", matmul_nbits, kMicrosoft},
};

}  // namespace

Translators block_translators() { return kBlocks; }

}  // namespace plait::onnx
