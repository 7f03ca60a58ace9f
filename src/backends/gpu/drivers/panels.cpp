// The drivers for products and look-ups on packed weights, which stay packed on the device.

#include "backends/block_panels.h"
#include "backends/gpu/drivers/drivers.h"
#include "backends/gpu/products/epilogue.h"

namespace plait::gpu {
namespace {

constexpr int kPanelLanes = 32;
constexpr int kTileRows = 8;

// A table that a product also has as its weights is uploaded once.
class DevicePanels {
 public:
  DevicePanels(const Job& job, const Tensor& weights, bool is_transposed)
      : panels_(weights, is_transposed, kPanelLanes) {
    const auto upload = [&] {
      const ChargedBytes packed = job.context.memory.allocate(panels_.bytes(), "packed weights");
      panels_.pack(packed.data());
      return job.device.store(packed.data(), packed.size());
    };
    input_.held = job.context.weights.get<DeviceMemory>(
        weights.constant, job.capabilities.api + panels_.name(), upload, panels_.bytes());
  }

  const Input& input() const { return input_; }

  Panels terms() const {
    const PanelFormat& it = panels_.format();
    return {.channels = narrow(panels_.channels()),
            .inputs = narrow(panels_.inputs()),
            .scale_type = it.has_wide_scales ? kF32 : kF16,
            .has_offsets = int{it.has_offsets},
            .zero_point = it.has_zero_points ? -1 : it.zero_point,
            .group_steps = it.group_steps,
            .group_bytes = it.group_bytes,
            .part_bytes = it.part_bytes,
            .bytes = narrow(it.bytes)};
  }

  Variant variant(int rows, int function) const {
    const PanelFormat& it = panels_.format();
    return {.file = "panels.cl",
            .shares = "functions.cl epilogue.cl",
            .definitions = format(
                " -DPANEL_LANES={} -DBITS={} -DSTEP={} -DROWS={} -DALIGNED_OUTPUT=0 -DFUNCTION={}",
                kPanelLanes, panels_.bits(), it.step, rows, function),
            .shapes = it.levels != nullptr
                          ? format("#define LEVELS {}\n",
                                   join(std::vector<int>(it.levels, it.levels + 16)))
                          : ""};
  }

 private:
  BlockPanels panels_;
  Input input_;
};

}  // namespace

std::unique_ptr<Step> panel_product(const FullyConnected& op, const Job& job) {
  constexpr int kLargeGroup = 256;
  constexpr int64_t kItemsToFillUnit = 1024;
  const ConvGeometry sizes = op.geometry(job.node());
  const DevicePanels panels(job, job.node().input(1), op.transposed);
  const Epilogue epilogue = epilogue_of(job, sizes.output_channels);
  const int rows = sizes.batch > 1 ? kTileRows : 1;
  const int64_t teams = sizes.output_channels * divide_up<int64_t>(sizes.batch, rows);
  Variant variant = panels.variant(rows, epilogue.function);
  if (teams < kItemsToFillUnit * job.capabilities.compute_units) {
    variant.team = job.team();
    Variant large = variant;
    large.group = kLargeGroup;
    if (job.capabilities.takes_group(kLargeGroup, kLargeGroup * sizeof(float)) &&
        job.compile_queue.fits(large, job.context.disk))
      variant = large;
  }
  StepInfo info = job.info(format("product by {}", encoding_name(job.node().input(1))));
  info.multiply_adds = sizes.multiply_adds();
  return kernel_step(std::move(info), job.kernel(variant, "panel_product"), teams,
                     narrow(sizes.batch), job.input(0), panels.input(), panels.terms(),
                     epilogue.terms, epilogue.bias, epilogue.factors, epilogue.table,
                     epilogue.residual, job.output());
}

std::unique_ptr<Step> panel_rows(const Gather& op, const Failure& failure, const Job& job) {
  const Node node = job.node();
  const DevicePanels panels(job, node.input(), /*is_transposed=*/false);
  return kernel_step(job.info("gather"),
                     job.kernel(panels.variant(1, Epilogue::kNoFunction), "panel_rows"),
                     node.output().elements(), panels.input(), panels.terms(),
                     type_of(node.input(1)), job.input(1), int{op.wraps}, failure, job.output());
}

}  // namespace plait::gpu
