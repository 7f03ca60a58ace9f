// A finished model with the choices for running it. It compiles one Variant for each Form that its
// executions ask for, and keeps the most recent. Once finished, it is safe from any thread.
#pragma once

#include "base/recent.h"
#include "compat/nnapi/devices.h"
#include "compat/nnapi/variant.h"

namespace plait::nnapi {

class Compilation {
 public:
  // Without a selection, neurun's settings choose the back ends.
  explicit Compilation(std::shared_ptr<const Definition> definition,
                       std::optional<Selection> selection = std::nullopt);

  // Compiles now, unless the model has to wait for an execution.
  void finish();

  void require_unfinished() const;
  void require_finished() const;
  // `feature` is such as "a timeout".
  void require_one_device(const char* feature) const;

  size_t count(Side side) const { return edge(side).size(); }
  const Operand& operand(Side side, int64_t index) const;
  std::shared_ptr<Variant> variant_for(std::span<const Binding> inputs) const;

 private:
  enum class State : uint8_t { open, failed, finished };
  static constexpr size_t kMostVariants = 8;

  const std::vector<uint32_t>& edge(Side side) const {
    return side == Side::input ? definition_->inputs : definition_->outputs;
  }
  Form form_of(std::span<const Binding> inputs) const;
  std::shared_ptr<Variant> make_variant(const Form& form, const Model& model) const;

  std::shared_ptr<const Definition> definition_;
  std::optional<Selection> selection_;
  std::vector<size_t> option_inputs_;
  neurun::Settings settings_;
  State state_ = State::open;
  mutable std::mutex mutex_;
  mutable Recent<Form, std::shared_ptr<Variant>> variants_{kMostVariants};
};

}  // namespace plait::nnapi
