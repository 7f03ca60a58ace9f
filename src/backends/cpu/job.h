// One step to be compiled: an operation, what was fused after it, and the machine it is for.
#pragma once

#include "backends/backend.h"
#include "backends/cpu/drivers/split.h"
#include "backends/cpu/instruction_sets.h"
#include "backends/cpu/packing/weight_pool.h"
#include "backends/fusion.h"
#include "backends/step_table.h"
#include "graph/quantized.h"

namespace plait::cpu {

struct Job {
  const Graph& graph;
  const Group& group;
  const InstructionSet& set;
  const CompileContext& context;
  WeightPool& pool;
  bool may_use_winograd;
  Precision precision;
  const Kernels& kernels = *set.kernels;

  const Operation& operation() const { return graph.operations[group.main]; }
  Node node() const { return graph.node(operation()); }
  TensorId result() const { return graph.operations[group.last()].outputs[0]; }
  // If the operation is a Conv.
  ConvGeometry conv() const { return operation().as<Conv>()->geometry(node()); }
  bool is_quantized() const { return node().input().is_quantized(); }
  const TypedKernels& typed() const {
    if (node().input().dtype == DType::i16) return kernels.i16;
    return is_quantized() ? kernels.i8 : kernels.f32;
  }

  const ProductKernels& products(int64_t channels) const {
    return set.products(node().input().dtype, channels);
  }

  // The weights in the named form, which `fill` writes unless an earlier Plan has.
  std::shared_ptr<const SharedBytes> packed(const Tensor& weights, const std::string& form,
                                            size_t bytes,
                                            FunctionRef<void(std::byte*)> fill) const {
    return context.weights.get<SharedBytes>(
        weights.constant, form, [&] { return pool.add(bytes, fill); }, bytes);
  }

  // Those of the group's PReLU, padded by a vector.
  StepTable<float> slopes(int64_t channels) const {
    const Tensor& stored = graph.node(graph.operations[group.prelu.value()]).input(1);
    StepTable<float> table(channels + kAlignment / sizeof(float), context.memory);
    for (int64_t channel = 0; channel < channels; ++channel) {
      table[channel] =
          element_as<float>(stored.dtype, stored.constant.data(), channel % stored.elements());
    }
    return table;
  }

  // For the main operation alone, with its input's type after the kernel's name.
  StepInfo info(std::string_view kernel) const {
    return StepInfo::of(graph, group.main, format("{} {}", kernel, node().input().dtype));
  }

  // For `items` that together take about one cycle for each vector of `elements`.
  Split split(int64_t items, int64_t elements) const {
    return {items, elements / kernels.lanes, context.threads};
  }

  // So much for each thread that the split may use.
  void give_thread_scratch(StepInfo& step, const Split& tasks, size_t bytes) const {
    step.thread_scratch_bytes = round_up(bytes, kAlignment);
    step.scratch_threads = tasks.is_parallel() ? context.threads : 1;
  }
};

inline Limits limits_for(const Tensor& output, Activation activation = {}) {
  if (!output.is_quantized()) return {activation.min, activation.max, 0};
  const Rounding rounding = rounding_for(output, activation);
  return {rounding.low, rounding.high, rounding.zero_point};
}

// For the types that a Storage names.
inline Storage storage_of(DType dtype) {
  switch (dtype) {
    case DType::i8: return Storage::i8;
    case DType::u8: return Storage::u8;
    case DType::i16: return Storage::i16;
    case DType::i32: return Storage::i32;
    case DType::boolean: return Storage::boolean;
    case DType::f32: return Storage::f32;
    default: fail_for_type(dtype);
  }
}

inline bool has_vector_cast(DType from, DType to) {
  if (to != DType::f32) return from == DType::f32 && to == DType::i32;
  return is_8_bit(from) || from == DType::i16 || from == DType::i32 || from == DType::boolean;
}

// Transformers make their masks and positions in these. What lacks a vector kernel has a plain
// loop, so that no operation of another back end cuts an attention in two.
inline bool is_mask_type(DType dtype) {
  return dtype == DType::boolean || dtype == DType::i32 || dtype == DType::i64 ||
         dtype == DType::f32;
}

// A step whose whole state is what `run(frame, crew)` has captured.
template <class Run>
std::unique_ptr<Step> make_step(StepInfo&& info, Run run) {
  struct Closure final : HostStep {
    explicit Closure(Run&& captured) : body(std::move(captured)) {}
    void run(const Frame& frame, Crew& crew) const override { body(frame, crew); }
    Run body;
  };
  auto step = std::make_unique<Closure>(std::move(run));
  step->info = std::move(info);
  return step;
}

// Sets what the group's Add needs in any type.
inline void fuse_residual(const Job& job, int64_t channels, Epilogue& epilogue) {
  const Operation& add = job.graph.operations[job.group.add.value()];
  epilogue.residual_channels =
      job.group.pad ? job.graph.tensors[job.group.residual].shape.back() : channels;
  epilogue.sum_limits = limits_for(job.graph.node(add).output(), add.as<Binary>()->activation);
}

}  // namespace plait::cpu
