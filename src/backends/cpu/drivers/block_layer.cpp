#include "backends/cpu/drivers/block_layer.h"

#include <atomic>

namespace plait::cpu {
namespace {

using Tile = BlockProduct::Tile;
using Products = std::vector<BlockProduct>;

// The rows that a layer's products read, in the step's scratch: normalized, and rounded once for
// each way in which they round.
class LayerInput {
 public:
  LayerInput(const BlockLayer& layer, const Products& products)
      : kernels_(layer.products[0]->kernels),
        source_(layer.norm != nullptr ? layer.norm->node() : layer.products[0]->node()),
        norm_(layer.norm != nullptr ? layer.norm->operation().as<LayerNorm>() : nullptr),
        length_(products[0].panels().inputs()),
        rows_(source_.input().elements() / length_),
        stride_(has_few_rows() ? round_up(length_, 2 * kShortestBlock) : length_),
        bytes_(is_copied() ? round_up(rows_ * stride_ * sizeof(float), kAlignment) : 0),
        split_(rows_, rows_ * length_, layer.products[0]->context.threads) {
    for (const BlockProduct& product : products) {
      if (!product.may_round() || rounding_for(product) != nullptr) continue;
      roundings_.push_back({product.kernels().round, bytes_, product.rounded_row_bytes(),
                            product.panels().format().steps});
      bytes_ += round_up(round_up(rows_, tile_rows()) * product.rounded_row_bytes(), kAlignment);
    }
  }

  int64_t rows() const { return rows_; }
  bool has_few_rows() const { return rows_ < kRoundedRows; }
  size_t scratch_bytes() const { return bytes_; }

  // Gives whether the rounded rows may stand for the others.
  bool prepare(const Frame& frame, Crew& crew) const {
    std::atomic<bool> are_ordinary = true;
    split_.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t row = begin; row < end; ++row) {
        if (is_copied()) copy(frame, row);
        if (!round(frame, floats(frame) + row * stride_, row)) are_ordinary = false;
      }
    });
    for (int64_t row = rows_; row % tile_rows() != 0; ++row) round(frame, floats(frame), row);
    return are_ordinary;
  }

  BlockProduct::Input for_product(const BlockProduct& product, const Frame& frame,
                                  bool is_rounded) const {
    const bool rounds = is_rounded && product.may_round();
    return {rounds ? frame.scratch().host + rounding_for(product)->offset : nullptr, floats(frame),
            stride_, has_few_rows()};
  }

 private:
  struct Rounding {
    decltype(CodeKernels::round) kernel;
    size_t offset;
    size_t row_bytes;
    int64_t steps;
  };

  bool is_copied() const { return norm_ != nullptr || stride_ != length_; }
  int64_t tile_rows() const { return has_few_rows() ? 1 : kRoundedRows; }
  float* floats(const Frame& frame) const {
    return is_copied() ? reinterpret_cast<float*>(frame.scratch().host)
                       : frame.data<float>(source_.input_id());
  }

  const Rounding* rounding_for(const BlockProduct& product) const {
    const auto* const found =
        std::ranges::find(roundings_, product.kernels().round, &Rounding::kernel);
    return found != roundings_.end() ? found : nullptr;
  }

  void copy(const Frame& frame, int64_t row) const {
    const float* const from = frame.data<float>(source_.input_id()) + row * length_;
    float* const to = floats(frame) + row * stride_;
    std::fill(to + length_, to + stride_, 0.0F);
    if (norm_ == nullptr) return copy_bytes(to, from, length_ * sizeof(float));
    kernels_.layer_norm(
        {length_, norm_->epsilon, norm_->centres, frame.data<float>(source_.input_id(1)),
         frame.data<float>(source_.input_id(2))},
        from, to, 1);
  }

  bool round(const Frame& frame, const float* values, int64_t row) const {
    const int64_t in_tile = row % tile_rows();
    return std::ranges::all_of(roundings_, [&](const Rounding& rounding) {
      const auto step_bytes = static_cast<int64_t>(rounding.row_bytes) / rounding.steps;
      std::byte* const tile =
          frame.scratch().host + rounding.offset + (row - in_tile) * rounding.row_bytes;
      return rounding.kernel(values, length_, tile + in_tile * step_bytes,
                             tile_rows() * step_bytes);
    });
  }

  const Kernels& kernels_;
  Node source_;  // whose first input is read
  const LayerNorm* norm_;
  int64_t length_;
  int64_t rows_;
  int64_t stride_;
  size_t bytes_;
  Split split_;
  InlineVector<Rounding, BlockLayer::kMostProducts> roundings_;
};

