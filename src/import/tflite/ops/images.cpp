#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

using flat::Scalar;

template <Pool::Kind kKind>
void pool_2d(Context& op) {
  constexpr Scalar<Padding> kPadding{0};
  constexpr Scalar<int32_t> kStrideWidth{1};
  constexpr Scalar<int32_t> kStrideHeight{2};
  constexpr Scalar<int32_t> kWidth{3};
  constexpr Scalar<int32_t> kHeight{4};
  constexpr Scalar<FusedActivation> kActivation{5};
  const flat::Table options = op.options(OptionsTag{5});
  const Window window =
      window_of(options[kPadding], {options[kStrideHeight]}, {options[kStrideWidth]});
  op.emit(Pool{kKind, options[kHeight], options[kWidth], window}, options[kActivation]);
}

void resize_bilinear(Context& op) {
  constexpr Scalar<bool> kAlignCorners{2};
  constexpr Scalar<bool> kHalfPixelCenters{3};
  const flat::Table options = op.options(OptionsTag{15});
  op.emit(Resize{options[kAlignCorners], options[kHalfPixelCenters]});
}

void resize_nearest_neighbor(Context& op) {
  constexpr Scalar<bool> kAlignCorners{0};
  constexpr Scalar<bool> kHalfPixelCenters{1};
  const flat::Table options = op.options(OptionsTag{74});
  op.emit(ResizeNearest{options[kAlignCorners], options[kHalfPixelCenters]});
}

constexpr Translator kImageTranslators[] = {
    {"AVERAGE_POOL_2D", pool_2d<Pool::Kind::average>},
    {"L2_POOL_2D", pool_2d<Pool::Kind::l2>},
    {"MAX_POOL_2D", pool_2d<Pool::Kind::max>},
    {"RESIZE_BILINEAR", resize_bilinear},
    {"RESIZE_NEAREST_NEIGHBOR", resize_nearest_neighbor},
};

}  // namespace

Translators image_translators() { return kImageTranslators; }

}  // namespace plait::tflite
