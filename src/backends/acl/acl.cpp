// The back end: which operations it takes, and the step for each.

#include <arm_compute/core/Version.h>

#include "backends/acl/library_step.h"
#include "backends/acl/recipes.h"
#include "base/arithmetic.h"

namespace plait {
namespace acl {
namespace {

template <class Op>
Refusal refusal_of(const Op& op, const Node& node) {
  if constexpr (requires { refuse(op, node); }) return refuse(op, node);
  if constexpr (requires(Recipe & recipe) { write(op, recipe); })
    return unless_float32_or_int8(node);
  return kNoFunction;
}

// Such as "v24.11", out of "arm_compute_version=v24.11 Build options: ...".
std::string library_version() {
  const std::string text = arm::build_information();
  const size_t start = text.find('=') + 1;
  return text.substr(start, text.find(' ', start) - start);
}

class AclBackend final : public Backend {
 public:
  explicit AclBackend(const BackendOptions& options)
      : settings_{value_of(options, "acl-layout") == "nchw" ? Layout::nchw : Layout::nhwc,
                  value_of(options, "winograd") != "off"},
        info_(start_device()) {
    info_.quantized_leeway = 1;  // the library rounds in its own way
    info_.layout = settings_.layout;
    info_.device += format(", Compute Library {}, {}", library_version(),
                           info_.layout == Layout::nchw ? "NCHW" : "NHWC");
  }

  BackendInfo info() const override { return info_; }

  Refusal refusal(const Graph& graph, const Operation& operation) const override {
    return std::visit([&](const auto& op) { return refusal_of(op, graph.node(operation)); },
                      operation.attributes);
  }

  Refusal refusal_of_shapes(const Graph& graph, const Operation& operation) const override {
    try {
      recipe_for(graph, operation);
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
  }

  Steps compile(const Partition& partition, const CompileContext& context) const override {
    Steps steps;
    for (const OperationId id : partition.operations) {
      Recipe recipe = recipe_for(partition.graph, partition.graph.operations[id]);
      StepInfo operands = StepInfo::of(partition.graph, id, "");
      recipe.info.operations = std::move(operands.operations);
      recipe.info.inputs = std::move(operands.inputs);
      recipe.info.outputs = std::move(operands.outputs);
      steps.push_back(
          library_step(std::move(recipe.info), std::move(recipe.calls), context.threads));
    }
    return steps;
  }

  std::unique_ptr<Queue> open_queue() const override { return open_device_queue(settings_.layout); }

  // If every block of the arena has such a size, each starts on such an address.
  size_t stored_bytes(const Tensor& tensor) const override {
    return round_up(tensor.bytes(), device_alignment());
  }

 private:
  Recipe recipe_for(const Graph& graph, const Operation& operation) const {
    Recipe recipe(graph.node(operation), settings_);
    expect_supported(operation.as<Concat>() != nullptr || recipe.node.input().elements() > 0,
                     "the input is empty");
    const auto write_op = [&](const auto& op) {
      if constexpr (requires { write(op, recipe); }) return write(op, recipe);
      fail(ErrorCode::unsupported, "{}", kNoFunction);
    };
    const LibraryScope scope;
    translating_errors([&] { std::visit(write_op, operation.attributes); });
    return recipe;
  }

  Settings settings_;
  BackendInfo info_;
};

}  // namespace

Refusal unless_float32_or_int8(const Node& node) {
  const Tensor& x = node.input();
  if (x.dtype != DType::f32 && x.dtype != DType::i8) return format("has no {} function", x.dtype);
  if (!is_numeric(x, kFloat32 | kQuantized8)) return "needs int8 to have one scale";
  if (node.output().dtype == x.dtype) return std::nullopt;
  return format("has no function from {} to {}", x.dtype, node.output().dtype);
}

}  // namespace acl

std::shared_ptr<const Backend> open_plugin_backend(const PluginSettings& settings) {
  return std::make_shared<acl::AclBackend>(settings.options);
}

}  // namespace plait