Products products_of(const BlockLayer& layer) {
  Products products;
  for (const Job* job : layer.products) products.emplace_back(*job);
  return products;
}

StepInfo info_of(const BlockLayer& layer) {
  const Job& first = *layer.products[0];
  const std::string weights = encoding_name(first.node().input(1));
  StepInfo info{format("{}product by {}", layer.gating != nullptr ? "gated " : "", weights),
                layer.operations()};
  std::vector<TensorId> made;
  for (const Job* job : layer.jobs()) {
    const StepInfo own = job->group.info(job->graph, "");
    std::ranges::copy(own.inputs, std::back_inserter(info.inputs));
    std::ranges::copy(own.overwritable, std::back_inserter(info.overwritable));
    made.push_back(job->result());
  }
  std::ranges::copy_if(made, std::back_inserter(info.outputs),
                       [&](TensorId id) { return std::erase(info.inputs, id) == 0; });
  std::erase_if(info.overwritable,
                [&](TensorId id) { return std::ranges::count(info.inputs, id) > 1; });
  info.writes_with_pitch = layer.products.size() == 1;
  return info;
}

class BlockStep final : public HostStep {
 public:
  explicit BlockStep(const BlockLayer& layer)
      : kernels_(layer.products[0]->kernels),
        products_(products_of(layer)),
        input_(layer, products_) {
    const Job& first = *layer.products[0];
    info = info_of(layer);
    if (layer.gating != nullptr)
      gating_ = {layer.gating->result(),
                 limits_for({}, layer.gating->operation().applied_activation())};
    for (const BlockProduct& product : products_) {
      info.multiply_adds += input_.rows() * product.panels().inputs() * product.panels().channels();
      product_scratch_ = std::max(product_scratch_, product.scratch_bytes(input_.has_few_rows()));
    }
    share_out(first.set.blocks->lanes, first.context.threads);
    info.scratch_bytes = input_.scratch_bytes();
    info.thread_scratch_bytes = product_scratch_ + (gating_ ? 2 * gate_bytes() : 0);
    info.scratch_threads = bands_ * slices_ > 1 ? first.context.threads : 1;
  }

  void run(const Frame& frame, Crew& crew) const override {
    const bool is_rounded = input_.prepare(frame, crew);
    crew.for_each(bands_ * slices_, [&](size_t task, int thread) {
      const int64_t row = static_cast<int64_t>(task) / slices_ * band_rows_;
      const int64_t slice = static_cast<int64_t>(task) % slices_;
      int64_t begin = units_ * slice / slices_ * unit_;
      int64_t end = units_ * (slice + 1) / slices_ * unit_;
      for (const BlockProduct& product : written()) {
        const int64_t channels = product.panels().channels();
        const int64_t first = std::max<int64_t>(begin, 0);
        const Tile tile{row, std::min(band_rows_, input_.rows() - row), first,
                        std::min(end, channels) - first};
        if (tile.channels > 0 && gating_)
          write_gated(frame, is_rounded, tile, frame.thread_scratch(thread));
        if (tile.channels > 0 && !gating_)
          product.write(frame, input_.for_product(product, frame, is_rounded), tile,
                        frame.thread_scratch(thread));
        begin -= round_up(channels, unit_);
        end -= round_up(channels, unit_);
      }
    });
  }

