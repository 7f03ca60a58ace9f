// The driver for a 3-D convolution. To the product kernel it is a 2-D one whose filter has its
// slices one below the other, and whose window spans a band of rows in each of several slices.
// Slices of padding are not read: the kernel is given only the part of a panel that meets the
// input.

#include "backends/cpu/drivers/band.h"
#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/tiling.h"
#include "backends/cpu/packing/product_operands.h"

namespace plait::cpu {
namespace {

struct VolumeGeometry {
  SlidingAxis depth;
  ConvGeometry slice;  // of the filter; its images are the slices of the output

  VolumeGeometry(const Conv3D& op, const Node& node) {
    const Shape& x = node.input(0).shape;
    const Shape& w = node.input(1).shape;
    const auto axes = op.window.slide(x, w);
    depth = axes[0];
    const FilterStrides filter{1, product(w, 2), product(w, 3), w[4]};
    slice = {x[0] * depth.output, axes[1], axes[2], w[3], w[4], 1, filter};
  }

  ConvGeometry stacked() const {
    ConvGeometry conv = slice;
    conv.height.size *= depth.size;
    return conv;
  }
};

class VolumeStep final : public HostStep {
 public:
  VolumeStep(const VolumeGeometry& volume, const Job& job)
      : node_(job.node()),
        depth_(volume.depth),
        conv_(volume.slice),
        kernels_(job.products(conv_.output_channels)),
        operands_(job, layout_of(volume.stacked())),
        reader_(layout_of(conv_), node_.input(), kernels_),
        tiling_(operands_.layout(), job.context.threads),
        staged_bytes_(reader_.scratch_bytes(tiling_.band_rows())),
        pixel_offsets_(reader_.pixel_offsets(tiling_.band_rows(), job.context.memory)),
        segment_offsets_(offsets_of_segments(job.context.memory)) {
    info = job.info("3-D convolution");
    info.scratch_bytes = operands_.scratch_bytes();
    info.thread_scratch_bytes =
        checked_multiply<size_t>(staged_bytes_, std::min(depth_.size, depth_.input));
    info.scratch_threads = tiling_.is_parallel() ? job.context.threads : 1;
    info.multiply_adds = volume.stacked().multiply_adds();
  }

  void run(const Frame& frame, Crew& crew) const override {
    const ProductOperands::Ready ready = operands_.prepare(frame);
    tiling_.run(crew, [&](const Tiling::Piece& piece, int thread) {
      run_piece(piece, frame.data(node_.input_id()), ready, frame.thread_scratch(thread));
    });
  }

 private:
  WeightLayout layout_of(const ConvGeometry& conv) const {
    return WeightLayout::dense(Blocking::none(conv), node_.input(1), kernels_);
  }

  StepTable<int64_t> offsets_of_segments(const MemoryBudget& memory) const {
    const StepTable<int64_t> in_slice = reader_.segment_offsets(layout_of(conv_), memory);
    const size_t slice_bytes = product(node_.input().shape, 2) * sizeof(float);
    const size_t pitch = staged_bytes_ > 0 ? staged_bytes_ : depth_.dilation * slice_bytes;
    StepTable<int64_t> offsets(operands_.layout().segments(), memory);
    for (size_t i = 0; i < offsets.size(); ++i) {
      offsets[i] =
          static_cast<int64_t>(i / in_slice.size() * pitch) + in_slice[i % in_slice.size()];
    }
    return offsets;
  }

  void run_piece(const Tiling::Piece& piece, const std::byte* input,
                 const ProductOperands::Ready& ready, std::byte* scratch) const {
    const int64_t image = piece.image;
    const int64_t row = image * conv_.height.output + piece.first_row;
    const int64_t z = image % depth_.output;
    const int64_t first_tap = depth_.first_tap(z);
    const int64_t taps = depth_.end_tap(z) - first_tap;
    const int64_t segments = std::ssize(segment_offsets_) / depth_.size;  // in a slice
    ProductArgs args{.pixel_offsets = pixel_offsets_.data() + piece.begin,
                     .pixels = piece.end - piece.begin,
                     .segment_offsets = segment_offsets_.data(),
                     .segments = taps * segments,
                     .words = operands_.layout().words(),
                     .epilogue = ready.from(row * conv_.width.output + piece.begin).epilogue};
    for (int64_t tap = taps; tap-- > 0;) {
      const int64_t slice =
          image / depth_.output * depth_.input + depth_.source(z, first_tap + tap);
      args.input =
          reader_.read(input, 0, slice, piece.first_row, piece.rows, scratch + tap * staged_bytes_);
    }
    for (const Panel& panel : piece.panels) {
      const int64_t skipped = first_tap * segments * args.words * panel.width;
      args.panel = ready.weights + panel.offset + skipped * sizeof(float);
      args.channel = panel.channel;
      args.channels = panel.channels;
      kernels_.dense(args);
    }
  }

  Node node_;
  SlidingAxis depth_;
  ConvGeometry conv_;
  const ProductKernels& kernels_;
  ProductOperands operands_;
  BandReader reader_;
  Tiling tiling_;
  size_t staged_bytes_;  // of a band in one slice, or 0 if it is read where it lies
  StepTable<int64_t> pixel_offsets_;
  StepTable<int64_t> segment_offsets_;
};

}  // namespace

Refusal refuse_shapes(const Conv3D& op, const Node& node) {
  const SlidingAxis depth = VolumeGeometry(op, node).depth;
  if (depth.output == 0) return std::nullopt;
  // With more slices than the dilation, a window that spans any of the input meets it.
  const bool all_meet = depth.pad < depth.extent() && depth.dilation <= depth.input &&
                        depth.source(depth.output - 1, 0) < depth.input;
  if (all_meet || !depth.reads_padding()) return std::nullopt;
  return "takes no window that may meet only slices of padding";
}

std::unique_ptr<Step> drive(const Conv3D& op, const Job& job) {
  const VolumeGeometry volume(op, job.node());
  if (volume.depth.is_pointwise())
    return dense_product(Blocking::none(flattened(volume.slice)), job);
  return std::make_unique<VolumeStep>(volume, job);
}

}  // namespace plait::cpu
