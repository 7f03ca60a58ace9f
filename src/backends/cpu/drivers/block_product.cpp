#include "backends/cpu/drivers/block_product.h"

#include "backends/cpu/drivers/float_widths.h"

namespace plait::cpu {
namespace {

std::shared_ptr<const SharedBytes> packed_once(const Tensor& weights, const BlockPanels& panels,
                                               const Job& job) {
  return job.packed(weights, panels.name(job.context.weights), panels.bytes(),
                    [&](std::byte* to) { panels.pack(to); });
}

size_t decoded_bytes(const PanelFormat& format, int64_t channels) {
  return round_up(sizeof(float) * format.steps * format.step * channels, kAlignment);
}

// The epilogue from that row on.
Epilogue from_row(Epilogue epilogue, int64_t row) {
  epilogue.output = static_cast<float*>(epilogue.output) + row * epilogue.output_stride;
  if (epilogue.residual != nullptr) {
    epilogue.residual =
        static_cast<const float*>(epilogue.residual) + row * epilogue.residual_channels;
  }
  return epilogue;
}

const Operation* product_by(const Tensor& table, const Job& job) {
  const Graph& graph = job.graph;
  for (const Operation& operation : graph.operations) {
    if (!keeps_weights_packed(graph, operation)) continue;
    const Tensor& weights = graph.node(operation).input(1);
    if (weights.constant.data() == table.constant.data() && weights.shape == table.shape &&
        BlockPanels(table, false, job.set.blocks->lanes).name(job.context.weights) ==
            panels_for(graph, operation, job.set).name(job.context.weights)) {
      return &operation;
    }
  }
  return nullptr;
}

}  // namespace

bool keeps_weights_packed(const Graph& graph, const Operation& operation) {
  return operation.is_one_of<FullyConnected>() && BlockPanels::takes(graph.node(operation));
}

BlockPanels panels_for(const Graph& graph, const Operation& product, const InstructionSet& set) {
  return {graph.node(product).input(1), product.as<FullyConnected>()->transposed,
          set.blocks->lanes};
}

std::unique_ptr<Step> tied_gather(const Gather& gather, const Job& job) {
  const Node node = job.node();
  const Tensor& table = node.input();
  const bool may_be_tied =
      table.blocks ? suits_products(table, 1) : is_16_bit_float(table.dtype) && table.is_constant();
  const Operation* product = gather.takes_rows() && may_be_tied ? product_by(table, job) : nullptr;
  if (product == nullptr) return nullptr;
  const BlockPanels panels = panels_for(job.graph, *product, job.set);
  const auto packed = packed_once(table, panels, job);
  const auto decode = job.set.blocks->choose(panels.format()).decode;
  const int64_t lanes = job.set.blocks->lanes;
  const DType dtype = node.output().dtype;
  const ElementMap narrow = dtype == DType::f32 ? ElementMap() : float_width_map(DType::f32, dtype);
  const IndexedSlices slices = gather.slices(node);
  const Split split(slices.tuples, 3 * node.output().elements(), job.context.threads);
  StepInfo info = job.info("gather");
  info.scratch_bytes = slices.tuples * sizeof(int32_t);
  info.thread_scratch_bytes = decoded_bytes(panels.format(), lanes);
  info.scratch_threads = split.is_parallel() ? job.context.threads : 1;
  const auto name = [&operation = job.operation()] { return to_string(operation); };
  return make_step(std::move(info), [=](const Frame& frame, Crew& crew) {
    auto* const rows = reinterpret_cast<int32_t*>(frame.scratch().host);
    with_context(name, [&] { slices.locate(frame.data(node.input_id(1)), rows); });
    split.run(crew, [&](int64_t begin, int64_t end, int thread) {
      auto* const values = reinterpret_cast<float*>(frame.thread_scratch(thread));
      for (int64_t i = begin; i < end; ++i) {
        decode(panels.format(), packed->data() + rows[i] / lanes * panels.panel_bytes(), values,
               lanes);
        for (int64_t j = 0; j < slices.inner; ++j) values[j] = values[j * lanes + rows[i] % lanes];
        std::byte* const to = frame.data(node.output_id()) + i * slices.inner * size_of(dtype);
        narrow ? narrow(frame.thread_scratch(thread), to, slices.inner)
               : copy_bytes(to, values, slices.inner * sizeof(float));
      }
    });
  });
}

BlockProduct::BlockProduct(const Job& job)
    : panels_(panels_for(job.graph, job.operation(), job.set)),
      packed_(packed_once(job.node().input(1), panels_, job)),
      table_(*job.set.blocks),
      kernels_(table_.choose(panels_.format())),
      floats_(*job.set.f32.whole),
      may_round_(job.node().input(1).allows_8_bit_inputs()),
      bias_(job.node().input_id(2)),
      residual_(job.group.residual),
      output_(job.result()),
      tail_(job) {
  epilogue_.limits = limits_for({}, job.operation().applied_activation());
  epilogue_.sum_limits = limits_for({});
  if (job.group.add) fuse_residual(job, panels_.channels(), epilogue_);
  if (job.group.prelu) {
    slopes_ = job.slopes(panels_.channels());
    epilogue_.slopes = slopes_.data();
  }
}

size_t BlockProduct::rounded_row_bytes() const {
  return panels_.format().steps * (sizeof(RoundedStep) + panels_.format().step);
}

// Rows that may be rounded need not be, if they hold something unusual.
size_t BlockProduct::scratch_bytes(bool has_few_rows) const {
  if (has_few_rows) return 0;
  const size_t staged = size_t{1} * panels_.format().steps * table_.staged_bytes;
  const size_t bias = round_up<int64_t>(panels_.channels(), floats_.lanes) * sizeof(float);
  return round_up(std::max(staged, decoded_panel_bytes() + bias), kAlignment);
}

size_t BlockProduct::decoded_panel_bytes() const {
  return decoded_bytes(panels_.format(), int64_t{floats_.panel_vectors} * floats_.lanes);
}

void BlockProduct::write(const Frame& frame, const Input& input, const Tile& tile,
                         std::byte* scratch) const {
  Epilogue epilogue = epilogue_;
  const Buffer& output = frame.buffer(output_);
  epilogue.initial = frame.data(bias_);
  epilogue.residual = frame.data(residual_);
  epilogue.output = output.host;
  epilogue.output_stride =
      output.pitch != 0 ? static_cast<int64_t>(output.pitch / sizeof(float)) : panels_.channels();
  multiply(input, tile,
           {.channel = tile.channel, .scratch = scratch, .epilogue = from_row(epilogue, tile.row)});
  for (int64_t row = tile.row; !tail_.is_empty() && row < tile.row + tile.rows; ++row) {
    std::byte* const values =
        output.host + (row * epilogue.output_stride + tile.channel) * sizeof(float);
    tail_.apply({values, values, 1, tile.channels, tile.channel});
  }
}

void BlockProduct::write_to(float* values, const Frame& frame, const Input& input, const Tile& tile,
                            std::byte* scratch) const {
  Epilogue epilogue = epilogue_;
  if (bias_ != kAbsent) epilogue.initial = frame.data<float>(bias_) + tile.channel;
  epilogue.output = values;
  epilogue.output_stride = tile.channels;
  multiply(input, tile, {.scratch = scratch, .epilogue = epilogue});
  auto* const bytes = reinterpret_cast<std::byte*>(values);
  tail_.apply({bytes, bytes, tile.rows, tile.channels, tile.channel});
}

void BlockProduct::multiply(const Input& input, const Tile& tile, BlockArgs args) const {
  args.format = &panels_.format();
  args.panels = packed_->data() + tile.channel * panels_.format().bytes;
  args.channels = tile.channels;
  args.rows = tile.rows;
  if (!input.has_few_rows && input.rounded == nullptr) return multiply_decoded(input, tile, args);
  if (!input.has_few_rows) {
    args.input = input.rounded + tile.row * rounded_row_bytes();
    return kernels_.rounded_tiles(args);
  }
  const Epilogue first = args.epilogue;
  for (int64_t row = tile.row; row < tile.row + tile.rows; ++row) {
    args.epilogue = from_row(first, row - tile.row);
    args.input = input.rounded != nullptr
                     ? static_cast<const void*>(input.rounded + row * rounded_row_bytes())
                     : input.floats + row * input.stride;
    (input.rounded != nullptr ? kernels_.rounded_row : kernels_.float_row)(args);
  }
}

// A few panels at a time become one of float32, for the ordinary product.
void BlockProduct::multiply_decoded(const Input& input, const Tile& tile,
                                    const BlockArgs& args) const {
  static constexpr int64_t kOnlySegment = 0;
  constexpr int64_t kRowsAtOnce = 96;
  std::array<int64_t, kRowsAtOnce> offsets;
  for (int64_t row = 0; row < kRowsAtOnce; ++row)
    offsets[row] = row * input.stride * int64_t{sizeof(float)};
  auto* const decoded = reinterpret_cast<float*>(args.scratch);
  auto* const bias = reinterpret_cast<float*>(args.scratch + decoded_panel_bytes());  // padded
  const int64_t lanes = floats_.lanes;
  for (int64_t first = 0; first < tile.channels; first += floats_.panel_vectors * lanes) {
    const int64_t channels = std::min(floats_.panel_vectors * lanes, tile.channels - first);
    for (int64_t lane = 0; lane < channels; lane += lanes) {
      kernels_.decode(*args.format, args.panels + (first + lane) * args.format->bytes,
                      decoded + lane, round_up(channels, lanes));
    }
    const int64_t channel = args.channel + first;
    std::fill_n(bias + channel, round_up(channels, lanes), 0.0F);
    if (const auto* all = static_cast<const float*>(args.epilogue.initial))
      std::copy_n(all + channel, channels, bias + channel);
    for (int64_t row = 0; row < tile.rows; row += kRowsAtOnce) {
      ProductArgs dense{.input = reinterpret_cast<const std::byte*>(
                            input.floats + (tile.row + row) * input.stride),
                        .pixel_offsets = offsets.data(),
                        .pixels = std::min(kRowsAtOnce, tile.rows - row),
                        .segment_offsets = &kOnlySegment,
                        .segments = 1,
                        .words = panels_.inputs(),
                        .panel = decoded,
                        .channel = channel,
                        .channels = channels,
                        .epilogue = from_row(args.epilogue, row)};
      dense.epilogue.initial = bias;
      floats_.dense(dense);
    }
  }
}

}  // namespace plait::cpu
