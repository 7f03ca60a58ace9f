// The driver for Winograd's convolution: transforms a block of tiles, multiplies it by each panel,
// and transforms the sums back, all within one thread's scratch.

#include "backends/cpu/drivers/winograd.h"

#include "backends/cpu/drivers/uneven_tiles.h"
#include "backends/cpu/packing/product_operands.h"
#include "graph/extremes.h"

namespace plait::cpu {
namespace {

std::string name_of(const WinogradPlan& plan) {
  return format("winograd F({}x{},{}x{}){}", plan.down.form.outputs, plan.across.form.outputs,
                plan.down.form.taps, plan.across.form.taps, plan.pieces() > 1 ? " in pieces" : "");
}

// These two take the image's view to the form's.
Patch patch_of(const WinogradPlan& plan, int64_t corner, Patch::Part rows, Patch::Part columns) {
  return plan.is_turned ? Patch{corner, columns, rows} : Patch{corner, rows, columns};
}
Patches with_steps(const WinogradPlan& plan, int64_t down, int64_t across, Patches patches) {
  patches.row_step = plan.is_turned ? across : down;
  patches.column_step = plan.is_turned ? down : across;
  return patches;
}

std::vector<Patch> filter_pieces(const WinogradPlan& plan) {
  const auto taps_from = [](const TileAxis& axis, int64_t tap) {
    const int64_t taps = std::min<int64_t>(axis.window.size - tap, axis.form.taps);
    return Patch::Part{0, static_cast<int16_t>(taps)};
  };
  const ConvGeometry& conv = plan.conv();
  std::vector<Patch> pieces;
  for (int64_t y = 0; y < conv.height.size; y += plan.down.form.taps) {
    for (int64_t x = 0; x < conv.width.size; x += plan.across.form.taps) {
      pieces.push_back(patch_of(plan, y * conv.width.size + x, taps_from(plan.down, y),
                                taps_from(plan.across, x)));
    }
  }
  return pieces;
}

// Each panel is packed as for a direct product, which leaves the taps in planes, then transformed.
// The largest absolute weight follows the last panel.
void transform_weights(const WinogradPlan& plan, const WinogradKernels& transforms, const Job& job,
                       float* transformed) {
  const AlignedBytes taps(plan.layout.bytes_of(plan.layout.panels().front()));
  const std::vector<Patch> pieces = filter_pieces(plan);
  std::vector<int32_t> unused_sums(plan.widest_panel());
  std::vector<float> sizes(pieces.size());
  float largest = 0;
  for (const Panel& panel : plan.layout.panels()) {
    const int64_t plane = plan.conv().input_channels * panel.width;
    plan.layout.pack_panel(panel, job.node().input(1).constant.data(), taps.data(),
                           unused_sums.data());
    const Patches patches{.first = pieces.data(),
                          .count = plan.pieces(),
                          .channels = plane,
                          .transformed = transformed + plan.weights_before(panel.channel),
                          .patch_stride = plane,
                          .point_stride = plan.pieces() * plane};
    transforms.transform_filter(with_steps(plan, plan.conv().width.size, 1, patches),
                                reinterpret_cast<const float*>(taps.data()), sizes.data());
    for (const float size : sizes) largest = maximum_of(largest, size);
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
    const int64_t stride = (divide_up(plan.plane_tiles() * channels, kLine) | 1) * kLine;
    return {channels, stride, plan.points() * stride * sizeof(float)};
  }
};

std::vector<int64_t> byte_offsets(int64_t count, int64_t floats_apart) {
  std::vector<int64_t> offsets(count);
  for (int64_t i = 0; i < count; ++i) offsets[i] = i * floats_apart * int64_t{sizeof(float)};
  return offsets;
}

class WinogradStep final : public HostStep {
 public:
  WinogradStep(const WinogradPlan& plan, const Job& job)
      : plan_(plan),
        conv_(plan_.conv()),
        products_(job.products(conv_.output_channels)),
        transforms_(products_.winograd[plan.form_index]),
        weights_(cached_weights(job)),
        operands_(job, plan.layout, weights_),
        uneven_(plan_, largest_weight(plan, *weights_), job),
        input_(job.node().input_id()),
        has_follow_up_(!job.group.tail.empty()),
        pieces_(plan.pieces()),
        inputs_(PointPlanes::of(plan, pieces_ * plan.padded_inputs())),
        sums_(PointPlanes::of(plan, plan.panels_together() * plan.widest_panel())),
        tile_offsets_(byte_offsets(plan.plane_tiles(), inputs_.tile_stride)),
        piece_offsets_(byte_offsets(pieces_, plan.padded_inputs())),
        zeros_(plan.widest_panel()) {
    info = job.group.info(job.graph,
                          job.info(name_of(plan) + (plan.by_points ? " by points" : "")).kernel);
    info.scratch_bytes = operands_.scratch_bytes();
    const size_t plane_bytes = inputs_.bytes + sums_.bytes;
    if (plan.by_points) {
      info.scratch_bytes += plane_bytes + plan.blocks * list_bytes();
      info.thread_scratch_bytes = round_up(uneven_.scratch_bytes(), kAlignment);
    } else {
      info.thread_scratch_bytes = list_bytes() + std::max(plane_bytes, uneven_.scratch_bytes());
    }
    info.scratch_threads = plan.parallel ? job.context.threads : 1;
    info.multiply_adds = conv_.multiply_adds();
    info.writes_with_pitch = true;
  }

