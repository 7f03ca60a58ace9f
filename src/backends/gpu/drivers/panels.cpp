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
        weights.constant, job.capabilities.api + panels_.name(job.context.weights), upload,
        panels_.bytes());
  }

  const Input& input() const { return input_; }
  int64_t steps() const { return panels_.format().steps; }
  bool has_whole_steps() const { return panels_.inputs() % panels_.format().step == 0; }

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

  Variant variant(int rows) const {
    const PanelFormat& it = panels_.format();
    return {.file = "panels.cl",
            .shares = "functions.cl epilogue.cl",
            .definitions = format(" -DPANEL_LANES={} -DBITS={} -DSTEP={} -DROWS={}", kPanelLanes,
                                  panels_.bits(), it.step, rows),
            .shapes = it.levels != nullptr
                          ? format("#define LEVELS {}\n",
                                   join(std::vector<int>(it.levels, it.levels + 16)))
                          : ""};
  }

 private:
  BlockPanels panels_;
  Input input_;
};

// Teams grow until the device is full. Sixteen of them read whole vectors between them.
Variant in_teams(Variant variant, int64_t teams, int64_t steps, const Job& job) {
  constexpr int kTeamsInGroup = 16;
  constexpr int64_t kItemsToFillUnit = 1024;
  const Capabilities& device = job.capabilities;
  const auto is_too_few = [&](int team) {
    return teams * team < kItemsToFillUnit * device.compute_units;
  };
  if (!is_too_few(1) && !device.has_warps) return variant;
  variant.team = job.team();
  Variant large = variant;
  if (device.has_warps && is_too_few(large.team) && steps >= int64_t{2} * large.team)
    large.team *= 2;
  large.group = kTeamsInGroup * large.team;
  if (device.builds_to_fit) return large;
  return device.takes_group(large.group, large.group * sizeof(float)) &&
                 job.compile_queue.fits(AligningKernel::aligned(large, {false, false}),
                                        job.context.disk)
             ? large
             : variant;
}

}  // namespace

std::unique_ptr<Step> panel_product(const FullyConnected& op, const Job& job) {
  const ConvGeometry sizes = op.geometry(job.node());
  const DevicePanels panels(job, job.node().input(1), op.transposed);
  const Epilogue epilogue = epilogue_of(job, sizes.output_channels);
  const int rows = sizes.batch > 1 ? kTileRows : 1;
  const int64_t teams = sizes.output_channels * divide_up<int64_t>(sizes.batch, rows);
  const bool specializes = job.capabilities.builds_to_fit;
  Variant variant = panels.variant(rows);
  variant.definitions += epilogue.definitions();
  // A single row waits for memory, which more work-groups at once make up for.
  if (specializes && rows == 1) variant.definitions += " -DREGISTERS=64";
  if (specializes) variant.shapes += list_definition("PANELS", panels.terms());
  const AligningKernel kernel(job, in_teams(variant, teams, panels.steps(), job), "panel_product",
                              {specializes && panels.has_whole_steps(), false});
  StepInfo info = job.info(format("product by {}", encoding_name(job.node().input(1))));
  info.multiply_adds = sizes.multiply_adds();
  return make_step(std::move(info), [=, x = job.input(0), weights = panels.input(),
                                     terms = panels.terms()](LaunchList& launches) {
    epilogue.launch(launches, kernel({launches.is_aligned(x, kVectorBytes)}), teams, narrow(teams),
                    narrow(sizes.batch), x, weights, terms);
  });
}

std::unique_ptr<Step> panel_rows(const Gather& op, const Failure& failure, const Job& job) {
  const Node node = job.node();
  const DevicePanels panels(job, node.input(), /*is_transposed=*/false);
  Variant variant = AligningKernel::aligned(panels.variant(1), {false, false});
  variant.definitions += format(" -DFUNCTION={}", Epilogue::kNoFunction);
  return kernel_step(job.info("gather"), job.kernel(variant, "panel_rows"),
                     node.output().elements(), panels.input(), panels.terms(),
                     type_of(node.input(1)), job.input(1), int{op.wraps}, failure, job.output());
}

}  // namespace plait::gpu
