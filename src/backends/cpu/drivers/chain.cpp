#include "backends/cpu/drivers/chain.h"

#include "backends/cpu/drivers/dense_rows.h"
#include "backends/cpu/drivers/depthwise_rows.h"
#include "backends/cpu/drivers/spreading.h"

namespace plait::cpu {
namespace {

// What a band's rows of the wide tensors should take.
constexpr int64_t kChainBandBytes = 65536;

std::optional<DenseRows> dense_rows_for(const Job* job) {
  if (job == nullptr) return std::nullopt;
  return DenseRows(Blocking::none(flattened(job->conv())), *job, 1);
}

// Joins `next` to a step whose output is its input 0.
void append(StepInfo& info, const StepInfo& next) {
  info.operations.insert(info.operations.end(), next.operations.begin(), next.operations.end());
  info.overwritable = next.overwritable;
  std::erase_if(info.overwritable,
                [&](TensorId id) { return std::ranges::count(info.inputs, id); });
  info.inputs.insert(info.inputs.end(), next.inputs.begin() + 1, next.inputs.end());
  info.outputs = next.outputs;
  info.kernel += " + " + next.kernel;
  info.multiply_adds += next.multiply_adds;
}

StepInfo link_info(const Job& job, const Chain& chain) {
  const ConvGeometry conv = job.conv();
  const char* dense = conv.taps() == 1 ? "product" : "convolution";
  const char* depthwise = conv.is_depthwise() ? "depthwise" : "spread depthwise";
  StepInfo info = job.group.info(job.graph, &job == chain.depthwise ? depthwise : dense);
  info.multiply_adds = conv.multiply_adds();
  return info;
}

StepInfo chain_info(const Chain& chain) {
  StepInfo info = link_info(chain.first(), chain);
  if (chain.expansion != nullptr) append(info, link_info(*chain.depthwise, chain));
  if (chain.projection != nullptr) append(info, link_info(*chain.projection, chain));
  info.kernel = chain.depthwise->info(info.kernel).kernel;
  info.writes_with_pitch = true;
  return info;
}

class ChainStep final : public HostStep {
 public:
  explicit ChainStep(const Chain& chain)
      : expansion_(dense_rows_for(chain.expansion)),
        depthwise_(chain.depthwise->conv(), *chain.depthwise),
        projection_(dense_rows_for(chain.projection)),
        has_ring_(expansion_ || !depthwise_.conv().is_depthwise()),
        height_(depthwise_.conv().height),
        input_(chain.first().node().input_id()),
        shares_(share_rows(chain.depthwise->context.threads)),
        band_rows_(choose_band_rows()) {
    info = chain_info(chain);
    info.scratch_bytes = depthwise_.operands().scratch_bytes();
    info.thread_scratch_bytes = thread_bytes();
    info.scratch_threads = shares_.is_parallel() ? chain.depthwise->context.threads : 1;
  }

  void run(const Frame& frame, Crew& crew) const override {
    const auto prepare = [&](const std::optional<DenseRows>& link) {
      return link ? link->operands().prepare(frame) : Ready{};
    };
    const Operands operands{frame.data(input_), prepare(expansion_),
                            depthwise_.operands().prepare(frame), prepare(projection_)};
    for (int thread = 0; has_ring_ && thread < info.scratch_threads; ++thread) {
      std::construct_at(reinterpret_cast<Progress*>(frame.thread_scratch(thread)));
    }
    shares_.run(crew, [&](int64_t begin, int64_t end, int thread) {
      while (begin < end) {
        const int64_t row = begin % height_.output;
        const int64_t rows = std::min({end - begin, height_.output - row, band_rows_});
        run_band(operands, begin / height_.output, row, rows, frame.thread_scratch(thread));
        begin += rows;
      }
    });
  }

 private:
  using Ready = ProductOperands::Ready;

  struct Operands {
    std::byte* input;
    Ready expansion;
    Ready depthwise;
    Ready projection;
  };

  // What a thread's ring holds. A task that follows on from the thread's last one repeats nothing.
  struct alignas(kAlignment) Progress {
    int64_t image = -1;
    int64_t next_row = 0;  // of the output
    int64_t first = 0;     // these two are rows of the ring
    int64_t end = 0;
  };

  Split share_rows(int threads) const {
    const int64_t rows = depthwise_.conv().batch * height_.output;
    int64_t cycles = depthwise_.cycles();
    for (const auto* link : {&expansion_, &projection_}) cycles += *link ? (*link)->cycles() : 0;
    return {rows, cycles, threads, rows / fewest_band_rows()};
  }

  int64_t fewest_band_rows() const {
    size_t weight_bytes = 0;
    for (const auto* link : {&expansion_, &projection_}) {
      weight_bytes += *link ? (*link)->layout().bytes() : 0;
    }
    const int64_t pixels =
        weight_bytes > kResidentWeightBytes ? kPixelsForStreamedWeights : kPixelsForResidentWeights;
    return weight_bytes == 0 ? 1 : divide_up(pixels, depthwise_.conv().width.output);
  }

