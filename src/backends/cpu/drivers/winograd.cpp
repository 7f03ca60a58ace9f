// The driver for Winograd's convolution: transforms a block of tiles, multiplies it by each panel,
// and transforms the sums back, all within one thread's scratch.

#include "backends/cpu/drivers/winograd.h"

#include "backends/cpu/drivers/uneven_tiles.h"
#include "backends/cpu/packing/product_operands.h"
#include "graph/extremes.h"

namespace plait::cpu {
namespace {

std::string name_of(const WinogradForm& form) {
  return format("winograd F({}x{},{}x{})", form.height.outputs, form.width.outputs,
                form.height.taps, form.width.taps);
}

// Each panel is packed as for a direct product, which leaves the taps in planes, then transformed.
// The largest absolute weight follows the last panel.
void transform_weights(const WinogradPlan& plan, const WinogradKernels& transforms, const Job& job,
                       float* transformed) {
  const AlignedBytes panel_taps(plan.layout.bytes_of(plan.layout.panels().front()));
  const auto* taps = reinterpret_cast<const float*>(panel_taps.data());
  std::vector<int32_t> unused_sums(plan.widest_panel());
  float largest = 0;
  for (const Panel& panel : plan.layout.panels()) {
    const int64_t plane = plan.conv().input_channels * panel.width;
    plan.layout.pack_panel(panel, job.node().input(1).constant.data(), panel_taps.data(),
                           unused_sums.data());
    transforms.transform_filter(taps, transformed + plan.weights_before(panel.channel), plane);
    largest = maximum_of(largest, job.kernels.largest_size(taps, 1, 0, plan.conv().taps() * plane));
  }
  transformed[plan.weights_before(plan.conv().output_channels)] = largest;
}

float largest_weight(const WinogradPlan& plan, const SharedBytes& transformed) {
  return *reinterpret_cast<const float*>(transformed.data() + plan.weight_bytes());
}

// A block's transforms in scratch, as [point][tile][channel].
struct PointPlanes {
  int64_t tile_stride;
  int64_t point_stride;
  size_t bytes;

  // An odd number of cache lines from point to point, so that a tile's fall into different sets.
  static PointPlanes of(const WinogradPlan& plan, int64_t channels) {
    constexpr int64_t kLine = kAlignment / sizeof(float);
    const int64_t stride = (divide_up(plan.most_block_tiles() * channels, kLine) | 1) * kLine;
    return {channels, stride, plan.points() * stride * sizeof(float)};
  }
};

class WinogradStep final : public HostStep {
 public:
  WinogradStep(const WinogradPlan& plan, const Job& job)
      : plan_(plan),
        conv_(plan_.conv()),
        products_(job.products(conv_.output_channels)),
        transforms_(products_.winograd[plan.form_index]),
        weights_(cached_weights(job)),
        operands_(job, plan.layout, weights_),
        uneven_(plan_, operands_, largest_weight(plan, *weights_), job),
        input_(job.node().input_id()),
        has_follow_up_(!job.group.tail.empty()),
        inputs_(PointPlanes::of(plan, plan.padded_inputs())),
        sums_(PointPlanes::of(plan, plan.widest_panel())),
        tile_offsets_(plan.most_block_tiles()),
        zeros_(plan.widest_panel()) {
    for (size_t tile = 0; tile < tile_offsets_.size(); ++tile) {
      tile_offsets_[tile] = static_cast<int64_t>(tile * inputs_.tile_stride * sizeof(float));
    }
    info = job.group.info(job.graph, job.info(name_of(plan.form())).kernel);
    info.scratch_bytes = operands_.scratch_bytes();
    info.thread_scratch_bytes =
        mark_bytes() + std::max(inputs_.bytes + sums_.bytes, uneven_.scratch_bytes());
    info.scratch_threads = plan.parallel ? job.context.threads : 1;
    info.multiply_adds = conv_.multiply_adds();
    info.writes_with_pitch = true;
  }

