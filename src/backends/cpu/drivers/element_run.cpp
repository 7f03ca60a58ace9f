#include "backends/cpu/drivers/element_run.h"

namespace plait::cpu {
namespace {

// Shorter rows would leave most lanes idle. The driver of a lone Binary has a remedy for that.
constexpr int64_t kFewestChannels = 16;
// Several operands of this many floats stay in the first cache.
constexpr int64_t kTileElements = 2048;

// The input that has an element for each of the output's, if one has.
TensorId running_input(const Node& node) {
  const bool is_second = node.input().elements() != node.output().elements();
  return node.input_id(is_second ? 1 : 0);
}

}  // namespace

std::optional<ElementRun::Spread> ElementRun::spread_of(const Graph& graph, const Operation& binary,
                                                        TensorId running) {
  const Tensor& result = graph.node(binary).output();
  const Tensor& operand = graph.tensors[binary.inputs[binary.inputs[0] == running ? 1 : 0]];
  if (result.dtype != DType::f32 || graph.tensors[running].shape != result.shape) return {};
  if (operand.elements() == 1) return Spread::all;
  const int64_t channels = result.shape.back();
  if (operand.elements() == channels && operand.shape.back() == channels &&
      channels >= kFewestChannels) {
    return Spread::channel;
  }
  return operand.elements() == result.elements() ? std::optional(Spread::element) : std::nullopt;
}

bool ElementRun::continues(const Graph& graph, const Group& group, const Operation& next) {
  const Operation& main = graph.operations[group.main];
  const TensorId running = graph.operations[group.last()].outputs[0];
  if (!main.is_product()) {
    const bool starts =
        main.is_one_of<Unary>() ||
        (main.is_one_of<Binary>() && spread_of(graph, main, running_input(graph.node(main))));
    if (!starts || graph.tensors[running].dtype != DType::f32) return false;
  }
  if (next.is_one_of<Unary>()) return true;
  const auto spread = next.is_one_of<Binary>() ? spread_of(graph, next, running) : std::nullopt;
  if (!spread || !main.is_product()) return spread.has_value();
  // A product's pixels may be on their way through scratch memory, and so have no place.
  const auto is_at_hand = [&](TensorId id) {
    return id == running || graph.tensors[id].is_constant();
  };
  return spread != Spread::element && std::ranges::all_of(next.inputs, is_at_hand);
}

ElementRun::ElementRun(const Job& job) : kernels_(job.kernels) {
  const Group& group = job.group;
  if (job.operation().is_one_of<Unary, Binary>())
    add(job, job.operation(), running_input(job.node()));
  OperationId before = group.before_tail();
  for (const OperationId id : group.tail) {
    add(job, job.graph.operations[id], job.graph.operations[std::exchange(before, id)].outputs[0]);
  }
}

void ElementRun::add(const Job& job, const Operation& operation, TensorId running) {
  const Node node = job.graph.node(operation);
  if (const auto* unary = operation.as<Unary>()) {
    links_.push_back({element_map(*unary, node, job)});
    return;
  }
  const Binary& binary = *operation.as<Binary>();
  const bool is_first = node.input_id(0) == running;
  links_.push_back({.binary = {.kind = static_cast<BinaryKind>(binary.kind),
                               .limits = limits_for(node.output(), binary.activation)},
                    .running = is_first ? &BinaryArgs::a : &BinaryArgs::b,
                    .other = is_first ? &BinaryArgs::b : &BinaryArgs::a,
                    .operand = node.input_id(is_first ? 1 : 0),
                    .constant = node.input(is_first ? 1 : 0).constant.data(),
                    .spread = spread_of(job.graph, operation, running).value()});
}

bool ElementRun::depends_on_channel() const {
  return std::ranges::count(links_, Spread::channel, &Link::spread) > 0;
}

void ElementRun::apply(const Tile& tile) const {
  const std::byte* input = tile.input;
  for (const Link& link : links_) {
    if (link.unary) {
      link.unary(std::exchange(input, tile.output), tile.output, tile.pixels * tile.channels);
      continue;
    }
    const bool has_rows = link.spread == Spread::channel;
    const int64_t first = has_rows                     ? tile.first_channel
                          : link.spread == Spread::all ? 0
                                                       : tile.first_element;
    const std::byte* operand =
        link.constant != nullptr ? link.constant : tile.frame->data(link.operand);
    BinaryArgs args = link.binary;
    args.rows = has_rows ? tile.pixels : 1;
    args.columns = has_rows ? tile.channels : tile.pixels * tile.channels;
    args.*link.running = {std::exchange(input, tile.output), args.columns};
    args.*link.other = {operand + first * sizeof(float), 0, link.spread == Spread::all};
    args.output = tile.output;
    kernels_.f32.binary(args);
  }
}

std::unique_ptr<Step> element_run_step(const Job& job) {
  const Node node = job.node();
  const TensorId input = running_input(node);
  const TensorId output = job.result();
  const ElementRun run(job);
  const int64_t channels = run.depends_on_channel() ? node.output().shape.back() : 1;
  const int64_t tile_pixels = divide_up(kTileElements, channels);
  const int64_t elements = node.output().elements();
  const Split split =
      job.split(elements / channels, 3 * (std::ssize(job.group.tail) + 1) * elements);
  StepInfo info = job.group.info(job.graph, job.info("element-wise run").kernel);
  // The later links must not find the first one's results in place of their operands.
  for (const TensorId id : job.operation().inputs) {
    const bool lines_up = job.graph.tensors[id].elements() == elements;
    if (lines_up &&
        std::ranges::count(info.inputs, id) == std::ranges::count(job.operation().inputs, id)) {
      info.overwritable.push_back(id);
    }
  }
  return make_step(std::move(info), [=](const Frame& frame, Crew& crew) {
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t pixel = begin; pixel < end; pixel += tile_pixels) {
        const int64_t first = pixel * channels;
        run.apply({frame.data(input) + first * sizeof(float),
                   frame.data(output) + first * sizeof(float), std::min(tile_pixels, end - pixel),
                   channels, 0, &frame, first});
      }
    });
  });
}

}  // namespace plait::cpu
