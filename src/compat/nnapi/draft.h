// A model while a client builds it. A call that fails changes nothing.
#pragma once

#include <span>

#include "compat/nnapi/translate/definition.h"
#include "plait/compat/NeuralNetworks.h"

namespace plait::nnapi {

class Draft {
 public:
  void add_operand(const ANeuralNetworksOperandType& type);
  void set_channel_scales(int32_t index, const ANeuralNetworksSymmPerChannelQuantParams& params);
  void set_value(int32_t index, SharedBytes value);
  void set_model(int32_t index, std::shared_ptr<const Definition> model);
  void omit(int32_t index);
  void add_call(Call call);
  void identify(std::span<const uint32_t> inputs, std::span<const uint32_t> outputs);
  void finish();

  void require_unfinished() const;
  // Throws before `finish`.
  const std::shared_ptr<const Definition>& finished() const;

 private:
  Operand& operand(int64_t index);
  Operand& operand_to_set(int32_t index);

  Definition definition_;
  std::shared_ptr<const Definition> finished_;
};

}  // namespace plait::nnapi