  void run(const Frame& frame, Crew& crew) const override {
    const ProductOperands::Ready ready = operands_.prepare(frame);
    const auto* input = reinterpret_cast<const float*>(frame.data(input_));
    Crew alone(crew.cancellation());
    (plan_.parallel ? crew : alone)
        .for_each(plan_.blocks * plan_.panel_groups, [&](size_t task, int thread) {
          const auto index = static_cast<int64_t>(task);
          const Block block = block_at(index % plan_.blocks, frame.thread_scratch(thread));
          run_block(block, panel_group(index / plan_.blocks), input, ready);
        });
  }

 private:
  // Some tiles, counted row by row through all images, and the place for their transforms.
  struct Block {
    int64_t first;
    int64_t tiles;
    bool* is_uneven;  // for each
    float* inputs;
    float* sums;
  };

  size_t mark_bytes() const { return round_up<size_t>(plan_.most_block_tiles(), kAlignment); }

  void run_block(const Block& block, std::span<const Panel> panels, const float* input,
                 const ProductOperands::Ready& ready) const {
    transform_input(block, input);
    for (const Panel& panel : panels) {
      multiply(block, panel, ready.weights);
      transform_output(block, panel, ready);
    }
    if (std::count(block.is_uneven, block.is_uneven + block.tiles, true) == 0) return;
    for (const Panel& panel : panels) compute_uneven(block, panel, input, ready);
  }

  std::shared_ptr<const SharedBytes> cached_weights(const Job& job) const {
    return job.packed(job.node().input(1), name_of(plan_.form()) + plan_.layout.name(),
                      plan_.weight_bytes() + sizeof(float), [&](std::byte* to) {
                        transform_weights(plan_, transforms_, job, reinterpret_cast<float*>(to));
                      });
  }

  Block block_at(int64_t index, std::byte* scratch) const {
    const int64_t first = plan_.tiles_before(index);
    std::byte* const planes = scratch + mark_bytes();
    return {first, plan_.tiles_before(index + 1) - first, reinterpret_cast<bool*>(scratch),
            reinterpret_cast<float*>(planes), reinterpret_cast<float*>(planes + inputs_.bytes)};
  }

  std::span<const Panel> panel_group(int64_t index) const {
    const std::span panels(plan_.layout.panels());
    const size_t count = panels.size() / plan_.panel_groups;
    return panels.subspan(index * count, count);
  }

  // Calls `visit(image, run, marks)` for each row of tiles in the block, placed as in the output.
  // The marks are its part of `is_uneven`.
  template <class Visit>
  void for_each_run(const Block& block, const PointPlanes& planes, float* transformed,
                    const Visit& visit) const {
    const int64_t rows = plan_.tile_rows();
    const int64_t columns = plan_.tile_columns();
    int64_t row = block.first / columns;
    int64_t column = block.first % columns;
    for (int64_t done = 0; done < block.tiles; ++row, column = 0) {
      const int64_t tiles = std::min(columns - column, block.tiles - done);
      visit(row / rows,
            TileRun{.row = row % rows * plan_.form().height.outputs,
                    .column = column * plan_.form().width.outputs,
                    .tiles = tiles,
                    .height = conv_.height.output,
                    .width = conv_.width.output,
                    .transformed = transformed + done * planes.tile_stride,
                    .tile_stride = planes.tile_stride,
                    .point_stride = planes.point_stride},
            block.is_uneven + done);
      done += tiles;
    }
  }

  const float* image_at(const float* input, int64_t image) const {
    return input + image * conv_.height.input * conv_.width.input * conv_.input_channels;
  }

  UnevenTiles::Tile tile_at(const float* image, const TileRun& run, int64_t tile) const {
    return {image, run.row, run.column + tile * plan_.form().width.outputs};
  }

  void transform_input(const Block& block, const float* input) const {
    for_each_run(block, inputs_, block.inputs, [&](int64_t image, TileRun run, bool* marks) {
      uneven_.mark(tile_at(image_at(input, image), run, 0), std::span(marks, run.tiles));
      run.row -= conv_.height.pad;
      run.column -= conv_.width.pad;
      run.height = conv_.height.input;
      run.width = conv_.width.input;
      run.channels = conv_.input_channels;
      transforms_.transform_input(run, image_at(input, image));
    });
  }

