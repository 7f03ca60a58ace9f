// The driver for convolutions that are not depthwise, and for fully connected layers.

#include "backends/cpu/band.h"
#include "backends/cpu/drivers.h"
#include "backends/cpu/product_operands.h"
#include "backends/cpu/tiling.h"

namespace plait::cpu {
namespace {

// Empty unless the kernel has to correct for them.
std::vector<int32_t> remaining_zero_points(const Tensor& weights, const WeightLayout& layout,
                                           int64_t channels) {
  const int32_t offset = signing_offset(weights);
  const auto vanishes = [&](int32_t zero_point) { return zero_point == offset; };
  if (layout.depth() != 4 || std::ranges::all_of(weights.quantization.zero_points, vanishes)) {
    return {};
  }
  std::vector<int32_t> zero_points(channels + kAlignment / sizeof(int32_t));
  for (int64_t channel = 0; channel < channels; ++channel) {
    zero_points[channel] = weights.quantization.zero_point(channel) - offset;
  }
  return zero_points;
}

class DenseStep final : public HostStep {
 public:
  DenseStep(const ConvGeometry& conv, Activation activation, const Job& job)
      : conv_(flattened(conv)),
        kernels_(job.kernels),
        product_(job.typed().product),
        input_(job.node().input_id()),
        output_bytes_(size_of(job.node().output().dtype)),
        operands_(job, WeightLayout::dense(conv, job.node().input(1), job.kernels), activation,
                  BandReader::staged_zero(job.node().input(), job.kernels)),
        reader_(conv_, job.node().input(), job.kernels),
        tiling_(choose_tiling(conv_, layout(), job.kernels.lanes, job.context.threads)),
        staging_bytes_(reader_.scratch_bytes(tiling_.band_rows)),
        pixel_offsets_(reader_.pixel_offsets(tiling_.band_rows)),
        segment_offsets_(reader_.segment_offsets(layout())),
        zero_points_(remaining_zero_points(job.node().input(1), layout(), conv.output_channels)) {
    info = job.group.info(job.graph, job.info(conv.taps() == 1 ? "product" : "convolution").kernel);
    const size_t threads = tiling_.parallel ? job.context.threads : 1;
    info.scratch_bytes = operands_.scratch_bytes() + checked_multiply(thread_bytes(), threads);
    info.multiply_adds = conv.multiply_adds();
    info.writes_with_pitch = true;
  }

  void run(const Frame& frame, Crew& crew) const override {
    const ProductOperands::Ready ready = operands_.prepare(frame);
    std::byte* const scratch = frame.scratch().host + operands_.scratch_bytes();
    const int64_t bands = conv_.batch * tiling_.bands;
    Crew alone;
    (tiling_.parallel ? crew : alone)
        .for_each(bands * tiling_.panel_groups, [&](size_t task, int thread) {
          const auto index = static_cast<int64_t>(task);
          run_task(index % bands, index / bands, frame.data(input_), ready,
                   scratch + thread * thread_bytes());
        });
  }

 private:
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

  void run_task(int64_t band, int64_t panels, const std::byte* input,
                const ProductOperands::Ready& ready, std::byte* scratch) const {
    const int64_t image = band / tiling_.bands;
    const int64_t first_row = band % tiling_.bands * tiling_.band_rows;
    const int64_t rows = std::min(tiling_.band_rows, conv_.height.output - first_row);
    const int64_t first_pixel = (image * conv_.height.output + first_row) * conv_.width.output;
    const std::byte* window = reader_.read(input, image, first_row, rows, scratch);
    auto* sums =
        zero_points_.empty() ? nullptr : reinterpret_cast<int32_t*>(scratch + staging_bytes_);

    ProductArgs args{.pixel_offsets = pixel_offsets_.data(),
                     .pixels = rows * conv_.width.output,
                     .segment_offsets = segment_offsets_.data(),
                     .segments = layout().segments(),
                     .words = layout().words(),
                     .weight_zero_points = zero_points_.data(),
                     .window_sums = sums,
                     .epilogue = advanced(ready.epilogue, first_pixel, output_bytes_)};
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

  ConvGeometry conv_;
  const Kernels& kernels_;
  void (*product_)(const ProductArgs&);
  TensorId input_;
  size_t output_bytes_;
  ProductOperands operands_;
  BandReader reader_;
  Tiling tiling_;
  size_t staging_bytes_;
  std::vector<int64_t> pixel_offsets_;
  std::vector<int64_t> segment_offsets_;
  std::vector<int32_t> zero_points_;
};

}  // namespace

std::unique_ptr<Step> dense_product(const ConvGeometry& conv, Activation activation,
                                    const Job& job) {
  return std::make_unique<DenseStep>(conv, activation, job);
}

}  // namespace plait::cpu
