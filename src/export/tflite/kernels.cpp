#include "export/tflite/kernels.h"

namespace plait::writer {
namespace {

// What a kernel asks of quantized operands.
enum Scales : uint8_t {
  kFree,
  kEqual,   // the output has the input's
  kStored,  // it moves them as they are stored, so it takes plain narrow integers too
  kUnit,    // the output spans [0, 1]
  kSigned,  // the output spans [-1, 1]
  kLog,     // the output spans [-16, 0]
};

constexpr std::array kKernelTypes{DType::f32, DType::u8,  DType::i8,     DType::i16,
                                  DType::i32, DType::i64, DType::boolean};

struct Kernel {
  std::string_view name;
  std::array<uint8_t, kKernelTypes.size()> versions;  // for each type; 0 if it lacks that
  Scales scales = kFree;
  uint8_t most_rank = kMaxRank;
  uint8_t beyond_rank_4 = 1;  // the version for that
  uint8_t typed_input = 0;    // the one that decides on the type
};

// An operator that is not listed takes whatever the operation does.
// clang-format off
constexpr Kernel kKernels[] = {
    //                               f32 u8 i8 i16 i32 i64 bool
    {"ABS",                          {1, 0, 2, 3, 5, 0, 0}},
    {"ADD",                          {1, 1, 2, 3, 1, 4, 0}, kFree, 6},
    {"ARG_MAX",                      {1, 1, 2, 0, 1, 0, 3}, kStored},
    {"ARG_MIN",                      {1, 1, 2, 0, 1, 0, 3}, kStored},
    {"ATAN2",                        {1, 0, 0, 0, 0, 0, 0}},
    {"AVERAGE_POOL_2D",              {1, 1, 2, 3, 0, 0, 0}, kEqual},
    {"BATCH_MATMUL",                 {1, 0, 2, 3, 0, 0, 0}, kFree, 5},
    {"BATCH_TO_SPACE_ND",            {1, 1, 2, 4, 1, 1, 0}, kStored, 4},
    {"BITWISE_XOR",                  {0, 1, 1, 1, 1, 0, 0}, kStored, 4},
    {"BROADCAST_TO",                 {2, 3, 3, 3, 2, 2, 2}, kStored},
    {"BUCKETIZE",                    {1, 0, 0, 0, 1, 1, 0}},
    {"CEIL",                         {1, 0, 0, 0, 0, 0, 0}},
    {"CONCATENATION",                {1, 1, 2, 3, 1, 1, 1}, kStored},
    {"CONV_2D",                      {1, 1, 3, 4, 0, 0, 0}},
    {"COS",                          {1, 0, 0, 0, 0, 0, 0}},
    {"CUMSUM",                       {1, 0, 0, 0, 1, 1, 0}},
    {"DEPTHWISE_CONV_2D",            {1, 1, 3, 5, 0, 0, 0}},
    {"DEPTH_TO_SPACE",               {1, 1, 2, 0, 1, 1, 0}, kStored},
    {"DIV",                          {1, 0, 0, 0, 1, 0, 0}, kFree, 5, 2},
    {"DYNAMIC_UPDATE_SLICE",         {1, 0, 1, 0, 1, 1, 1}, kStored},
    {"ELU",                          {1, 0, 0, 0, 0, 0, 0}},
    {"EQUAL",                        {1, 0, 0, 0, 1, 1, 1}, kFree, 4},
    {"EXP",                          {1, 0, 2, 2, 0, 0, 0}},
    {"FLOOR",                        {1, 0, 0, 0, 0, 0, 0}},
    {"FLOOR_DIV",                    {2, 0, 0, 0, 1, 0, 0}, kFree, 4},
    {"FLOOR_MOD",                    {1, 0, 0, 0, 1, 1, 0}, kFree, 4},
    {"FULLY_CONNECTED",              {1, 1, 4, 7, 0, 0, 0}},
    {"GATHER",                       {1, 1, 2, 4, 1, 1, 3}, kStored},
    {"GATHER_ND",                    {1, 1, 1, 3, 1, 1, 5}, kStored},
    {"GELU",                         {1, 2, 2, 0, 0, 0, 0}},
    {"HARD_SWISH",                   {1, 1, 1, 0, 0, 0, 0}},
    {"L2_NORMALIZATION",             {1, 1, 2, 0, 0, 0, 0}, kSigned, 4},
    {"LEAKY_RELU",                   {1, 1, 1, 2, 0, 0, 0}},
    {"LESS",                         {1, 0, 0, 0, 1, 1, 0}, kFree, 4},
    {"LESS_EQUAL",                   {1, 0, 0, 0, 1, 1, 0}, kFree, 4},
    {"LOCAL_RESPONSE_NORMALIZATION", {1, 0, 0, 0, 0, 0, 0}},
    {"LOG",                          {1, 0, 2, 2, 0, 0, 0}},
    {"LOGICAL_AND",                  {0, 0, 0, 0, 0, 0, 1}, kFree, 4},
    {"LOGICAL_OR",                   {0, 0, 0, 0, 0, 0, 1}, kFree, 4},
    {"LOGISTIC",                     {1, 1, 2, 3, 0, 0, 0}, kUnit},
    {"LOG_SOFTMAX",                  {1, 1, 2, 0, 0, 0, 0}, kLog},
    {"MAXIMUM",                      {1, 1, 2, 4, 1, 1, 0}, kEqual, 5, 3},
    {"MAX_POOL_2D",                  {1, 1, 2, 3, 0, 0, 0}, kEqual},
    {"MEAN",                         {1, 1, 2, 3, 1, 1, 0}},
    {"MINIMUM",                      {1, 1, 2, 4, 1, 1, 0}, kEqual, 5, 3},
    {"MIRROR_PAD",                   {1, 1, 2, 3, 1, 1, 0}, kStored},
    {"MUL",                          {1, 1, 3, 4, 1, 5, 0}, kFree, 6},
    {"NEG",                          {1, 0, 0, 0, 1, 1, 0}},
    {"NOT_EQUAL",                    {1, 0, 0, 0, 1, 1, 1}, kFree, 4},
    {"ONE_HOT",                      {1, 1, 1, 0, 1, 1, 1}, kStored, 8, 1, 2},
    {"PAD",                          {1, 1, 2, 3, 1, 1, 0}, kEqual, 5, 4},
    {"PADV2",                        {1, 1, 2, 3, 1, 1, 0}, kEqual, 5, 4},
    {"POW",                          {1, 0, 0, 0, 1, 0, 0}, kFree, 4},
    {"PRELU",                        {1, 1, 1, 0, 0, 0, 0}, kFree, 4},
    {"REDUCE_MAX",                   {1, 1, 2, 3, 1, 1, 0}, kEqual},
    {"REDUCE_MIN",                   {1, 1, 2, 3, 1, 1, 0}, kEqual},
    {"REDUCE_PROD",                  {1, 0, 0, 0, 1, 1, 0}},
    {"RELU",                         {1, 2, 2, 3, 0, 0, 0}},
    {"RELU6",                        {1, 1, 2, 0, 0, 0, 0}, kEqual},
    {"RELU_N1_TO_1",                 {1, 1, 1, 0, 0, 0, 0}},
    {"RESIZE_BILINEAR",              {1, 1, 2, 4, 0, 0, 0}, kEqual},
    {"RESIZE_NEAREST_NEIGHBOR",      {1, 1, 2, 4, 0, 0, 0}, kStored},
    {"REVERSE_SEQUENCE",             {1, 1, 0, 1, 1, 1, 0}, kStored},
    {"REVERSE_V2",                   {1, 1, 3, 1, 1, 1, 2}, kStored},
    {"RIGHT_SHIFT",                  {0, 1, 1, 1, 1, 0, 0}, kStored, 4},
    {"ROUND",                        {1, 0, 0, 0, 0, 0, 0}},
    {"RSQRT",                        {1, 0, 2, 3, 0, 0, 0}},
    {"SCATTER_ND",                   {1, 1, 1, 0, 1, 1, 1}, kStored, 8, 1, 1},
    {"SEGMENT_SUM",                  {1, 0, 0, 0, 1, 0, 0}},
    {"SELECT_V2",                    {1, 1, 1, 1, 1, 1, 1}, kStored, 5, 1, 1},
    {"SIGN",                         {1, 0, 0, 0, 2, 0, 0}},
    {"SIN",                          {1, 0, 0, 0, 0, 0, 0}},
    {"SLICE",                        {1, 1, 2, 4, 1, 1, 1}, kStored, 5, 5},
    {"SOFTMAX",                      {1, 1, 2, 3, 0, 0, 0}, kUnit},
    {"SPACE_TO_BATCH_ND",            {1, 1, 2, 4, 1, 1, 0}, kStored, 4},
    {"SPACE_TO_DEPTH",               {1, 1, 2, 0, 1, 1, 0}, kStored},
    {"SPARSE_TO_DENSE",              {1, 3, 3, 0, 1, 2, 0}, kStored, 4, 1, 2},
    {"SPLIT",                        {1, 1, 2, 4, 3, 0, 0}, kStored, 8, 1, 1},
    {"SPLIT_V",                      {1, 1, 2, 1, 1, 1, 0}, kStored},
    {"SQRT",                         {1, 0, 0, 0, 0, 0, 0}},
    {"SQUARE",                       {1, 0, 0, 0, 0, 0, 0}},
    {"SQUARED_DIFFERENCE",           {1, 0, 2, 0, 1, 0, 0}, kFree, 4},
    {"STRIDED_SLICE",                {1, 1, 2, 2, 1, 1, 3}, kStored, 5, 4},
    {"SUB",                          {1, 1, 2, 5, 1, 4, 0}, kFree, 5, 3},
    {"SUM",                          {1, 1, 2, 2, 1, 1, 0}},
    {"TANH",                         {1, 1, 2, 3, 0, 0, 0}, kSigned},
    {"TILE",                         {1, 1, 3, 0, 1, 1, 1}, kStored},
    {"TOPK_V2",                      {1, 1, 2, 3, 1, 1, 0}, kStored},
    {"TRANSPOSE",                    {1, 1, 2, 5, 1, 1, 3}, kStored, 5, 4},
    {"TRANSPOSE_CONV",               {1, 1, 2, 3, 0, 0, 0}, kFree, 8, 1, 2},
    {"UNPACK",                       {1, 2, 2, 4, 1, 0, 3}, kStored},
    {"UNSORTED_SEGMENT_MAX",         {1, 0, 0, 0, 1, 0, 0}},
    {"UNSORTED_SEGMENT_MIN",         {1, 0, 0, 0, 1, 0, 0}},
    {"UNSORTED_SEGMENT_PROD",        {1, 0, 0, 0, 1, 0, 0}},
    {"UNSORTED_SEGMENT_SUM",         {1, 0, 0, 0, 1, 0, 0}},
};
// clang-format on

constexpr int32_t kNoKernel = 0;

bool is_symmetric(const Tensor& tensor) {
  return std::ranges::none_of(tensor.quantization.zero_points, std::identity{});
}

// `zero` is how far up its range of that width the real zero lies, from 0 to 1.
bool spans(const Tensor& tensor, float width, float zero) {
  if (tensor.dtype == DType::i16) return tensor.scale() == 0x1p-15F;
  const int32_t steps = std::min(static_cast<int32_t>(256 * zero), 255);
  return tensor.scale() == width / 256 && tensor.zero_point() == range_of(tensor.dtype).min + steps;
}

bool has_scales(Scales scales, const Node& node) {
  const Tensor& y = node.output();
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (!node.has_input(i) || !node.input(i).is_quantized()) continue;
    const Tensor& x = node.input(i);
    if (scales == kEqual && !same_encoding(x, y)) return false;
    if (scales != kStored && x.dtype == DType::i16 && !(is_symmetric(x) && is_symmetric(y)))
      return false;
  }
  switch (scales) {
    case kUnit: return spans(y, 1, 0);
    case kSigned: return spans(y, 2, 0.5F);
    case kLog: return spans(y, 16, 1);
    default: return true;
  }
}

size_t highest_rank(const Node& node) {
  size_t rank = node.output().rank();
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (node.has_input(i)) rank = std::max(rank, node.input(i).rank());
  }
  return rank;
}

