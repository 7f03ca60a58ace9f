#include "backends/gpu/products/few_rows.h"

#include "backends/gpu/products/epilogue.h"
#include "backends/gpu/products/weights.h"

namespace plait::gpu {
namespace {

// 16-bit weights stay as they are.
DType row_type(const Job& job) {
  const DType stored = job.node().input(1).dtype;
  return is_16_bit_float(stored) ? stored : storage_for(job.precision);
}

// Each item has two chunks of a channel in flight.
int group_for(int64_t chunks, const Capabilities& device) {
  constexpr int64_t kLargestGroup = 256;
  if (!device.has_warps) return device.group_size();
  return narrow(std::clamp<int64_t>(std::bit_ceil<uint64_t>(chunks) / 2, kWarp, kLargestGroup));
}

}  // namespace

bool suits_row_product(const Job& job, const ConvGeometry& conv) {
  constexpr int64_t kShortestRow = 64;
  return !job.quantized() && !job.capabilities.is_cpu && conv.output_pixels() <= kFewRows &&
         conv.groups == 1 && conv.is_pointwise() && has_constant_weights_and_bias(job.node()) &&
         conv.input_channels >= kShortestRow &&
         conv.input_channels * size_of(row_type(job)) % kVectorBytes == 0;
}

std::unique_ptr<Step> row_product(const Job& job, const ConvGeometry& conv) {
  const DType dtype = row_type(job);
  const DType x_type = job.node().input().dtype;
  const Product product = Problem{conv, dtype}.product(0);
  const Epilogue epilogue = epilogue_of(job, conv.output_channels);
  const int group =
      group_for(narrow(conv.input_channels * size_of(dtype) / kVectorBytes), job.capabilities);
  const Variant variant{
      .file = "row_product.cl",
      .team = group,
      .shares = "functions.cl epilogue.cl teams.cl",
      .definitions = format(" -DROWS={}{}{}{}", product.pixels, type_definition("X_TYPE", x_type),
                            type_definition("WEIGHT_TYPE", dtype), epilogue.definitions()),
      .group = group,
      .shapes = job.capabilities.builds_to_fit
                    ? filter_definition(product) + epilogue.terms_definition()
                    : ""};
  const AligningKernel kernel(job, variant, "row_product", {true, product.outputs % 4 == 0});
  StepInfo info = job.info(format("rows by {}", dtype));
  info.multiply_adds = conv.multiply_adds();
  return make_step(std::move(info), [=, weights = weight_rows(job, conv, dtype, product.depth),
                                     x = job.input()](LaunchList& launches) {
    const Alignment found{launches.is_aligned(x, block_bytes(x_type)),
                          epilogue.is_aligned(launches)};
    epilogue.launch(launches, kernel(found), divide_up(product.outputs, 4), product, x, weights);
  });
}

}  // namespace plait::gpu
