#include "handles.h"

using namespace plait::nnapi;

namespace {

using Outcome = std::shared_future<ResultCode>;

Execution& execution_of(const ANeuralNetworksExecution* handle) {
  return *non_null(handle, "execution").body;
}

std::span<std::byte> bytes_of(const void* buffer, size_t length) {
  return array_of(static_cast<std::byte*>(const_cast<void*>(buffer)), length, "buffer");
}

// Takes its arguments by value, so that an event does not hold on to them once it has its result.
// NOLINTBEGIN(performance-unnecessary-value-param)
ResultCode compute_after(const char* function, std::shared_ptr<Execution> execution,
                         std::vector<Outcome> dependencies, uint64_t timeout) {
  // NOLINTEND(performance-unnecessary-value-param)
  const auto wait = [&] {
    for (size_t i = 0; i < dependencies.size(); ++i) {
      require(dependencies[i].get() == ANEURALNETWORKS_NO_ERROR, ANEURALNETWORKS_OP_FAILED,
              "dependency {} failed", i);
    }
  };
  return guarded(function, [&] { execution->compute(wait, timeout); });
}

Outcome launch(const char* function, const ANeuralNetworksExecution* handle,
               std::vector<Outcome> dependencies = {}, uint64_t timeout = 0) {
  execution_of(handle).start();
  try {
    return std::async(std::launch::async, compute_after, function, handle->body,
                      std::move(dependencies), timeout);
  } catch (...) {
    handle->body->abandon();
    throw;
  }
}

// Calls `answer(shape)` even if the output did not fit.
template <class Answer>
int ask_shape(const char* function, ANeuralNetworksExecution* execution, int32_t index,
              uint32_t* place, const Answer& answer) {
  bool is_too_short = false;
  const ResultCode code = guarded(function, [&] {
    non_null(place, "the place for the result");
    const Binding& output = execution_of(execution).output(index);
    answer(output.shape);
    is_too_short = output.is_too_short;
  });
  return is_too_short ? ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE : code;
}

[[noreturn]] void refuse_fences() {
  throw Failure(ANEURALNETWORKS_BAD_DATA, "sync fences exist only on Android");
}

}  // namespace

int ANeuralNetworksExecution_create(ANeuralNetworksCompilation* compilation,
                                    ANeuralNetworksExecution** execution) {
  return create(__func__, execution, [&] {
    return std::make_shared<Execution>(non_null(compilation, "compilation").body);
  });
}

int ANeuralNetworksExecution_setInput(ANeuralNetworksExecution* execution, int32_t index,
                                      const ANeuralNetworksOperandType* type, const void* buffer,
                                      size_t length) {
  return guarded(__func__, [&] {
    execution_of(execution).set(Side::input, index, type, bytes_of(buffer, length));
  });
}

int ANeuralNetworksExecution_setOutput(ANeuralNetworksExecution* execution, int32_t index,
                                       const ANeuralNetworksOperandType* type, void* buffer,
                                       size_t length) {
  return guarded(__func__, [&] {
    execution_of(execution).set(Side::output, index, type, bytes_of(buffer, length));
  });
}

int ANeuralNetworksExecution_setInputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                const ANeuralNetworksOperandType* type,
                                                const ANeuralNetworksMemory* memory, size_t offset,
                                                size_t length) {
  return guarded(__func__, [&] {
    execution_of(execution).set(Side::input, index, type, non_null(memory, "memory").body, offset,
                                length);
  });
}

int ANeuralNetworksExecution_setOutputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                 const ANeuralNetworksOperandType* type,
                                                 const ANeuralNetworksMemory* memory, size_t offset,
                                                 size_t length) {
  return guarded(__func__, [&] {
    execution_of(execution).set(Side::output, index, type, non_null(memory, "memory").body, offset,
                                length);
  });
}

int ANeuralNetworksExecution_setMeasureTiming(ANeuralNetworksExecution* execution, bool measure) {
  return guarded(__func__, [&] { execution_of(execution).measure_timing(measure); });
}

int ANeuralNetworksExecution_setTimeout(ANeuralNetworksExecution* execution, uint64_t duration) {
  return guarded(__func__, [&] { execution_of(execution).set_timeout(duration); });
}