int32_t listed_version(const Kernel& kernel, const Tensor& typed, const Node& node) {
  const size_t column = std::ranges::find(kKernelTypes, typed.dtype) - kKernelTypes.begin();
  const size_t rank = highest_rank(node);
  if (column == kKernelTypes.size() || kernel.versions[column] == 0 || rank > kernel.most_rank) {
    return kNoKernel;
  }
  const bool is_narrow = is_8_bit(typed.dtype) || typed.dtype == DType::i16;
  if (kernel.scales != kStored && is_narrow != typed.is_quantized()) return kNoKernel;
  if (typed.is_quantized() && !has_scales(kernel.scales, node)) return kNoKernel;
  return std::max<int32_t>(kernel.versions[column], rank > 4 ? kernel.beyond_rank_4 : 1);
}

int32_t hybrid_version(std::string_view name, const Tensor& weights) {
  const bool by_channel = weights.quantization.per_channel();
  if (name == "FULLY_CONNECTED" && suits_hybrid_kernels(weights, 0)) {
    return by_channel || weights.blocks ? 12 : 9;
  }
  if (name == "CONV_2D" && suits_hybrid_kernels(weights, 0)) return by_channel ? 5 : 2;
  if (name == "DEPTHWISE_CONV_2D" && suits_hybrid_kernels(weights, 3) && by_channel) return 6;
  return kNoKernel;
}

