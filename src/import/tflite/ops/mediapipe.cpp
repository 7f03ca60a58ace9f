// MediaPipe's custom operators. Their options are a C struct of 32-bit integers.

#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

struct StrideFields {
  int32_t padding;  // 1 for SAME, 2 for VALID
  int32_t stride_width;
  int32_t stride_height;

  Window window() const {
    expect(padding == 1 || padding == 2, "has the padding {}; expected SAME (1) or VALID (2)",
           padding);
    return {{stride_height}, {stride_width}, padding == 1};
  }
};

struct PoolFields {
  StrideFields strides;
  int32_t width;
  int32_t height;
  int32_t activation;
};

template <class Fields>
Fields read_fields(const Context& op) {
  const SharedBytes bytes = op.custom_options();
  expect(bytes.size() >= sizeof(Fields), "its options have {} bytes; expected at least {}",
         bytes.size(), sizeof(Fields));
  Fields fields{};
  copy_bytes(&fields, bytes.data(), sizeof fields);
  return fields;
}

void convolution_2d_transpose_bias(Context& op) {
  expect(op.inputs().size() == 3, "has {} inputs; expected 3", op.inputs().size());
  expect_numeric(op.input(), kFloat32);
  op.emit(TransposeConv{read_fields<StrideFields>(op).window()});
}

void max_pooling_with_argmax_2d(Context& op) {
  const auto fields = read_fields<PoolFields>(op);
  expect(op.outputs().size() == 2, "has {} outputs; expected 2", op.outputs().size());
  expect_supported(fields.activation >= 0 && fields.activation <= 3,
                   "the fused activation {} is not supported", fields.activation);
  const Pool pool{Pool::Kind::max, fields.height, fields.width, fields.strides.window(),
                  clamp_of(static_cast<FusedActivation>(fields.activation))};
  op.builder().add(pool, op.inputs(), {op.outputs()[0]});
  op.builder().add(ArgMaxPool{pool}, op.inputs(), {op.outputs()[1]});
}

void max_unpooling_2d(Context& op) {
  const auto fields = read_fields<PoolFields>(op);
  op.emit(MaxUnpool{{Pool::Kind::max, fields.height, fields.width, fields.strides.window()}});
}

constexpr Translator kMediaPipeTranslators[] = {
    {"Convolution2DTransposeBias", convolution_2d_transpose_bias},
    {"MaxPoolingWithArgmax2D", max_pooling_with_argmax_2d},
    {"MaxUnpooling2D", max_unpooling_2d},
};

}  // namespace

Translators mediapipe_translators() { return kMediaPipeTranslators; }

}  // namespace plait::tflite