  void run(const Frame& frame, Crew& crew) const override {
    const ProductOperands::Ready ready = operands_.prepare(frame);
    const auto* input = reinterpret_cast<const float*>(frame.data(input_));
    if (plan_.by_points) return run_by_points(frame, crew, input, ready);
    Crew alone(crew.cancellation());
    (plan_.parallel ? crew : alone)
        .for_each(plan_.blocks * plan_.panel_groups, [&](size_t task, int thread) {
          const auto index = static_cast<int64_t>(task);
          std::byte* const lists = frame.thread_scratch(thread);
          const Block block = block_at(index % plan_.blocks, lists, lists + list_bytes(), 0);
          run_block(block, panel_group(index / plan_.blocks), input, ready);
        });
  }

 private:
  // Some tiles, in order row by row through all images, and the place for their transforms.
  struct Block {
    std::span<WinogradTile> tiles;
    Patch* patches;  // of the input, for each tile and piece; later of the output, for each tile
    float* sizes;    // the largest in each patch of the input
    float* inputs;
    float* sums;

    // It is left unwritten at first, since the output may lie over the residual that it needs.
    bool is_uneven(size_t tile) const { return patches[tile].rows.end == 0; }
    bool has_uneven() const {
      return std::any_of(patches, patches + tiles.size(),
                         [](const Patch& patch) { return patch.rows.end == 0; });
    }
  };

  size_t list_bytes() const {
    const size_t for_tile = sizeof(WinogradTile) + pieces_ * (sizeof(Patch) + sizeof(float));
    return round_up(plan_.most_block_tiles() * for_tile, kAlignment);
  }

  void run_block(const Block& block, std::span<const Panel> panels, const float* input,
                 const ProductOperands::Ready& ready) const {
    transform_input(block, input);
    place_outputs(block, input);
    const size_t together = plan_.panels_together();
    for (size_t first = 0; first < panels.size(); first += together) {
      const auto some = panels.subspan(first, std::min(together, panels.size() - first));
      for (const Panel& panel : some) {
        multiply(std::ssize(block.tiles), block.inputs, panel, {0, plan_.points()}, ready.weights,
                 block.sums + (panel.channel - some[0].channel));
      }
      transform_output(block, some, ready.epilogue);
    }
    // The transforms are done with.
    if (block.has_uneven())
      compute_uneven(block, panels, input, ready, reinterpret_cast<std::byte*>(block.inputs));
    if (has_follow_up_) follow_up(block.tiles, panels, ready);
  }

