// The driver for a dense product on its own: shares its bands and panels among the threads.

#include "backends/cpu/drivers/dense_rows.h"
#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {
namespace {

class DenseStep final : public HostStep {
 public:
  DenseStep(const Blocking& blocking, const Job& job)
      : blocking_(blocking),
        rows_(blocking.upright(), job, job.context.threads),
        conv_(rows_.layout().conv()),
        tiling_(rows_.tiling()),
        input_(job.node().input_id()),
        output_(job.result()),
        output_bytes_(static_cast<int64_t>(size_of(job.node().output().dtype))) {
    info = job.group.info(job.graph, job.info(rows_.name()).kernel);
    info.scratch_bytes = rows_.operands().scratch_bytes();
    info.thread_scratch_bytes = rows_.scratch_bytes() + block_bytes();
    info.scratch_threads = tiling_.is_parallel() ? job.context.threads : 1;
    info.multiply_adds = job.node().output().elements() * blocking.height.stored_taps *
                         blocking.width.stored_taps * conv_.group_inputs();
    info.writes_with_pitch = !has_blocks();
  }

  void run(const Frame& frame, Crew& crew) const override {
    const ProductOperands::Ready ready = rows_.operands().prepare(frame);
    tiling_.run(crew, [&](const Tiling::Piece& piece, int thread) {
      const int64_t row = piece.image * conv_.height.output + piece.first_row;
      const int64_t pixel = row * conv_.width.output + piece.begin;
      std::byte* const scratch = frame.thread_scratch(thread);
      std::byte* const blocks = scratch + rows_.scratch_bytes();
      rows_.run(piece, frame.data(input_),
                has_blocks() ? ready.diverted(pixel, blocks) : ready.from(pixel), scratch,
                crew.cancellation());
      if (!has_blocks()) return;
      const Panel& last = piece.panels.back();
      blocking_.unfold({pixel, pixel + piece.end - piece.begin, piece.panels.front().channel,
                        last.channel + last.channels},
                       blocks, output_bytes_, frame.data(output_));
    });
  }

 private:
  bool has_blocks() const { return !blocking_.is_the_output(); }
  size_t block_bytes() const {
    const size_t bytes = tiling_.most_pixels() * conv_.output_channels * output_bytes_;
    return has_blocks() ? round_up(bytes, kAlignment) : 0;
  }

  Blocking blocking_;
  DenseRows rows_;
  const ConvGeometry& conv_;
  const Tiling& tiling_;
  TensorId input_;
  TensorId output_;
  int64_t output_bytes_;
};

}  // namespace

std::unique_ptr<Step> dense_product(const Blocking& blocking, const Job& job) {
  return std::make_unique<DenseStep>(blocking, job);
}

}  // namespace plait::cpu
