#include "compat/nnapi/compilation.h"

#include "compat/nnapi/operand_type.h"
#include "compat/nnapi/status.h"
#include "compat/nnapi/translate/translate.h"

namespace plait::nnapi {

Compilation::Compilation(std::shared_ptr<const Definition> definition,
                         std::optional<Selection> selection)
    : definition_(std::move(definition)), selection_(std::move(selection)) {}

void Compilation::finish() {
  require_unfinished();
  state_ = State::failed;
  settings_ = neurun::Settings::from_environment();
  if (selection_) selection_->impose_on(settings_);
  option_inputs_ = option_inputs(*definition_);
  if (const std::optional<Model> model = translate_ahead(*definition_)) {
    const Form declared(count(Side::input));
    variants_.get(declared, [&] { return make_variant(declared, *model); });
  }
  state_ = State::finished;
}

void Compilation::require_unfinished() const {
  require_state(state_ == State::open, "the compilation is finished");
}

void Compilation::require_finished() const {
  require_state(state_ == State::finished, "the compilation {}",
                state_ == State::open ? "is not finished" : "failed");
}

void Compilation::require_one_device(const char* feature) const {
  require_data(selection_ && selection_->size() == 1,
               "{} needs a compilation that was created for exactly one device", feature);
}

const Operand& Compilation::operand(Side side, int64_t index) const {
  return definition_->operands[edge(side)[checked_index(index, count(side), name_of(side))]];
}

std::shared_ptr<Variant> Compilation::variant_for(std::span<const Binding> inputs) const {
  const Form form = form_of(inputs);
  const std::lock_guard lock(mutex_);
  return variants_.get(form, [&] { return make_variant(form, translate_as(form, *definition_)); });
}

Form Compilation::form_of(std::span<const Binding> inputs) const {
  Form form(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Binding& input = inputs[i];
    if (input.is_omitted()) {
      form[i].is_omitted = true;
    } else if (std::ranges::count(option_inputs_, i) > 0) {
      form[i].option.emplace(reinterpret_cast<const char*>(input.bytes.data()), input.bytes.size());
      form[i].dimensions = input.type.dimensions;
    } else if (operand(Side::input, i).dimensions.empty()) {
      form[i].dimensions.resize(input.type.dimensions.size());  // one Variant serves every size
    }
  }
  return form;
}

std::shared_ptr<Variant> Compilation::make_variant(const Form& form, const Model& model) const {
  auto variant = std::make_shared<Variant>(form, model, settings_);
  if (selection_) selection_->require_enough_for(variant->program());
  return variant;
}

}  // namespace plait::nnapi