int32_t product_version(std::string_view name, const Node& node) {
  const Tensor& x = node.input(0);
  const Tensor& weights = node.input(1);
  if (!x.is_quantized()) {
    if (weights.dtype == x.dtype) return 1;
    const bool is_grouped = name == "CONV_2D" && weights.shape[3] != x.shape[3];
    return is_grouped ? kNoKernel : hybrid_version(name, weights);
  }
  const bool by_channel = weights.quantization.per_channel();
  const bool suits_weights = name == "BATCH_MATMUL" || x.dtype == DType::u8
                                 ? weights.dtype == x.dtype && !by_channel
                                 : weights.dtype == DType::i8 && is_symmetric(weights);
  return suits_weights && node.is_known(2) && node.output().dtype == x.dtype ? 1 : kNoKernel;
}

int32_t conversion_version(const Tensor& from, const Tensor& to) {
  using enum DType;
  if (to.dtype == f32) {
    if (from.dtype == f16) return 3;
    if (from.dtype == i16)
      return is_symmetric(from) && !from.quantization.per_channel() ? 3 : kNoKernel;
    return from.dtype == i8 ? 2 : from.dtype == u8 ? 1 : kNoKernel;
  }
  const bool is_8_bit_pair = is_8_bit(from.dtype) && is_8_bit(to.dtype);
  if (from.dtype == f32 && (is_8_bit(to.dtype) || to.dtype == i16)) return to.dtype == i16 ? 2 : 1;
  if (from.quantization.per_channel() || to.quantization.per_channel()) return kNoKernel;
  return is_8_bit_pair || (from.dtype == i16 && to.dtype != u8 && to.is_quantized()) ? 1
                                                                                     : kNoKernel;
}

