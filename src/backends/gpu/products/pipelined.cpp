#include "backends/gpu/products/pipelined.h"

#include "backends/gpu/products/epilogue.h"
#include "backends/gpu/products/pipelines.h"
#include "backends/gpu/products/weights.h"

namespace plait::gpu {
namespace {

DType factor_type(const Job& job) {
  return job.quantized() ? DType::i8 : storage_for(job.precision);
}

// With as many more input channels as make whole chunks.
Problem padded_problem(const Job& job, ConvGeometry conv) {
  const DType dtype = factor_type(job);
  conv.input_channels = round_up<int64_t>(conv.input_channels, kVectorBytes / size_of(dtype));
  const bool is_plain = dtype == DType::f32 && job.precision == Precision::float32;
  return {.conv = conv,
          .dtype = dtype,
          .family = is_plain ? Family::pipelined : Family::pipelined_on_matrix_units};
}

// A language model's 16-bit weights stay as they are, and so serve its single tokens too.
DType weight_type(const Job& job, const ConvGeometry& conv, const Problem& problem) {
  const DType stored = job.node().input(1).dtype;
  const bool stays = problem.family == Family::pipelined && is_16_bit_float(stored) &&
                     is_stored_in_rows(conv) && conv.input_channels % 8 == 0;
  return stays ? stored : problem.dtype;
}

int64_t input_pixels(const ConvGeometry& conv) {
  return conv.batch * conv.height.input * conv.width.input;
}

// Where the input has another type than the kernel reads, or pixels that are not whole chunks, a
// launch before it makes a copy in the scratch.
class InputCopy {
 public:
  InputCopy(const Job& job, const ConvGeometry& conv, const Problem& problem)
      : terms_{narrow(conv.input_channels), narrow(problem.conv.input_channels),
               job.node().input().zero_point()},
        blocks_(input_pixels(conv) * terms_.padded / 4),
        bytes_(blocks_ * block_bytes(problem.dtype)),
        overflow_(job.overflow("its input", problem.dtype)),
        kernel_(job.kernel({.file = "packing.cl",
                            .quantized = job.quantized(),
                            .definitions = type_definition("X_TYPE", job.node().input().dtype) +
                                           type_definition("Y_TYPE", problem.dtype)},
                           "lengthen_pixels")) {}

  size_t scratch_bytes() const { return bytes_ + kVectorBytes; }

  Region make(const Input& x, LaunchList& launches) const {
    const Region copy = launches.scratch(0, bytes_);
    launches.add(kernel_, blocks_, narrow(blocks_), terms_, x, writing(copy), overflow_);
    return copy;
  }

 private:
  Lengthening terms_;
  int64_t blocks_;
  size_t bytes_;
  Failure overflow_;
  Kernel kernel_;
};

class PipelinedLayer {
 public:
  PipelinedLayer(const Job& job, const ConvGeometry& conv)
      : problem_(padded_problem(job, conv)),
        product_(problem_.product(job.node().input().zero_point())),
        weight_type_(weight_type(job, conv, problem_)),
        weights_(weight_rows(job, conv, weight_type_, product_.depth)),
        epilogue_(epilogue_of(job, conv.output_channels)),
        x_(job.input()),
        multiply_adds_(conv.multiply_adds()) {
    if (job.node().input().dtype != problem_.dtype || product_.depth != conv.input_channels)
      copy_.emplace(job, conv, problem_);
  }

  const Problem& problem() const { return problem_; }

  AligningKernel kernel(const Job& job, const Method& method) const {
    const Tensor& weights = job.node().input(1);
    const int weight_zero = weights.zero_point() - (weights.dtype == DType::u8 ? 128 : 0);
    const int group = method.pipeline.value().group();
    const Variant variant{
        .file = "pipelined.cl",
        .quantized = job.quantized(),
        .team = group,
        .shares = "functions.cl epilogue.cl windows.cl fragments.cl",
        .definitions = format(
            "{} -DREGISTERS={} -DPARTS={} -DMATRIX_UNITS={:d} -DPOINTWISE={:d} "
            "-DWEIGHT_ZERO={}{}{}{}",
            method.pipeline.value().definitions(), registers_for(method.pipeline.value(), problem_),
            method.parts, problem_.family != Family::pipelined, problem_.conv.is_pointwise(),
            job.quantized() ? weight_zero : 0, type_definition("X_TYPE", problem_.dtype),
            type_definition("WEIGHT_TYPE", weight_type_), epilogue_.definitions()),
        .group = group,
        .shapes =
            method.specialized ? filter_definition(product_) + epilogue_.terms_definition() : ""};
    return {job, variant, "pipelined", {true, product_.outputs % 4 == 0}};
  }

  std::unique_ptr<Step> step(const Job& job, const Method& method) const {
    StepInfo info = job.info(format("{} tiles of {}", units(), method.name()));
    info.multiply_adds = multiply_adds_;
    info.scratch_bytes = copy_ ? copy_->scratch_bytes() : 0;
    return make_step(std::move(info),
                     [layer = *this, method, kernels = kernel(job, method)](LaunchList& launches) {
                       layer.list_launches(method, kernels, launches);
                     });
  }

 private:
  std::string units() const {
    if (problem_.family == Family::pipelined) return "pipelined";
    return problem_.dtype == DType::f32 ? "tf32" : to_string(problem_.dtype);
  }

  void list_launches(const Method& method, const AligningKernel& kernels,
                     LaunchList& launches) const {
    const Region x = copy_ ? copy_->make(x_, launches) : launches.region_of(x_);
    Kernel kernel = kernels({x.start.offset % kVectorBytes == 0, epilogue_.is_aligned(launches)});
    kernel.pool_bytes = method.pipeline.value().pool_bytes(pipelined_rounds(method, problem_));
    epilogue_.launch(launches, kernel, pipelined_tiles(method, problem_) * method.parts, product_,
                     reading(x), weights_);
  }

  Problem problem_;
  Product product_;
  DType weight_type_;
  Input weights_;
  Epilogue epilogue_;
  Input x_;
  int64_t multiply_adds_;
  std::optional<InputCopy> copy_;
};

}  // namespace

bool suits_pipeline(const Job& job, const ConvGeometry& conv) {
  const Node node = job.node();
  const std::vector<int32_t>& zeros = node.input(1).quantization.zero_points;
  const bool has_one_zero = std::ranges::adjacent_find(zeros, std::not_equal_to()) == zeros.end();
  const int64_t depth = padded_problem(job, conv).conv.input_channels;
  const int64_t longest = std::max(input_pixels(conv), conv.taps() * conv.output_channels) * depth;
  return job.capabilities.has_warps && conv.groups == 1 && !conv.is_depthwise() &&
         has_constant_weights_and_bias(node) && (has_one_zero || !job.quantized()) &&
         node.input().elements() > 0 && longest <= kMaxElements;
}

std::unique_ptr<Step> pipelined_product(const Job& job, const ConvGeometry& conv) {
  const PipelinedLayer layer(job, conv);
  const auto ask_for = [&](const Method& method) {
    layer.kernel(job, method);
    return true;
  };
  const auto time = [&](const Method& method) {
    return job.compile_queue.time(steps_of(layer.step(job, method)), job.graph);
  };
  return layer.step(job, job.choices.choose(layer.problem(), ask_for, time));
}

}  // namespace plait::gpu
