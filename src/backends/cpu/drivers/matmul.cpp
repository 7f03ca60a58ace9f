// The driver for batched matrix products. A work item is a band of a's rows times a panel of b.
//
// A constant b is packed once. Any other is packed a panel at a time by the thread that is about to
// use it, so the packed form never leaves that thread's cache.

#include <cstring>

#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/thin_matmul.h"
#include "backends/cpu/packing/packing.h"

namespace plait::cpu {
namespace {

// One b, as the filter of a convolution.
Blocking as_filter(const BatchMatMul& op, const BatchMatMul::Geometry& sizes) {
  return Blocking::matrix(sizes.depth, sizes.columns, op.transpose_b ? 1 : sizes.columns,
                          op.transpose_b ? sizes.depth : 1);
}

// As many as stay in the second-level cache, unless the threads would then lack work.
int64_t rows_in_band(const BatchMatMul::Geometry& sizes, int64_t panels, int threads) {
  constexpr int64_t kBandElements = 64 << 10;
  constexpr int64_t kTileMultiple = 24;
  const int64_t bands = std::max(divide_up(sizes.rows * sizes.depth, kBandElements),
                                 divide_up<int64_t>(threads, product(sizes.batch) * panels));
  return std::min(sizes.rows, round_up(divide_up(sizes.rows, bands), kTileMultiple));
}

class MatMulStep final : public HostStep {
 public:
  MatMulStep(const BatchMatMul& op, const Job& job)
      : node_(job.node()),
        sizes_(op.geometry(node_)),
        transposes_a_(op.transpose_a),
        kernels_(job.products(sizes_.columns)),
        layout_(WeightLayout::dense(as_filter(op, sizes_), node_.input(1), kernels_)),
        panels_(std::ssize(layout_.panels())),
        band_rows_(rows_in_band(sizes_, panels_, job.context.threads)),
        bands_(divide_up(sizes_.rows, band_rows_)),
        items_(product(sizes_.batch) * bands_ * panels_,
               product(sizes_.batch) * (sizes_.rows + 2) * (layout_.words() + 4) *
                   divide_up<int64_t>(sizes_.columns, kernels_.lanes) / 2,
               job.context.threads),
        limits_(limits_for(node_.output())),
        zero_points_(layout_.remaining_zero_points()),
        multipliers_(sizes_.columns + kAlignment / sizeof(float), job.context.memory),
        row_offsets_(band_rows_, job.context.memory) {
    for (int64_t row = 0; row < band_rows_; ++row) row_offsets_[row] = row * row_pitch();
    for (int64_t column = 0; job.is_quantized() && column < sizes_.columns; ++column) {
      multipliers_[column] =
          product_multiplier(node_.input(0), node_.input(1), column, node_.output());
    }
    if (node_.input(1).is_constant()) pack_constant(job);
    info = job.info("batched product");
    info.multiply_adds = sizes_.multiply_adds();
    info.scratch_bytes = transposed_bytes() + staged_bytes() +
                         thread_bytes() * (items_.is_parallel() ? job.context.threads : 1);
  }

  void run(const Frame& frame, Crew& crew) const override {
    const std::byte* a = prepare_a(frame);
    std::byte* const scratch = frame.scratch().host + transposed_bytes() + staged_bytes();
    items_.run(crew, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t item = begin; item < end; ++item) {
        run_item(item, a, frame, scratch + thread * thread_bytes());
      }
    });
  }

 private:
  // In channels, on any instruction set.
  static constexpr size_t kMaxPanelWidth = 64;

  // Of a, as the kernel reads it.
  int64_t element_bytes() const { return int64_t{sizeof(int32_t)} / layout_.depth(); }
  int64_t row_pitch() const { return sizes_.depth * element_bytes(); }

  size_t b_bytes() const { return sizes_.depth * sizes_.columns * size_of(node_.input(1).dtype); }
  size_t packed_b_bytes() const { return round_up(layout_.bytes(), kAlignment); }
  size_t transposed_bytes() const {
    return transposes_a_ ? round_up(node_.input().bytes(), kAlignment) : 0;
  }
  // With room for the last row's last word.
  size_t staged_bytes() const {
    const size_t bytes = node_.input().elements() * element_bytes() + sizeof(int32_t);
    return node_.input().is_quantized() ? round_up(bytes, kAlignment) : 0;
  }
  // A sum for each row of a band, then a panel.
  size_t row_sum_bytes() const { return round_up(band_rows_ * sizeof(int32_t), kAlignment); }
  size_t thread_bytes() const {
    const size_t panel = packed_ ? 0 : layout_.bytes_of(layout_.panels().front());
    return row_sum_bytes() + round_up(panel, kAlignment);
  }

  void pack_constant(const Job& job) {
    const SharedBytes& b = node_.input(1).constant;
    const size_t matrices = b.size() / b_bytes();
    const auto pack = [&](std::byte* to) {
      for (size_t i = 0; i < matrices; ++i) {
        layout_.pack(b.data() + i * b_bytes(), to + i * packed_b_bytes());
      }
    };
    packed_ =
        job.packed(node_.input(1), "batch of " + layout_.name(), matrices * packed_b_bytes(), pack);
  }