 private:
  struct Gating {
    TensorId output;
    Limits limits;
  };

  // A product for each output.
  std::span<const BlockProduct> written() const {
    return std::span(products_).first(gating_ ? 1 : products_.size());
  }

  // The outputs' channels, one after another, are dealt out in units. Few rows wait for memory, and
  // are best served by few, long streams. Many rows come in bands that stay in the cache.
  void share_out(int lanes, int threads) {
    constexpr int64_t kMostBandRows = 256;
    constexpr int64_t kFewestBandRows = 32;
    constexpr int64_t kCommonVectors = 12;  // whole tiles, whether rounded or decoded
    const int64_t rows = input_.rows();
    unit_ = lanes * (input_.has_few_rows() ? kStreamedPanels
                     : lanes > 8           ? kCommonVectors
                                           : kCommonVectors / 2);
    for (const BlockProduct& product : written())
      units_ += divide_up(product.panels().channels(), unit_);
    const int64_t cycles = info.multiply_adds / lanes / (input_.has_few_rows() ? 1 : 2);
    const int64_t most_tasks = input_.has_few_rows() ? threads : INT64_MAX;
    const int64_t tasks = std::max(std::min(task_count(cycles, threads), most_tasks),
                                   round_up<int64_t>(cycles / kMostCyclesPerTask, threads));
    const int64_t bands = std::max(divide_up(rows, kMostBandRows),
                                   std::min(divide_up(tasks, units_), rows / kFewestBandRows));
    band_rows_ = round_up<int64_t>(divide_up(rows, bands), kRoundedRows);
    bands_ = divide_up(rows, band_rows_);
    slices_ = std::min(divide_up(tasks, bands_), units_);
  }

  int64_t gate_channels() const { return input_.has_few_rows() ? 32 * unit_ : unit_; }
  size_t gate_bytes() const {
    return round_up(band_rows_ * gate_channels() * sizeof(float), kAlignment);
  }

  void write_gated(const Frame& frame, bool is_rounded, const Tile& all, std::byte* scratch) const {
    const int64_t stride = products_[0].panels().channels();
    for (int64_t done = 0; done < all.channels; done += gate_channels()) {
      const Tile tile{all.row, all.rows, all.channel + done,
                      std::min(gate_channels(), all.channels - done)};
      std::array<float*, 2> factors{};
      for (const size_t i : {0, 1}) {
        factors[i] = reinterpret_cast<float*>(scratch + product_scratch_ + i * gate_bytes());
        products_[i].write_to(factors[i], frame,
                              input_.for_product(products_[i], frame, is_rounded), tile, scratch);
      }
      for (int64_t row = 0; row < tile.rows; ++row) {
        kernels_.f32.binary(
            {BinaryKind::multiply,
             {factors[0] + row * tile.channels},
             {factors[1] + row * tile.channels},
             0,
             gating_->limits,
             1,
             tile.channels,
             frame.data<float>(gating_->output) + (tile.row + row) * stride + tile.channel});
      }
    }
  }

  const Kernels& kernels_;
  Products products_;
  LayerInput input_;
  std::optional<Gating> gating_;
  size_t product_scratch_ = 0;
  int64_t unit_ = 0;  // in channels
  int64_t units_ = 0;
  int64_t slices_ = 0;  // of those units
  int64_t band_rows_ = 0;
  int64_t bands_ = 0;
};

}  // namespace

std::vector<const Job*> BlockLayer::jobs() const {
  std::vector<const Job*> all(products.begin(), products.end());
  for (const Job* more : {norm, gating}) {
    if (more != nullptr) all.push_back(more);
  }
  return all;
}

std::vector<OperationId> BlockLayer::operations() const {
  std::vector<OperationId> all;
  for (const Job* job : jobs()) std::ranges::copy(job->group.operations(), std::back_inserter(all));
  return all;
}

std::unique_ptr<Step> drive(const BlockLayer& layer) { return std::make_unique<BlockStep>(layer); }

}  // namespace plait::cpu