  void multiply(const Block& block, const Panel& panel, const std::byte* weights) const {
    static constexpr int64_t kOnlySegment = 0;
    ProductArgs args{.pixel_offsets = tile_offsets_.data(),
                     .pixels = block.tiles,
                     .segment_offsets = &kOnlySegment,
                     .segments = 1,
                     .words = conv_.input_channels,
                     .channels = panel.width,
                     .epilogue = {.initial = zeros_.data(),
                                  .limits = {Activation{}.min, Activation{}.max, 0},
                                  .output_stride = sums_.tile_stride}};
    const float* planes =
        reinterpret_cast<const float*>(weights) + plan_.weights_before(panel.channel);
    for (int64_t point = 0; point < plan_.points(); ++point) {
      args.input = reinterpret_cast<const std::byte*>(block.inputs + point * inputs_.point_stride);
      args.panel = planes + point * conv_.input_channels * panel.width;
      args.epilogue.output = block.sums + point * sums_.point_stride;
      products_.dense(args);
    }
  }

  void transform_output(const Block& block, const Panel& panel,
                        const ProductOperands::Ready& ready) const {
    for_each_run(block, sums_, block.sums, [&](int64_t image, TileRun run, const bool* marks) {
      const ProductOperands::Ready in_image = ready.from(image * run.height * run.width);
      run.channel = panel.channel;
      run.channels = panel.channels;
      // An uneven tile is left unwritten, since the output may lie over the residual that it needs.
      for (int64_t first = 0; first < run.tiles;) {
        TileRun even = run;
        even.column += first * plan_.form().width.outputs;
        even.tiles = std::find(marks + first, marks + run.tiles, true) - (marks + first);
        even.transformed += first * run.tile_stride;
        transforms_.transform_output(even, in_image.epilogue);
        if (has_follow_up_ && even.tiles > 0) follow_up(even, in_image);
        first += even.tiles + 1;
      }
    });
  }

  // It takes over the scratch of the transforms, which are done with.
  void compute_uneven(const Block& block, const Panel& panel, const float* input,
                      const ProductOperands::Ready& ready) const {
    auto* const scratch = reinterpret_cast<std::byte*>(block.inputs);
    uneven_.pack(panel, scratch);
    for_each_run(block, sums_, block.sums, [&](int64_t image, TileRun run, const bool* marks) {
      for (int64_t tile = 0; tile < run.tiles; ++tile) {
        if (!marks[tile]) continue;
        uneven_.compute(tile_at(image_at(input, image), run, tile), panel,
                        ready.from(image * run.height * run.width), scratch);
      }
    });
  }

  void follow_up(const TileRun& run, const ProductOperands::Ready& image) const {
    const int64_t end = std::min(run.row + plan_.form().height.outputs, run.height);
    const int64_t pixels = std::min(run.tiles * plan_.form().width.outputs, run.width - run.column);
    for (int64_t row = run.row; row < end; ++row) {
      operands_.follow_up(image.from(row * run.width + run.column).epilogue, pixels, run.channel,
                          run.channel + run.channels);
    }
  }

  WinogradPlan plan_;
  const ConvGeometry& conv_;
  const ProductKernels& products_;
  const WinogradKernels& transforms_;
  std::shared_ptr<const SharedBytes> weights_;
  ProductOperands operands_;
  UnevenTiles uneven_;
  TensorId input_;
  bool has_follow_up_;
  PointPlanes inputs_;
  PointPlanes sums_;
  std::vector<int64_t> tile_offsets_;
  std::vector<float> zeros_;
};

}  // namespace

std::unique_ptr<Step> winograd_product(const WinogradPlan& plan, const Job& job) {
  return std::make_unique<WinogradStep>(plan, job);
}

}  // namespace plait::cpu