int ANeuralNetworksExecution_setLoopTimeout(ANeuralNetworksExecution* execution,
                                            uint64_t duration) {
  return guarded(__func__, [&] { execution_of(execution).set_loop_timeout(duration); });
}

uint64_t ANeuralNetworks_getDefaultLoopTimeout() { return kDefaultLoopNanoseconds; }

uint64_t ANeuralNetworks_getMaximumLoopTimeout() { return kMostLoopNanoseconds; }

int ANeuralNetworksExecution_compute(ANeuralNetworksExecution* execution) {
  return guarded(__func__, [&] {
    execution_of(execution).start();
    execution->body->compute();
  });
}

int ANeuralNetworksExecution_burstCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksBurst* burst) {
  return guarded(__func__, [&] {
    require_data(
        &execution_of(execution).compilation() == non_null(burst, "burst").compilation.get(),
        "the execution and the burst are of different compilations");
    const std::unique_lock turn(burst->in_use, std::try_to_lock);
    require_state(turn.owns_lock(), "the burst is serving another execution");
    execution->body->start();
    execution->body->compute();
  });
}

int ANeuralNetworksExecution_startCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksEvent** event) {
  const char* function = __func__;
  return create(function, event, [&] { return launch(function, execution); });
}

int ANeuralNetworksExecution_startComputeWithDependencies(
    ANeuralNetworksExecution* execution, const ANeuralNetworksEvent* const* dependencies,
    uint32_t count, uint64_t duration, ANeuralNetworksEvent** event) {
  const char* function = __func__;
  return create(function, event, [&] {
    std::vector<Outcome> awaited;
    for (const ANeuralNetworksEvent* each : array_of(dependencies, count, "dependencies")) {
      awaited.push_back(non_null(each, "a dependency").result);
    }
    execution_of(execution).require_known_output_shapes();
    if (duration > 0) execution->body->compilation().require_one_device("a timeout");
    return launch(function, execution, std::move(awaited), duration);
  });
}

int ANeuralNetworksExecution_getOutputOperandRank(ANeuralNetworksExecution* execution,
                                                  int32_t index, uint32_t* rank) {
  return ask_shape(__func__, execution, index, rank,
                   [&](const plait::Shape& shape) { *rank = shape.size(); });
}

int ANeuralNetworksExecution_getOutputOperandDimensions(ANeuralNetworksExecution* execution,
                                                        int32_t index, uint32_t* dimensions) {
  return ask_shape(__func__, execution, index, dimensions, [&](const plait::Shape& shape) {
    require_data(!shape.empty(), "output {} is a scalar", index);
    std::ranges::copy(shape, dimensions);
  });
}

int ANeuralNetworksExecution_getDuration(const ANeuralNetworksExecution* execution, int32_t code,
                                         uint64_t* duration) {
  return guarded(__func__, [&] {
    non_null(duration, "duration") = UINT64_MAX;
    *duration = execution_of(execution).duration(code);
  });
}

void ANeuralNetworksExecution_free(ANeuralNetworksExecution* execution) { delete execution; }

int ANeuralNetworksEvent_wait(ANeuralNetworksEvent* event) {
  ResultCode result = ANEURALNETWORKS_NO_ERROR;
  const ResultCode code =
      guarded(__func__, [&] { result = Outcome(non_null(event, "event").result).get(); });
  return code != ANEURALNETWORKS_NO_ERROR ? code : result;
}

int ANeuralNetworksEvent_createFromSyncFenceFd(int /*fd*/, ANeuralNetworksEvent** event) {
  return create(__func__, event, []() -> Outcome { refuse_fences(); });
}

int ANeuralNetworksEvent_getSyncFenceFd(const ANeuralNetworksEvent* event, int* fd) {
  return guarded(__func__, [&] {
    non_null(fd, "syncFenceFd") = -1;
    non_null(event, "event");
    refuse_fences();
  });
}

void ANeuralNetworksEvent_free(ANeuralNetworksEvent* event) {
  if (event != nullptr) ANeuralNetworksEvent_wait(event);
  delete event;
}
