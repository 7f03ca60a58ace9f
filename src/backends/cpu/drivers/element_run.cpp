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

bool is_unlimited(const Limits& limits) {
  return Activation{limits.low, limits.high}.is_identity();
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
    links_.push_back(node.input().is_quantized() ? Link(element_map(*unary, node, job))
                                                 : Link(unary_args(*unary)));
    return;
  }
  const Binary& binary = *operation.as<Binary>();
  const size_t other = node.input_id(0) == running ? 1 : 0;
  const Arithmetic next{static_cast<BinaryKind>(binary.kind),
                        limits_for(node.output(), binary.activation),
                        other == 1,
                        {node.input_id(other), node.input(other).constant.data(),
                         spread_of(job.graph, operation, running).value()}};
  if (!add_constant(next) && !add_to_product(next)) links_.emplace_back(next);
}

// Only where the order of the roundings stays what it was.
bool ElementRun::add_constant(const Arithmetic& next) {
  const bool scales = next.kind == BinaryKind::multiply;
  const bool subtracts = next.kind == BinaryKind::subtract && next.runs_first;
  if (next.other.spread != Spread::all || next.other.constant == nullptr ||
      !(scales || subtracts || next.kind == BinaryKind::add)) {
    return false;
  }
  auto* last = links_.empty() ? nullptr : std::get_if<UnaryArgs>(&links_.back());
  if (last == nullptr || !is_unlimited(last->limits) || last->term != 0 ||
      !std::signbit(last->term) || (scales && last->factor != 1)) {
    last = &std::get<UnaryArgs>(links_.emplace_back(UnaryArgs{UnaryKind::identity}));
  }
  const auto value = element_as<float>(DType::f32, next.other.constant, 0);
  (scales ? last->factor : last->term) = subtracts ? -value : value;
  last->limits = next.limits;
  return true;
}

bool ElementRun::add_to_product(const Arithmetic& next) {
  auto* last = links_.empty() ? nullptr : std::get_if<Arithmetic>(&links_.back());
  if (last == nullptr || last->kind != BinaryKind::multiply || last->addend ||
      !is_unlimited(last->limits) || next.kind != BinaryKind::add ||
      last->other.spread == Spread::all || next.other.spread == Spread::all) {
    return false;
  }
  last->addend = next.other;
  last->limits = next.limits;
  return true;
}

bool ElementRun::Arithmetic::has_rows() const {
  return other.spread == Spread::channel || (addend && addend->spread == Spread::channel);
}

bool ElementRun::depends_on_channel() const {
  return std::ranges::any_of(links_, [](const Link& link) {
    const auto* arithmetic = std::get_if<Arithmetic>(&link);
    return arithmetic != nullptr && arithmetic->has_rows();
  });
}

bool ElementRun::reads_later(TensorId id) const {
  return std::any_of(links_.begin() + 1, links_.end(), [&](const Link& link) {
    const auto* each = std::get_if<Arithmetic>(&link);
    return each != nullptr && (each->other.id == id || (each->addend && each->addend->id == id));
  });
}

BinaryOperand ElementRun::locate(const Operand& operand, const Tile& tile, int64_t columns) {
  const std::byte* data =
      operand.constant != nullptr ? operand.constant : tile.frame->data(operand.id);
  if (operand.spread == Spread::all) return {data, 0, true};
  if (operand.spread == Spread::channel) return {data + tile.first_channel * sizeof(float)};
  return {data + tile.first_element * sizeof(float), columns};
}

void ElementRun::apply(const Arithmetic& link, const std::byte* input, const Tile& tile) const {
  const int64_t rows = link.has_rows() ? tile.pixels : 1;
  const int64_t columns = link.has_rows() ? tile.channels : tile.pixels * tile.channels;
  BinaryOperand a{input, columns};
  BinaryOperand b = locate(link.other, tile, columns);
  if (link.addend) {
    return kernels_.multiply_add(
        {a, b, locate(*link.addend, tile, columns), link.limits, rows, columns, tile.output});
  }
  if (!link.runs_first) std::swap(a, b);
  kernels_.f32.binary({link.kind, a, b, 0, link.limits, rows, columns, tile.output});
}

void ElementRun::apply(const Tile& tile) const {
  const int64_t count = tile.pixels * tile.channels;
  const std::byte* input = tile.input;
  for (const Link& link : links_) {
    if (const auto* function = std::get_if<UnaryArgs>(&link)) {
      kernels_.unary(*function, input, tile.output, count);
    } else if (const auto* arithmetic = std::get_if<Arithmetic>(&link)) {
      apply(*arithmetic, input, tile);
    } else {
      std::get<ElementMap>(link)(input, tile.output, count);
    }
    input = tile.output;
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
    if (lines_up && !run.reads_later(id)) info.overwritable.push_back(id);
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