int32_t cast_version(DType from, DType to) {
  const auto version = [](DType dtype) {
    switch (dtype) {
      case DType::u32: return 2;
      case DType::u16: return 3;
      case DType::i8: return 4;
      case DType::f16:
      case DType::f64: return 5;
      case DType::bf16: return 7;
      default: return 1;
    }
  };
  return from == DType::u64 || to == DType::u64 ? kNoKernel : std::max(version(from), version(to));
}

int32_t version_of(const Operator& op, const Operation& operation, const Graph& graph) {
  const Node node = graph.node(operation);
  if (op.custom_options) return 1;
  if (op.name == "CAST") return cast_version(node.input().dtype, node.output().dtype);
  if (operation.is_one_of<Convert>()) return conversion_version(node.input(), node.output());
  if (op.name == "EMBEDDING_LOOKUP") {
    const Tensor& table = node.input();
    return suits_hybrid_kernels(table, 0) ? (table.blocks ? 4 : 3) : kNoKernel;
  }
  const Kernel* kernel = std::ranges::find(kKernels, op.name, &Kernel::name);
  if (kernel == std::end(kKernels)) return 1;
  const Tensor& typed = graph.tensors[op.inputs[kernel->typed_input]];
  const int32_t listed = listed_version(*kernel, typed, node);
  if (operation.is_one_of<Softmax>() && typed.dtype != node.output().dtype) return kNoKernel;
  const int32_t by_weights = operation.has_weights() ? product_version(op.name, node) : 1;
  return std::min(listed, by_weights) == kNoKernel ? kNoKernel : std::max(listed, by_weights);
}

