// An NNAPI model that a script builds. The calls' results are ignored: a client may do that too.
#pragma once

#include <deque>
#include <span>

#include "fuzz/script.h"
#include "plait/compat/NeuralNetworksEx.h"

namespace plait::fuzz {

struct OperandType {
  int32_t code = 0;
  std::vector<uint32_t> dimensions;
  float scale = 0;
  int32_t zero_point = 0;

  // Whether it is valid or not.
  static OperandType any(Script& script);

  ANeuralNetworksOperandType view() const;
  // Nothing for a large one, which the library must then refuse.
  size_t bytes() const;
};

class ScriptedModel {
 public:
  explicit ScriptedModel(Script& script);
  ScriptedModel(const ScriptedModel&) = delete;
  ScriptedModel& operator=(const ScriptedModel&) = delete;
  ~ScriptedModel() { ANeuralNetworksModel_free(handle_); }

  ANeuralNetworksModel* handle() const { return handle_; }
  std::vector<OperandType> input_types() const;
  size_t output_count() const { return outputs_.size(); }

  // Adds an operation with operands of the types that it takes. It may call one of `earlier`.
  void add_fitting_operation(const std::vector<ScriptedModel*>& earlier);
  // Any one call, with any arguments.
  void make_any_call(ANeuralNetworksMemory* memory);
  void finish();

 private:
  OperandType type_for(char letter, int32_t own);
  uint32_t add_operand(const OperandType& type);
  uint32_t add_input(const OperandType& type, const std::vector<ScriptedModel*>& earlier);
  void set_value(uint32_t index, const OperandType& type);
  void set_channel_scales(uint32_t index, uint32_t axis, uint32_t count);
  void add_operation(int32_t code, std::span<const uint32_t> inputs,
                     std::span<const uint32_t> outputs);

  Script& script_;
  ANeuralNetworksModel* handle_ = nullptr;
  uint32_t side_;  // the usual length of an axis, so that shapes often agree
  std::vector<OperandType> operands_;
  std::vector<uint32_t> inputs_;
  std::vector<uint32_t> outputs_;
  std::deque<std::vector<uint8_t>> values_;
};

}  // namespace plait::fuzz