  void run_by_points(const Frame& frame, Crew& crew, const float* input,
                     const ProductOperands::Ready& ready) const {
    std::byte* const planes = frame.scratch().host + operands_.scratch_bytes();
    const auto shared_block = [&](size_t task) {
      const auto index = static_cast<int64_t>(task);
      std::byte* const lists = planes + inputs_.bytes + sums_.bytes + task * list_bytes();
      return block_at(index, lists, planes, plan_.tiles_before(index));
    };
    const Block first = shared_block(0);
    const std::span panels(plan_.layout.panels());
    crew.for_each(plan_.blocks, [&](size_t task, int /*thread*/) {
      const Block block = shared_block(task);
      transform_input(block, input);
      place_outputs(block, input);
    });
    crew.for_each(plan_.points() * panels.size(), [&](size_t task, int /*thread*/) {
      const auto point = static_cast<int64_t>(task / panels.size());
      const Panel& panel = panels[task % panels.size()];
      multiply(plan_.tiles(), first.inputs, panel, {point, point + 1}, ready.weights,
               first.sums + panel.channel);
    });
    crew.for_each(plan_.blocks, [&](size_t task, int thread) {
      const Block block = shared_block(task);
      transform_output(block, panels, ready.epilogue);
      if (block.has_uneven())
        compute_uneven(block, panels, input, ready, frame.thread_scratch(thread));
      if (has_follow_up_) follow_up(block.tiles, panels, ready);
    });
  }

  std::shared_ptr<const SharedBytes> cached_weights(const Job& job) const {
    return job.packed(job.node().input(1), name_of(plan_) + plan_.layout.name(),
                      plan_.weight_bytes() + sizeof(float), [&](std::byte* to) {
                        transform_weights(plan_, transforms_, job, reinterpret_cast<float*>(to));
                      });
  }

  // In the planes, its transforms follow those of `skipped` tiles.
  Block block_at(int64_t index, std::byte* lists, std::byte* planes, int64_t skipped) const {
    const int64_t first = plan_.tiles_before(index);
    const std::span tiles(reinterpret_cast<WinogradTile*>(lists),
                          plan_.tiles_before(index + 1) - first);
    const int64_t rows = plan_.down.tiles();
    const int64_t columns = plan_.across.tiles();
    WinogradTile next{first / columns / rows, plan_.down.tile(first / columns % rows),
                      plan_.across.tile(first % columns)};
    for (WinogradTile& tile : tiles) {
      tile = next;
      if (!plan_.across.advance(next.across) && !plan_.down.advance(next.down)) ++next.image;
    }
    auto* const patches = reinterpret_cast<Patch*>(std::to_address(tiles.end()));
    return {tiles, patches, reinterpret_cast<float*>(patches + tiles.size() * pieces_),
            reinterpret_cast<float*>(planes) + skipped * inputs_.tile_stride,
            reinterpret_cast<float*>(planes + inputs_.bytes) + skipped * sums_.tile_stride};
  }

  std::span<const Panel> panel_group(int64_t index) const {
    const std::span panels(plan_.layout.panels());
    const size_t count = panels.size() / plan_.panel_groups;
    return panels.subspan(index * count, count);
  }

  void transform_input(const Block& block, const float* input) const {
    const TileAxis& down = plan_.down;
    const TileAxis& across = plan_.across;
    Patch* patch = block.patches;
    for (const WinogradTile& tile : block.tiles) {
      for (int64_t y = 0; y < down.window.size; y += down.form.taps) {
        for (int64_t x = 0; x < across.window.size; x += across.form.taps) {
          *patch++ = patch_of(plan_, plan_.input_pixel(tile, y, x), down.part_from(tile.down, y),
                              across.part_from(tile.across, x));
        }
      }
    }
    const Patches patches{.first = block.patches,
                          .count = patch - block.patches,
                          .channels = conv_.input_channels,
                          .transformed = block.inputs,
                          .patch_stride = plan_.padded_inputs(),
                          .point_stride = inputs_.point_stride};
    transforms_.transform_input(dilated(patches, conv_.width.input), input, block.sizes);
  }

  Patches dilated(const Patches& patches, int64_t image_width) const {
    return with_steps(plan_, conv_.height.dilation * image_width, conv_.width.dilation, patches);
  }

  void place_outputs(const Block& block, const float* input) const {
    for (size_t i = 0; i < block.tiles.size(); ++i) {
      const WinogradTile& tile = block.tiles[i];
      const bool is_even =
          uneven_.is_even(tile, std::span(block.sizes + i * pieces_, pieces_), input);
      const auto first = [&](const TileSpan& span) {
        return Patch::Part{0, static_cast<int16_t>(is_even ? span.outputs : 0)};
      };
      block.patches[i] =
          patch_of(plan_, plan_.output_pixel(tile, 0, 0), first(tile.down), first(tile.across));
    }
  }