// circle has a scale for each channel of uint8 weights and of int16 constants, and TFLite has not.
bool is_circles_own(const Operation& operation, const Node& node) {
  const auto by_channel = [&](size_t i, DType dtype) {
    const Tensor& input = node.input(i);
    return input.is_constant() && input.dtype == dtype && input.quantization.per_channel();
  };
  if (operation.is_one_of<Convert>()) {
    return by_channel(0, DType::i16) && node.output().dtype == DType::f32;
  }
  return operation.is_one_of<Conv, FullyConnected, TransposeConv>() && by_channel(1, DType::u8) &&
         node.input().dtype == DType::u8 && node.output().dtype == DType::u8;
}

// onert, for which circle files are made, lacks these kernels or gets them wrong. Others stand in.
bool suits_onert(const Operator& op, const Node& node) {
  if (op.name == "CONV_2D") return node.input(0).shape[3] == node.input(1).shape[3];
  if (op.name == "SLICE") return node.input().rank() <= 4;
  if (op.name == "MAXIMUM" || op.name == "MINIMUM") return node.input().dtype != DType::i32;
  if (op.name == "HARD_SWISH" || op.name == "PRELU") return node.input().is_quantized();
  return op.name != "RELU_N1_TO_1" && op.name != "SPLIT_V";
}

}  // namespace

bool suits_hybrid_kernels(const Tensor& weights, size_t axis) {
  if (!weights.is_constant()) return false;
  if (!weights.blocks) {
    const Quantization& quantization = weights.quantization;
    return weights.dtype == DType::i8 && weights.is_quantized() && is_symmetric(weights) &&
           (!quantization.per_channel() || quantization.axis == axis);
  }
  const BlockEncoding& blocks = *weights.blocks;
  return axis == 0 && may_stay_packed(weights) && blocks.bits == 4 && blocks.is_signed &&
         blocks.scale_type == DType::f16 && !blocks.zero_points && blocks.zero_point == 0 &&
         (blocks.code_pitch == 0 || blocks.code_pitch == weights.shape[1]);
}

bool may_stay_packed(const Tensor& packed) {
  constexpr int64_t kBlockMultiple = 32;
  const BlockEncoding& blocks = *packed.blocks;
  return blocks.records == nullptr && blocks.bits <= 4 && packed.rank() == 2 &&
         blocks.has_scales() && blocks.extents[0] == 1 && blocks.extents[1] % kBlockMultiple == 0 &&
         packed.shape[1] % blocks.extents[1] == 0;
}

std::optional<Operator> runnable_operator(const Operation& operation, GraphBuilder& builder,
                                          Dialect dialect) {
  std::optional<Operator> op = operator_for(operation, builder);
  const Graph& graph = builder.graph();
  if (!op || (dialect == Dialect::circle && !suits_onert(*op, graph.node(operation)))) return {};
  if (dialect == Dialect::circle && is_circles_own(operation, graph.node(operation))) return op;
  const int32_t version = version_of(*op, operation, graph);
  if (version == kNoKernel) return {};
  op->version = std::max(op->version, version);
  return op;
}

}  // namespace plait::writer
