#include "backends/gpu/products/layer.h"

namespace plait::gpu {
namespace {

constexpr int64_t kStripPixels = 4;
constexpr int64_t kDenseTilePixels = 4;  // as in dense.cl
// With fewer tiles than this for each compute unit, a long sum is shared out within a team.
constexpr int64_t kTilesToFillUnit = 128;

bool suits_strips(const Problem& problem, const Job& job) {
  const ConvGeometry& conv = problem.conv;
  const int64_t side = conv.height.size;
  return job.capabilities.has_warps && problem.is_depthwise() &&
         has_constant_weights_and_bias(job.node()) && side == conv.width.size && side >= 3 &&
         side <= 7 && conv.width.stride <= 2 && conv.height.dilation == 1 &&
         conv.width.dilation == 1;
}

Problem batched_problem(const BatchMatMul& op, const Node& node) {
  const BatchMatMul::Geometry sizes = op.geometry(node);
  const auto axis = [](int64_t length) {
    return SlidingAxis{.input = length, .output = length, .size = 1, .stride = 1, .dilation = 1};
  };
  return {.conv = {product(sizes.batch), axis(1), axis(sizes.rows), sizes.depth, sizes.columns, 1},
          .dtype = DType::f32,
          .batched = op};
}

}  // namespace

Layer::Layer(const Job& job, const ConvGeometry& conv, bool transposed)
    : Layer(job, {conv, job.quantized() ? DType::i8 : storage_for(job.precision), transposed},
            PackedWeights(job, conv)) {}

Layer::Layer(const Job& job, const BatchMatMul& op)
    : Layer(job, batched_problem(op, job.node()), sides_of(job, op)) {}

Layer::Layer(const Job& job, const Problem& problem, Weights weights)
    : problem_(problem),
      weights_(std::move(weights)),
      product_(problem.product(job.node().input().zero_point())),
      epilogue_(epilogue_of(job, problem.conv.output_channels)),
      x_(job.input()),
      x_type_(job.node().input().dtype),
      info_(job.info("")),
      compile_queue_(&job.compile_queue),
      disk_(&job.context.disk),
      team_(job.team()),
      in_strips_(suits_strips(problem, job)) {
  info_.multiply_adds = problem.conv.multiply_adds();
}

Layer::Sides Layer::sides_of(const Job& job, const BatchMatMul& op) {
  const BatchMatMul::Geometry sizes = op.geometry(job.node());
  const auto side = [&](size_t input, Coordinates strides, int64_t rows, int64_t columns,
                        bool is_transposed) {
    for (int64_t& stride : strides) stride *= rows * columns;
    const HeadMatrices matrices{sizes.batch, strides, is_transposed ? 1 : columns,
                                is_transposed ? rows : 1};
    return MatrixOperand{{matrices, columns, DType::f32}, job.input(input)};
  };
  return {side(0, sizes.a_strides, sizes.rows, sizes.depth, op.transpose_a),
          side(1, sizes.b_strides, sizes.depth, sizes.columns, op.transpose_b)};
}

Layer Layer::after(const Layer& depthwise) const {
  Layer both = *this;
  both.problem_.inner = depthwise.problem_.conv;
  both.inner_ = std::make_shared<Layer>(depthwise);
  both.x_ = depthwise.x_;
  both.x_type_ = depthwise.x_type_;

  StepInfo& info = both.info_;
  const StepInfo& earlier = depthwise.info_;
  std::erase(info.inputs, depthwise.epilogue_.y.id);
  for (const TensorId input : earlier.inputs) {
    info.inputs.push_back(input);
    std::erase(info.overwritable, input);  // other tiles still read it
  }
  info.operations.insert(info.operations.begin(), earlier.operations.begin(),
                         earlier.operations.end());
  info.multiply_adds += earlier.multiply_adds;
  return both;
}

std::unique_ptr<Step> Layer::step(const Method& method) const {
  kernel(method, {});  // builds the program that binding will most likely want
  StepInfo info = info_;
  info.kernel = name(method);
  info.scratch_bytes = packing_bytes() + parts_bytes(method);
  if (info.scratch_bytes > 0) info.scratch_bytes += kVectorBytes;
  return make_step(std::move(info), [layer = *this, method](LaunchList& launches) {
    layer.list_launches(method, launches);
  });
}

size_t Layer::packing_bytes() const {
  const auto* packed = std::get_if<PackedWeights>(&weights_);
  return packed != nullptr ? packed->scratch_bytes() : 0;
}

size_t Layer::parts_bytes(const Method& method) const {
  return method.parts > 1 ? method.parts * vectors() * kVectorBytes : 0;
}

int64_t Layer::dense_tiles() const {
  return divide_up<int64_t>(product_.pixels, kDenseTilePixels) * blocks();
}

int64_t Layer::untiled_results() const {
  if (!problem_.batched && !problem_.is_depthwise()) return dense_tiles();
  const int64_t width = product_.width.output;
  return in_strips_ ? product_.pixels / width * divide_up(width, kStripPixels) * product_.outputs
                    : vectors();
}

bool Layer::in_teams() const {
  return !problem_.batched && !problem_.is_depthwise() &&
         dense_tiles() < kTilesToFillUnit * compile_queue_->device().capabilities().compute_units &&
         product_.depth >= 2 * team_;
}

const char* Layer::kernel_name(const Method& method) const {
  if (method.tiling != nullptr) return "tiled";
  if (problem_.batched) return "batched";
  return in_strips_ ? "strips" : problem_.is_depthwise() ? "depthwise" : "dense";
}

std::string Layer::name(const Method& method) const {
  if (method.tiling != nullptr) {
    const char* prefix = inner_ ? "depthwise + " : problem_.batched ? "batched " : "";
    return format("{}tiles of {}", prefix, method.name());
  }
  return format("{}{}{}{}", in_strips_ ? "depthwise " : "", kernel_name(method),
                in_teams() ? " in teams" : "", method.specialized ? ", specialized" : "");
}

// See epilogue.cl and windows.cl.
std::string Layer::definitions(Alignment alignment) const {
  const Product& reader = first().product_;
  const bool has_window = first().problem_.is_depthwise();
  const bool has_whole_blocks = (has_window ? reader.outputs : reader.depth) % 4 == 0;
  std::string text =
      format(" -DALIGNED_INPUT={:d} -DALIGNED_OUTPUT={:d}{}{}", alignment.input && has_whole_blocks,
             alignment.output && product_.outputs % 4 == 0, epilogue_.definitions(),
             type_definition("X_TYPE", x_type_));
  if (const auto* packed = std::get_if<PackedWeights>(&weights_))
    text += type_definition("WEIGHT_TYPE", packed->dtype());
  const int side = reader.height.size;
  if (in_strips_ || (has_window && side == reader.width.size && (side == 3 || side == 5)))
    text += format(" -DSIDE={}", side);
  if (problem_.batched) text += " -DBATCHED";
  if (inner_) text += format(" -DINNER_FUNCTION={}", inner_->epilogue_.function);
  return text;
}

std::string Layer::shapes(const Method& method) const {
  if (method.specialized)
    return list_definition("SHAPE", product_) + list_definition("INNER_SHAPE", first().product_);
  const bool builds_quickly = compile_queue_->device().capabilities().builds_to_fit;
  return builds_quickly && !problem_.batched && method.tiling == nullptr
             ? filter_definition(product_) + epilogue_.terms_definition()
             : "";
}

Variant Layer::variant(const Method& method, Alignment alignment) const {
  Variant chosen{.quantized = problem_.dtype == DType::i8,
                 .shares = "functions.cl epilogue.cl windows.cl matrices.cl",
                 .shapes = shapes(method)};
  if (method.tiling != nullptr) {
    chosen.file = "tiled.cl";
    chosen.group = chosen.team = method.tiling->group();
    chosen.definitions = method.tiling->definitions();
  } else if (problem_.batched) {
    chosen.file = "batched.cl";
  } else if (in_strips_) {
    chosen.file = "strips.cl";
    chosen.definitions =
        format(" -DSTRIP={} -DSTRIDE={} -DREGISTERS=168", kStripPixels, product_.width.stride);
    alignment = {false, false};
  } else if (problem_.is_depthwise()) {
    chosen.file = "depthwise.cl";
  } else {
    chosen.file = "dense.cl";
    chosen.team = in_teams() ? team_ : 1;
    alignment.input = false;  // it gains nothing from that, and so needs fewer programs
  }
  if (problem_.batched) alignment.input = false;  // its arguments say so, for each side
  chosen.definitions += definitions(alignment);
  return chosen;
}

bool Layer::can_use(const Method& method) const { return fits(method, {}); }

// Without a tiling, work-groups of any size will do.
bool Layer::fits(const Method& method, Alignment alignment) const {
  return method.tiling == nullptr || compile_queue_->fits(variant(method, alignment), *disk_);
}

// Another method, for when the driver refuses the chosen one's work-groups at this alignment. It
// has one part, since the step's scratch is fixed by now.
Method Layer::stand_in(Alignment alignment) const {
  for (const Method& method : methods_for(problem_, compile_queue_->device().capabilities())) {
    const bool computes_all = method.tiling != nullptr || !inner_;
    if (method.parts == 1 && computes_all && fits(method, alignment)) return method;
  }
  fail(ErrorCode::unsupported, "the GPU's driver allows no tiling's work-groups for {}",
       problem_.key());
}

Kernel Layer::kernel(const Method& method, Alignment alignment) const {
  return compile_queue_->kernel(variant(method, alignment), kernel_name(method), *disk_);
}

Alignment Layer::alignment_in(const LaunchList& launches) const {
  return {launches.is_aligned(x_, block_bytes(x_type_)), epilogue_.is_aligned(launches)};
}

Operand Layer::prepare_weights(LaunchList& launches) const {
  if (const auto* sides = std::get_if<Sides>(&weights_))
    return reading(launches.region_of(sides->right.input));
  return reading(std::get<PackedWeights>(weights_).prepare(launches));
}

void Layer::list_launches(const Method& chosen, LaunchList& launches) const {
  const auto launch = [&](const Kernel& which, int64_t results, const auto&... operands) {
    epilogue_.launch(launches, which, results, product_, operands...);
  };
  const Alignment alignment = alignment_in(launches);
  const Method method = fits(chosen, alignment) ? chosen : stand_in(alignment);
  const Kernel main = kernel(method, alignment);
  const Operand weights = prepare_weights(launches);
  const Region parts = launches.scratch(packing_bytes(), parts_bytes(method));
  const auto launch_main = [&](const auto&... more) {
    if (method.tiling == nullptr) return launch(main, untiled_results(), x_, weights, more...);
    launch(main, method.tiles(problem_) * method.parts, narrow(method.rounds(problem_.conv)), x_,
           weights, writing(parts), more...);
  };
  if (const auto* sides = std::get_if<Sides>(&weights_)) {
    launch_main(sides->left.layout_in(launches), sides->right.layout_in(launches));
  } else if (inner_) {
    const Epilogue& own = inner_->epilogue_;
    launch_main(inner_->product_, inner_->prepare_weights(launches), own.terms, own.bias,
                own.factors, own.table);
  } else {
    launch_main();
  }
  if (method.parts > 1)
    launch({main.build, "join_parts", 1, main.group}, vectors(), method.parts, reading(parts));
}

}  // namespace plait::gpu