  void multiply(int64_t tiles, const float* inputs, const Panel& panel,
                std::pair<int64_t, int64_t> points, const std::byte* weights, float* sums) const {
    ProductArgs args{.pixel_offsets = tile_offsets_.data(),
                     .pixels = tiles,
                     .segment_offsets = piece_offsets_.data(),
                     .segments = pieces_,
                     .words = conv_.input_channels,
                     .channels = panel.width,
                     .epilogue = {.initial = zeros_.data(),
                                  .limits = {Activation{}.min, Activation{}.max, 0},
                                  .output_stride = sums_.tile_stride}};
    const float* planes =
        reinterpret_cast<const float*>(weights) + plan_.weights_before(panel.channel);
    for (int64_t point = points.first; point < points.second; ++point) {
      args.input = reinterpret_cast<const std::byte*>(inputs + point * inputs_.point_stride);
      args.panel = planes + point * pieces_ * conv_.input_channels * panel.width;
      args.epilogue.output = sums + point * sums_.point_stride;
      products_.dense(args);
    }
  }

  void transform_output(const Block& block, std::span<const Panel> panels,
                        const Epilogue& epilogue) const {
    const int64_t channel = panels.front().channel;
    const Patches patches{.first = block.patches,
                          .count = std::ssize(block.tiles),
                          .channels = panels.back().channel + panels.back().channels - channel,
                          .transformed = block.sums,
                          .patch_stride = sums_.tile_stride,
                          .point_stride = sums_.point_stride};
    transforms_.transform_output(dilated(patches, conv_.width.output), channel, epilogue);
  }

  void compute_uneven(const Block& block, std::span<const Panel> panels, const float* input,
                      const ProductOperands::Ready& ready, std::byte* scratch) const {
    for (const Panel& panel : panels) {
      uneven_.pack(panel, scratch);
      for (size_t i = 0; i < block.tiles.size(); ++i) {
        if (block.is_uneven(i)) uneven_.compute(block.tiles[i], input, panel, ready, scratch);
      }
    }
  }

  // A call costs more than a few pixels, so it takes all that follow each other.
  void follow_up(std::span<const WinogradTile> tiles, std::span<const Panel> panels,
                 const ProductOperands::Ready& ready) const {
    int64_t begin = 0;
    int64_t end = 0;
    const auto flush = [&] {
      if (begin == end) return;
      operands_.follow_up(ready.from(begin).epilogue, end - begin, panels.front().channel,
                          panels.back().channel + panels.back().channels);
    };
    for_each_output(tiles, [&](int64_t pixel) {
      if (pixel != end) {
        flush();
        begin = pixel;
      }
      end = pixel + 1;
    });
    flush();
  }

  // In the order in which they lie, within each row of tiles.
  template <class Visit>
  void for_each_output(std::span<const WinogradTile> tiles, const Visit& visit) const {
    for (size_t length = 0; !tiles.empty(); tiles = tiles.subspan(length)) {
      const auto row = tiles.first(length = leading(tiles, &TileSpan::output));
      for (int y = 0; y < row.front().down.outputs; ++y) {
        for (auto rest = row; !rest.empty();) {
          const auto group = rest.first(leading(rest, &TileSpan::phase));
          rest = rest.subspan(group.size());
          for (int x = 0; x < group.front().across.outputs; ++x) {
            for (const WinogradTile& tile : group) {
              if (x < tile.across.outputs) visit(plan_.output_pixel(tile, y, x));
            }
          }
        }
      }
    }
  }

  // How many tiles there are before that counter along the width starts again.
  template <class Counter>
  static size_t leading(std::span<const WinogradTile> tiles, Counter TileSpan::*counter) {
    size_t count = 1;
    while (count < tiles.size() && tiles[count].across.*counter != 0) ++count;
    return count;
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
  int64_t pieces_;
  PointPlanes inputs_;
  PointPlanes sums_;
  std::vector<int64_t> tile_offsets_;
  std::vector<int64_t> piece_offsets_;
  std::vector<float> zeros_;
};

}  // namespace

std::unique_ptr<Step> winograd_product(const WinogradPlan& plan, const Job& job) {
  return std::make_unique<WinogradStep>(plan, job);
}

}  // namespace plait::cpu
