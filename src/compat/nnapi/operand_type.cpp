#include "compat/nnapi/operand_type.h"

#include <algorithm>
#include <cmath>

#include "compat/nnapi/status.h"

namespace plait::nnapi {
namespace {

bool is_usable_scale(float scale) { return std::isfinite(scale) && scale > 0; }

void check_quantization(const OperandKind& kind, float scale, int32_t zero_point) {
  if (kind.scale == OperandKind::Scale::none) {
    require_data(scale == 0, "{} takes no scale, but has {}", kind.name, scale);
  } else if (kind.scale == OperandKind::Scale::required || scale != 0) {
    require_data(is_usable_scale(scale), "{} has the scale {}; expected one above 0", kind.name,
                 scale);
  }
  require_data(zero_point >= kind.min_zero_point && zero_point <= kind.max_zero_point,
               "{} has the zero point {}; expected one from {} to {}", kind.name, zero_point,
               kind.min_zero_point, kind.max_zero_point);
}

}  // namespace

Operand operand_from(const ANeuralNetworksOperandType& type) {
  checked_index(type.type, operand_kinds().size(), "operand type");
  check_quantization(operand_kinds()[type.type], type.scale, type.zeroPoint);
  Operand operand{.code = type.type, .scale = type.scale, .zero_point = type.zeroPoint};
  if (type.dimensionCount > 0) {
    learn_dimensions(operand, {&non_null(type.dimensions, "dimensions"), type.dimensionCount});
  }
  return operand;
}

void set_channel_scales(Operand& operand, const ANeuralNetworksSymmPerChannelQuantParams& params) {
  require_data(operand.code == ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL,
               "{} takes no scale for each channel", kind_of(operand).name);
  const Dimensions& dimensions = operand.dimensions;
  const uint32_t channels =
      dimensions[checked_index(params.channelDim, dimensions.size(), "dimension")];
  require_data(channels > 0, "the channel dimension is unknown");
  require_data(params.scaleCount == channels, "there are {} scales for {} channels",
               params.scaleCount, channels);
  const std::span scales(&non_null(params.scales, "scales"), channels);
  require_data(std::ranges::all_of(scales, is_usable_scale), "every scale must be above 0");
  operand.channel_scales.assign(scales.begin(), scales.end());
  operand.channel_dimension = params.channelDim;
}

std::optional<size_t> known_bytes(const Operand& operand) {
  if (operand.code == ANEURALNETWORKS_MODEL) return std::nullopt;
  if (has_dimensions(operand) && operand.dimensions.empty()) return std::nullopt;
  const size_t bytes = product(as_shape(operand.dimensions)) * size_of(kind_of(operand).dtype);
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

Shape as_shape(std::span<const uint32_t> dimensions) {
  require_data(dimensions.size() <= kMaxRank, "the rank is {}; the most is {}", dimensions.size(),
               kMaxRank);
  Shape shape;
  for (const uint32_t dimension : dimensions) shape.push_back(dimension);
  check_shape(shape);
  return shape;
}

void learn_dimensions(Operand& operand, std::span<const uint32_t> more) {
  if (more.empty()) return;
  require_data(has_dimensions(operand), "{} takes no dimensions", kind_of(operand).name);
  const Shape given = as_shape(more);
  Dimensions known = operand.dimensions.empty() ? Dimensions(more.size()) : operand.dimensions;
  const auto agree = [](uint32_t a, uint32_t b) { return a == b || a == 0 || b == 0; };
  require_data(std::ranges::equal(known, more, agree), "the shape {} contradicts {}", given,
               as_shape(known));
  for (size_t i = 0; i < known.size(); ++i) known[i] = std::max(known[i], more[i]);
  as_shape(known);  // the two together may be too large
  operand.dimensions = std::move(known);
}

void learn_type(Operand& operand, const Operand& more) {
  require_data(more.code == operand.code, "the type {} contradicts {}", kind_of(more).name,
               kind_of(operand).name);
  require_data(more.scale == operand.scale && more.zero_point == operand.zero_point,
               "the scale {} and zero point {} contradict {} and {}", more.scale, more.zero_point,
               operand.scale, operand.zero_point);
  learn_dimensions(operand, more.dimensions);
}

}  // namespace plait::nnapi