  template <size_t Bytes>
  void transpose_a(const std::byte* from, std::byte* to) const {
    const int64_t rows = sizes_.rows;
    const int64_t depth = sizes_.depth;
    for (int64_t row = 0; row < node_.input().elements() / depth; ++row) {
      const std::byte* column = from + (row / rows * rows * depth + row % rows) * Bytes;
      for (int64_t i = 0; i < depth; ++i, to += Bytes) {
        std::memcpy(to, column + i * rows * Bytes, Bytes);
      }
    }
  }

  // Brings a into rows of the kernel's words.
  const std::byte* prepare_a(const Frame& frame) const {
    const Tensor& tensor = node_.input();
    const std::byte* a = frame.data(node_.input_id());
    std::byte* const transposed = frame.scratch().host;
    if (transposes_a_) {
      with_type(tensor.dtype, [&]<class T>() { transpose_a<sizeof(T)>(a, transposed); });
      a = transposed;
    }
    if (!tensor.is_quantized()) return a;
    std::byte* const staged = transposed + transposed_bytes();
    if (tensor.dtype == DType::i8) {
      kernels_.stage(reinterpret_cast<const int8_t*>(a), staged, tensor.elements());
    } else {
      std::memcpy(staged, a, tensor.bytes());
    }
    return staged;
  }

  // Also sets `initial` to what cancels a's zero point.
  const std::byte* prepare_panel(const Panel& panel, int64_t matrix, const Frame& frame,
                                 std::byte* scratch, int32_t* initial) const {
    const std::byte* weights = scratch;
    if (packed_) {
      const std::byte* b = packed_->data() + matrix * packed_b_bytes();
      std::copy_n(layout_.sums(b) + panel.channel, panel.channels, initial);
      weights = b + panel.offset;
    } else {
      layout_.pack_panel(panel, frame.data(node_.input_id(1)) + matrix * b_bytes(), scratch,
                         initial);
    }
    const uint32_t factor = -layout_.zero_in_words(node_.input().zero_point());
    for (int32_t& sum : std::span(initial, panel.channels))
      sum = static_cast<int32_t>(factor * sum);
    return weights;
  }

  void run_item(int64_t item, const std::byte* a, const Frame& frame, std::byte* scratch) const {
    const Panel& panel = layout_.panels()[item % panels_];
    const int64_t first_row = item / panels_ % bands_ * band_rows_;
    const int64_t matrix = item / panels_ / bands_;
    const int64_t first_output =
        (matrix * sizes_.rows + first_row) * sizes_.columns + panel.channel;
    const int64_t segment = 0;
    std::array<int32_t, kMaxPanelWidth> initial{};
    ProductArgs args{.input = a + (sizes_.a_matrix(matrix) * sizes_.rows + first_row) * row_pitch(),
                     .pixel_offsets = row_offsets_.data(),
                     .pixels = std::min(band_rows_, sizes_.rows - first_row),
                     .segment_offsets = &segment,
                     .segments = 1,
                     .words = layout_.words(),
                     .panel = prepare_panel(panel, sizes_.b_matrix(matrix), frame,
                                            scratch + row_sum_bytes(), initial.data()),
                     .channels = panel.channels,
                     .epilogue = {.initial = initial.data(),
                                  .initial_high = initial.data(),  // with int16, all zero
                                  .multipliers = multipliers_.data() + panel.channel,
                                  .limits = limits_,
                                  .output = frame.data(node_.output_id()) +
                                            first_output * size_of(node_.output().dtype),
                                  .output_stride = sizes_.columns}};
    if (!zero_points_.empty()) {
      auto* sums = reinterpret_cast<int32_t*>(scratch);
      kernels_.window_sums(args, sizes_.depth, sums);
      args.window_sums = sums;
      args.weight_zero_points = zero_points_.data() + panel.channel;
    }
    kernels_.dense(args);
  }

  Node node_;
  BatchMatMul::Geometry sizes_;
  bool transposes_a_;
  const ProductKernels& kernels_;
  WeightLayout layout_;
  int64_t panels_;
  int64_t band_rows_;
  int64_t bands_;
  Split items_;
  Limits limits_;
  std::vector<int32_t> zero_points_;
  StepTable<float> multipliers_;
  StepTable<int64_t> row_offsets_;
  std::shared_ptr<const SharedBytes> packed_;  // null unless b is constant
};

}  // namespace

std::unique_ptr<Step> drive(const BatchMatMul& op, const Job& job) {
  const Node node = job.node();
  if (op.geometry(node).depth > 0) {
    if (auto step = thin_matmul(op, job)) return step;
    return std::make_unique<MatMulStep>(op, job);
  }
  return make_step(job.info("empty product"), [node](const Frame& frame, Crew& /*crew*/) {
    std::memset(frame.data(node.output_id()), node.output().zero_point(), node.output().bytes());
  });
}

}  // namespace plait::cpu
