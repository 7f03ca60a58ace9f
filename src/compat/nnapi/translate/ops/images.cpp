// Pools, resizing, and moves between the axes of an image.
#include "compat/nnapi/translate/translators.h"
#include "compat/nnapi/translate/windows.h"
#include "graph/composites.h"

namespace plait::nnapi {
namespace {

template <Pool::Kind kKind>
void pool(Context& op) {
  const WindowOptions options(op, 1, 3);
  const bool is_nchw = op.flag(options[3]);
  const Pool pool{kKind, op.integer(options[1]), op.integer(options[0]), options.window(),
                  op.fused(options[2])};
  op.emit_on_image(pool, {op.image(0, is_nchw)}, is_nchw);
}

template <class Op>
void resize(Context& op) {
  const bool is_nchw = op.flag(3);
  const TensorId x = op.image(0, is_nchw);
  expect(!op.flag(4) || !op.flag(5), "sets align_corners and half_pixel_centers");
  const TensorId size = op.operand(1).code == ANEURALNETWORKS_INT32
                            ? op.builder().integers({op.integer(2), op.integer(1)})
                            : scaled_size({op.builder(), x}, op.real(2), op.real(1)).id();
  op.emit_on_image(Op{op.flag(4), op.flag(5)}, {x, size}, is_nchw);
}

template <bool kInverse>
void space_to_depth(Context& op) {
  op.emit_on_image(SpaceToDepth{op.integer(1), kInverse}, {op.image(0, op.flag(2))}, op.flag(2));
}

void space_to_batch(Context& op) {
  const TensorId x = op.image(0, op.flag(3));
  const TensorId zero = op.builder().stored_scalar(op.tensor(x).zero_point(), op.tensor(x));
  op.emit_on_image(SpaceToBatch{}, {x, op.input(1), op.input(2), zero}, op.flag(3));
}

void batch_to_space(Context& op) {
  const TensorId no_crops = op.builder().integers({0, 0, 0, 0});
  op.emit_on_image(SpaceToBatch{.inverse = true}, {op.image(0, op.flag(2)), op.input(1), no_crops},
                   op.flag(2));
}

constexpr std::string_view kPoolForms = "T iiii ii ii i [b > T | T i ii ii i [b > T";

constexpr Translator kImageTranslators[] = {
    {"AVERAGE_POOL_2D", {kPoolForms, kReals}, pool<Pool::Kind::average>},
    {"BATCH_TO_SPACE_ND", {"T I [b > T", kReals}, batch_to_space},
    {"DEPTH_TO_SPACE", {"T i [b > T", kReals}, space_to_depth<true>},
    {"L2_POOL_2D", {kPoolForms, kFloats}, pool<Pool::Kind::l2>},
    {"MAX_POOL_2D", {kPoolForms, kReals}, pool<Pool::Kind::max>},
    {"RESIZE_BILINEAR", {"T ii [b [b [b > T | T ff [b [b [b > T", kReals}, resize<Resize>},
    {"RESIZE_NEAREST_NEIGHBOR",
     {"T ii b [b [b > T | T ff b [b [b > T", kReals},
     resize<ResizeNearest>},
    {"SPACE_TO_BATCH_ND", {"T II [b > T", kReals}, space_to_batch},
    {"SPACE_TO_DEPTH", {"T i [b > T", kReals}, space_to_depth<false>},
};

}  // namespace

Translators image_translators() { return kImageTranslators; }

}  // namespace plait::nnapi