  int64_t choose_band_rows() const {
    const size_t row_bytes = (has_ring_ ? height_.stride * depthwise_.input_pitch() : 0) +
                             (projection_ ? depthwise_.output_pitch() : 0);
    const int64_t share = std::min(shares_.most_items(), height_.output);
    if (row_bytes == 0) return share;
    const int64_t rows = std::max<int64_t>(kChainBandBytes / row_bytes, fewest_band_rows());
    return divide_up(share, std::max<int64_t>(share / rows, 1));
  }

  int64_t ring_rows() const { return std::min(height_.span(band_rows_), height_.input); }
  size_t ring_bytes() const {
    return has_ring_
               ? sizeof(Progress) + round_up(ring_rows() * depthwise_.input_pitch(), kAlignment)
               : 0;
  }
  size_t band_bytes() const {
    return projection_ ? round_up(band_rows_ * depthwise_.output_pitch(), kAlignment) : 0;
  }
  // The ring after its Progress, the band, and then what each link needs while it runs.
  size_t thread_bytes() const {
    return ring_bytes() + band_bytes() +
           std::max({expansion_ ? expansion_->scratch_bytes() : 0, depthwise_.scratch_bytes(),
                     projection_ ? projection_->scratch_bytes() : 0});
  }

  // The depthwise convolution's input for some rows of output. Makes what the ring lacks of it.
  RowRing input_for(const Operands& operands, int64_t image, int64_t row, int64_t rows,
                    std::byte* scratch) const {
    const size_t pitch = depthwise_.input_pitch();
    if (!has_ring_) return {operands.input + image * height_.input * pitch, pitch, height_.input};
    const int64_t top = std::max<int64_t>(height_.source(row, 0), 0);
    const int64_t bottom = std::min(height_.source(row, 0) + height_.span(rows), height_.input);
    Progress& held = *reinterpret_cast<Progress*>(scratch);
    if (held.image != image || held.next_row != row || held.end <= top)
      held = {image, row, top, top};
    held.next_row += rows;

    const RowRing ring{scratch + sizeof(Progress), pitch, ring_rows(), held.first};
    while (held.end < bottom) {
      const int64_t run = std::min(bottom - held.end, ring.capacity - ring.slot(held.end));
      make_rows(operands, image * height_.input + held.end, run, ring[held.end],
                scratch + ring_bytes() + band_bytes());
      held.end += run;
    }
    return ring;
  }

  // The first is counted through all images.
  void make_rows(const Operands& operands, int64_t first, int64_t rows, std::byte* to,
                 std::byte* scratch) const {
    const ConvGeometry& conv = depthwise_.conv();
    const int64_t width = conv.width.input;
    if (expansion_) {
      return expansion_->run(first * width, rows * width, operands.input,
                             operands.expansion.diverted(first * width, to), scratch);
    }
    const size_t bytes = depthwise_.element_bytes();
    for (int64_t row = 0; row < rows; ++row) {
      spread_row(conv, bytes, operands.input + (first + row) * width * conv.input_channels * bytes,
                 to + row * depthwise_.input_pitch());
    }
  }

  void run_band(const Operands& operands, int64_t image, int64_t row, int64_t rows,
                std::byte* scratch) const {
    std::byte* const band = scratch + ring_bytes();
    std::byte* const rest = band + band_bytes();
    const int64_t width = depthwise_.conv().width.output;
    const int64_t pixel = (image * height_.output + row) * width;
    const Ready& ready = operands.depthwise;
    depthwise_.run(input_for(operands, image, row, rows, scratch),
                   {row, rows, 0, depthwise_.vectors()},
                   projection_ ? ready.diverted(pixel, band) : ready.from(pixel), rest);
    if (projection_) {
      projection_->run(0, rows * width, band, operands.projection.from(pixel), rest);
    }
  }

  std::optional<DenseRows> expansion_;
  DepthwiseRows depthwise_;
  std::optional<DenseRows> projection_;
  bool has_ring_;  // of rows that are expanded or spread
  const SlidingAxis& height_;
  TensorId input_;
  Split shares_;
  int64_t band_rows_;
};

}  // namespace

std::unique_ptr<Step> depthwise_by_channels(const Job& job) {
  const auto depthwise = std::make_shared<const DepthwiseRows>(job.conv(), job);
  const Split vectors(depthwise->vectors(), depthwise->cycles(), job.context.threads, 1);
  StepInfo info = chain_info({.depthwise = &job});
  info.scratch_bytes = depthwise->operands().scratch_bytes();
  info.thread_scratch_bytes = depthwise->scratch_bytes();
  info.scratch_threads = job.context.threads;
  return make_step(
      std::move(info), [=, input = job.node().input_id()](const Frame& frame, Crew& crew) {
        const ProductOperands::Ready ready = depthwise->operands().prepare(frame);
        const SlidingAxis& height = depthwise->conv().height;
        vectors.run(crew, [&](int64_t begin, int64_t end, int thread) {
          depthwise->run({frame.data(input), depthwise->input_pitch(), height.input},
                         {0, height.output, begin, end}, ready, frame.thread_scratch(thread));
        });
      });
}

std::unique_ptr<Step> drive(const Chain& chain) { return std::make_unique<ChainStep>(chain); }

}  // namespace plait::cpu
