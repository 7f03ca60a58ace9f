// The driver for fully connected layers, and for convolutions of all kinds but depthwise.

#include "backends/cpu/band.h"
#include "backends/cpu/drivers.h"
#include "backends/cpu/product_operands.h"
#include "backends/cpu/tiling.h"

namespace plait::cpu {
namespace {

class DenseStep final : public HostStep {
 public:
  DenseStep(const Blocking& blocking, Activation activation, const Job& job)
      : blocking_(blocking),
        conv_(blocking.conv),
        kernels_(job.kernels),
        product_(job.typed().product),
        input_(job.node().input_id()),
        output_(job.node().output_id()),
        output_bytes_(size_of(job.node().output().dtype)),
        operands_(job, WeightLayout::dense(blocking, job.node(), job.kernels), activation,
                  BandReader::staged_zero(job.node().input(), job.kernels)),
        reader_(conv_, job.node().input(), job.kernels),
        tiling_(choose_tiling(conv_, layout(), job.kernels.lanes, job.context.threads)),
        staging_bytes_(reader_.scratch_bytes(tiling_.band_rows)),
        pixel_offsets_(reader_.pixel_offsets(tiling_.band_rows)),
        segment_offsets_(reader_.segment_offsets(layout())),
        zero_points_(layout().remaining_zero_points()),
        output_rows_(
            job.split(conv_.batch * blocking.height.outputs, 4 * job.node().output().elements())) {
    info =
        job.group.info(job.graph, job.info(conv_.taps() == 1 ? "product" : "convolution").kernel);
    const size_t threads = tiling_.parallel ? job.context.threads : 1;
    info.scratch_bytes = checked_add(operands_.scratch_bytes() + block_bytes(),
                                     checked_multiply(thread_bytes(), threads));
    info.multiply_adds = job.node().output().elements() * blocking.height.stored_taps *
                         blocking.width.stored_taps * conv_.group_inputs();
    info.writes_with_pitch = !has_blocks();
  }

  void run(const Frame& frame, Crew& crew) const override {
    ProductOperands::Ready ready = operands_.prepare(frame);
    std::byte* const blocks = frame.scratch().host + operands_.scratch_bytes();
    std::byte* const scratch = blocks + block_bytes();
    if (has_blocks()) ready.epilogue.output = blocks;
    const int64_t pieces = conv_.batch * tiling_.bands * tiling_.band_pieces;
    Crew alone;
    (tiling_.parallel ? crew : alone)
        .for_each(pieces * tiling_.panel_groups, [&](size_t task, int thread) {
          const auto index = static_cast<int64_t>(task);
          run_task(index % pieces, index / pieces, frame.data(input_), ready,
                   scratch + thread * thread_bytes());
        });
    if (!has_blocks()) return;
    output_rows_.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t row = begin; row < end; ++row) {
        blocking_.extract_row(row, blocks, output_bytes_, frame.data(output_));
      }
    });
  }

 private:
  bool has_blocks() const { return blocking_.pixels() > 1; }
  size_t block_bytes() const {
    const size_t bytes = conv_.output_pixels() * conv_.output_channels * output_bytes_;
    return has_blocks() ? round_up(bytes, kAlignment) : 0;
  }

  const WeightLayout& layout() const { return operands_.layout(); }

  // The staged band, then a window sum for each of its pixels.
  size_t thread_bytes() const {
    const size_t sums = zero_points_.empty() ? 0 : pixel_offsets_.size() * sizeof(int32_t);
    return staging_bytes_ + round_up(sums, kAlignment);
  }

  std::span<const Panel> panel_group(int64_t index) const {
    const std::span panels(layout().panels());
    const size_t begin = panels.size() * index / tiling_.panel_groups;
    return panels.subspan(begin, panels.size() * (index + 1) / tiling_.panel_groups - begin);
  }

  void run_task(int64_t piece, int64_t panels, const std::byte* input,
                const ProductOperands::Ready& ready, std::byte* scratch) const {
    const int64_t band = piece / tiling_.band_pieces;
    const int64_t image = band / tiling_.bands;
    const int64_t first_row = band % tiling_.bands * tiling_.band_rows;
    const int64_t rows = std::min(tiling_.band_rows, conv_.height.output - first_row);
    const int64_t first_pixel = (image * conv_.height.output + first_row) * conv_.width.output;
    const auto bound = [&](int64_t pieces) {
      return rows * conv_.width.output * pieces / tiling_.band_pieces;
    };
    const int64_t begin = bound(piece % tiling_.band_pieces);
    const std::byte* window = reader_.read(input, image, first_row, rows, scratch);
    auto* sums =
        zero_points_.empty() ? nullptr : reinterpret_cast<int32_t*>(scratch + staging_bytes_);

    ProductArgs args{.pixel_offsets = pixel_offsets_.data() + begin,
                     .pixels = bound(piece % tiling_.band_pieces + 1) - begin,
                     .segment_offsets = segment_offsets_.data(),
                     .segments = layout().segments(),
                     .words = layout().words(),
                     .weight_zero_points = zero_points_.data(),
                     .window_sums = sums,
                     .epilogue = advanced(ready.epilogue, first_pixel + begin, output_bytes_)};
    for (const Panel& panel : panel_group(panels)) {
      const std::byte* group =
          window + panel.group * conv_.group_inputs() * reader_.element_bytes();
      if (std::exchange(args.input, group) != group && sums != nullptr) {
        kernels_.window_sums(args, layout().segment_length(), sums);
      }
      args.panel = ready.weights + panel.offset;
      args.channel = panel.channel;
      args.channels = panel.channels;
      product_(args);
    }
  }

  Blocking blocking_;
  ConvGeometry conv_;
  const Kernels& kernels_;
  void (*product_)(const ProductArgs&);
  TensorId input_;
  TensorId output_;
  size_t output_bytes_;
  ProductOperands operands_;
  BandReader reader_;
  Tiling tiling_;
  size_t staging_bytes_;
  std::vector<int64_t> pixel_offsets_;
  std::vector<int64_t> segment_offsets_;
  std::vector<int32_t> zero_points_;
  Split output_rows_;
};

}  // namespace

std::unique_ptr<Step> dense_product(const Blocking& blocking, Activation activation,
                                    const Job& job) {
  return std::make_unique<DenseStep>(blocking, activation, job);
}

}  // namespace plait::cpu
