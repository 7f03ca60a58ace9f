#include "compat/nnapi/describer.h"

#include <algorithm>

#include "compat/nnapi/compilation.h"
#include "compat/nnapi/operand_type.h"
#include "compat/nnapi/status.h"

namespace plait::nnapi {

void Describer::add_role(const std::shared_ptr<const Compilation>& compilation, Side side,
                         uint32_t index, float frequency) {
  require_unfinished();
  compilation->require_finished();
  Operand type = compilation->operand(side, index);
  const Role role{compilation, side, index};
  require_data(std::ranges::count(description_.roles, role) == 0, "{} {} is a role already",
               name_of(side), index);
  require_data(frequency > 0 && frequency <= 1, "the frequency is {}; expected one in (0, 1]",
               frequency);
  if (description_.roles.empty()) {
    learn_dimensions(type, description_.type.dimensions);
  } else {
    learn_type(type, description_.type);
    require_data(type.channel_scales == description_.type.channel_scales,
                 "the roles differ in their scales for each channel");
  }
  description_.roles.push_back(role);
  description_.type = std::move(type);
}

void Describer::set_dimensions(std::span<const uint32_t> dimensions) {
  require_unfinished();
  learn_dimensions(description_.type, dimensions);
}

void Describer::finish() {
  require_unfinished();
  require_data(!description_.roles.empty(), "the description has no role");
  is_finished_ = true;
}

const Description& Describer::finished() const {
  require_state(is_finished_, "the description is not finished");
  return description_;
}

void Describer::require_unfinished() const {
  require_state(!is_finished_, "the description is finished");
}

}  // namespace plait::nnapi
