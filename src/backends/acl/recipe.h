// How one operation is computed: a short list of calls to the library's functions.
//
// Each call is put to the function's own `validate` as it is added, so a Recipe that can be written
// can run. Whatever cannot throws `unsupported`.
#pragma once

#include "backends/acl/device.h"
#include "backends/acl/errors.h"
#include "backends/acl/view.h"
#include "backends/plugin.h"

namespace plait::acl {

struct Call {
  using Tensors = std::span<DeviceTensor* const>;

  std::vector<View> operands;  // the output is the last
  std::function<std::unique_ptr<arm::IFunction>(Tensors, Workspace&)> configure;
};

// The user's choices.
struct Settings {
  Layout layout;
  bool winograd;
};

class Recipe {
 public:
  Recipe(const Node& operands, const Settings& choices) : node(operands), settings(choices) {}

  // Operands as they are stored.
  View input(size_t i = 0) const;
  View output() const { return {node.output_id(), describe(node.output(), settings.layout)}; }
  // For a function that needs the elements in the graph's order: they are permuted if need be.
  View plain_input(size_t i = 0);
  void write_plain_output(FunctionRef<void(const View&)> write);
  // In the step's scratch, and in the graph's order.
  View temporary(const Tensor& tensor);

  // The Function takes the operands and then the arguments.
  template <class Function, size_t Count, class... Arguments>
  void call(std::string_view name, std::array<View, Count> operands,
            const Arguments&... arguments) {
    [&]<size_t... I>(std::index_sequence<I...>) {
      expect_valid(name, Function::validate(&operands[I].info..., arguments...));
      const auto configure = [=](Call::Tensors tensors, Workspace& workspace) {
        std::unique_ptr<Function> function = make_function<Function>(workspace);
        function->configure(tensors[I]..., arguments...);
        return function;
      };
      add(name, {{operands.begin(), operands.end()}, configure});
    }
    (std::make_index_sequence<Count>());
  }

  void add(std::string_view name, Call call);

  Node node;
  const Settings& settings;
  std::vector<Call> calls;
  // A recipe fills in what only it knows; the kernel's name and the scratch grow with the calls.
  StepInfo info;

 private:
  template <class Function>
  static std::unique_ptr<Function> make_function(Workspace& workspace) {
    if constexpr (std::is_constructible_v<Function, std::shared_ptr<arm::IMemoryManager>>) {
      return std::make_unique<Function>(workspace.enlist());
    } else {
      return std::make_unique<Function>();
    }
  }
};

}  // namespace plait::acl
