// A description of memory while a client builds it. A call that fails changes nothing.
#pragma once

#include "compat/nnapi/memory.h"
#include "plait/compat/NeuralNetworks.h"

namespace plait::nnapi {

class Describer {
 public:
  void add_role(const std::shared_ptr<const Compilation>& compilation, Side side, uint32_t index,
                float frequency);
  void set_dimensions(std::span<const uint32_t> dimensions);
  void finish();

  // Throws before `finish`.
  const Description& finished() const;

 private:
  void require_unfinished() const;

  // Until the first role says what the type is, it is only there to hold dimensions.
  Description description_{.type = {.code = ANEURALNETWORKS_TENSOR_QUANT8_ASYMM}};
  bool is_finished_ = false;
};

}  // namespace plait::nnapi
