// Sequences of NNAPI calls, in any order and with any values. They keep only the promises that no
// library can check: a pointer is null or alive, and a buffer is as long as the call says.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "fuzz/nnapi_model.h"
#include "fuzz/targets.h"

namespace plait::fuzz {
namespace {

constexpr size_t kMemoryBytes = 4096;

// All that were made of one kind of object. They are freed at the end.
template <class Object, void (*release)(Object*)>
struct Made : std::vector<Object*> {
  Made() = default;
  Made(const Made&) = delete;
  Made& operator=(const Made&) = delete;
  ~Made() {
    for (Object* object : *this) release(object);
  }

  // Where a call puts the next one. It stays null if that fails.
  Object** next() { return &this->emplace_back(); }
};

class Client {
 public:
  explicit Client(std::string_view script) : script_(script) { start_model(); }

  void play() {
    constexpr int kMostSteps = 32;
    for (int count = 0; count < kMostSteps && !script_.is_over(); ++count) step();
    run_model();
  }

 private:
  void step() {
    switch (script_.below(8)) {
      case 1: return model().make_any_call(script_.pick(memories_));
      case 2: return run_model();
      case 3: return model().finish(), start_model();
      case 4: return call_on_compilation(script_.pick(compilations_));
      case 5: return call_on_execution(script_.pick(executions_));
      case 6: return call_on_memory(script_.pick(descriptions_));
      default: succeeds([&] { model().add_fitting_operation(models_); });
    }
  }

  ScriptedModel& model() { return *models_.back(); }
  void start_model() { models_.push_back(&owned_models_.emplace_back(script_)); }

  void* buffer(size_t bytes) { return buffers_.emplace_back(bytes, fill_).data(); }

  void start_execution(ANeuralNetworksCompilation* compilation) {
    constexpr uint64_t kLoopNanoseconds = 1'000'000;
    ANeuralNetworksExecution_create(compilation, executions_.next());
    ANeuralNetworksExecution_setLoopTimeout(executions_.back(), kLoopNanoseconds);
  }

  // The usual calls in the usual order. The script may take over before the last.
  void run_model() {
    model().finish();
    ANeuralNetworksCompilation_create(model().handle(), compilations_.next());
    ANeuralNetworksCompilation_finish(compilations_.back());
    start_execution(compilations_.back());
    ANeuralNetworksExecution* execution = executions_.back();
    fill_ = script_.byte();
    int32_t index = 0;
    for (OperandType& type : model().input_types()) {
      if (script_.rarely()) type.dimensions = script_.integers(script_.below(6), 5);
      std::ranges::replace(type.dimensions, 0U, 2U);
      const ANeuralNetworksOperandType view = type.view();
      ANeuralNetworksExecution_setInput(execution, index++, &view, buffer(type.bytes()),
                                        type.bytes());
    }
    for (index = 0; index < model().output_count(); ++index) {
      const size_t bytes = script_.rarely() ? script_.byte() : kMemoryBytes;
      ANeuralNetworksExecution_setOutput(execution, index, nullptr, buffer(bytes), bytes);
    }
    if (!script_.rarely()) ANeuralNetworksExecution_compute(execution);
  }

  void call_on_compilation(ANeuralNetworksCompilation* compilation) {
    const int32_t value = script_.integer(128);
    ANeuralNetworksModel* const handle = script_.pick(models_)->handle();
    ANeuralNetworksDevice* device = nullptr;
    ANeuralNetworks_getDevice(value, &device);
    std::array<bool, 64> supported{};
    switch (script_.below(9)) {
      case 0: ANeuralNetworksCompilation_create(handle, compilations_.next()); break;
      case 1:
        ANeuralNetworksCompilation_createForDevices(handle, &device, 1, compilations_.next());
        break;
      case 2:
        ANeuralNetworksModel_getSupportedOperationsForDevices(handle, &device, 1, supported.data());
        break;
      case 3: ANeuralNetworksCompilation_setPreference(compilation, value); break;
      case 4: ANeuralNetworksCompilation_setPriority(compilation, value); break;
      case 5: ANeuralNetworksCompilation_setTimeout(compilation, value); break;
      case 6: ANeuralNetworksCompilation_finish(compilation); break;
      case 7: ANeuralNetworksBurst_create(compilation, bursts_.next()); break;
      default: start_execution(compilation);
    }
  }

  void bind(ANeuralNetworksExecution* execution, int32_t index) {
    const OperandType any = OperandType::any(script_);
    const ANeuralNetworksOperandType view = any.view();
    const ANeuralNetworksOperandType* type = script_.rarely() ? &view : nullptr;
    const ANeuralNetworksMemory* memory = script_.pick(memories_);
    const int32_t offset = script_.integer(16);
    const size_t bytes = script_.byte();
    switch (script_.below(4)) {
      case 0:
        ANeuralNetworksExecution_setInput(execution, index, type, buffer(bytes), bytes);
        break;
      case 1:
        ANeuralNetworksExecution_setOutput(execution, index, type, buffer(bytes), bytes);
        break;
      case 2:
        ANeuralNetworksExecution_setInputFromMemory(execution, index, type, memory, offset, bytes);
        break;
      default:
        ANeuralNetworksExecution_setOutputFromMemory(execution, index, type, memory, offset, bytes);
    }
  }

  static void read_shape(ANeuralNetworksExecution* execution, int32_t index) {
    uint32_t rank = 0;
    ANeuralNetworksExecution_getOutputOperandRank(execution, index, &rank);
    std::vector<uint32_t> dimensions(rank);
    ANeuralNetworksExecution_getOutputOperandDimensions(execution, index, dimensions.data());
  }

  // Each event is waited for at once, so that an input always takes the same path.
  void call_on_execution(ANeuralNetworksExecution* execution) {
    const int32_t value = script_.integer(4);
    const ANeuralNetworksEvent* const earlier = script_.pick(events_);
    uint64_t duration = 0;
    switch (script_.below(9)) {
      case 0: return bind(execution, value);
      case 1: return read_shape(execution, value);
      case 2: ANeuralNetworksExecution_setMeasureTiming(execution, value != 0); break;
      case 3: ANeuralNetworksExecution_setTimeout(execution, value); break;
      case 4: ANeuralNetworksExecution_getDuration(execution, value, &duration); break;
      case 5: ANeuralNetworksExecution_compute(execution); break;
      case 6: ANeuralNetworksExecution_burstCompute(execution, script_.pick(bursts_)); break;
      case 7: ANeuralNetworksExecution_startCompute(execution, events_.next()); break;
      default:
        ANeuralNetworksExecution_startComputeWithDependencies(
            execution, &earlier, earlier != nullptr ? 1 : 0, value, events_.next());
    }
    if (!events_.empty()) ANeuralNetworksEvent_wait(events_.back());
  }

  void map_memory(int32_t offset) {
    const int file = memfd_create("memory", 0);
    insist(ftruncate(file, kMemoryBytes) == 0, "a file can be made in memory");
    const size_t bytes = script_.rarely() ? script_.integer(256) : kMemoryBytes;
    const int protection = (PROT_READ | PROT_WRITE) ^ script_.integer(4);
    ANeuralNetworksMemory_createFromFd(bytes, protection, file, offset, memories_.next());
    close(file);
  }

  void call_on_memory(ANeuralNetworksMemoryDesc* description) {
    const int32_t value = script_.integer(3);
    const ANeuralNetworksCompilation* compilation = script_.pick(compilations_);
    const ANeuralNetworksMemory* memory = script_.pick(memories_);
    const std::vector<uint32_t> lengths = script_.integers(script_.below(6), 5);
    switch (script_.below(7)) {
      case 0: return map_memory(value);
      case 1: ANeuralNetworksMemoryDesc_create(descriptions_.next()); break;
      case 2:
        ANeuralNetworksMemoryDesc_addInputRole(description, compilation, value, script_.real());
        break;
      case 3:
        ANeuralNetworksMemoryDesc_addOutputRole(description, compilation, value, script_.real());
        break;
      case 4:
        ANeuralNetworksMemoryDesc_setDimensions(description, lengths.size(), lengths.data());
        break;
      case 5:
        if (value != 1) ANeuralNetworksMemoryDesc_finish(description);
        ANeuralNetworksMemory_createFromDesc(description, memories_.next());
        break;
      default: ANeuralNetworksMemory_copy(memory, script_.pick(memories_));
    }
  }

  Script script_;
  uint8_t fill_ = 0;
  std::deque<std::vector<uint8_t>> buffers_;
  Made<ANeuralNetworksMemory, ANeuralNetworksMemory_free> memories_;
  std::deque<ScriptedModel> owned_models_;
  std::vector<ScriptedModel*> models_;
  Made<ANeuralNetworksCompilation, ANeuralNetworksCompilation_free> compilations_;
  Made<ANeuralNetworksMemoryDesc, ANeuralNetworksMemoryDesc_free> descriptions_;
  Made<ANeuralNetworksBurst, ANeuralNetworksBurst_free> bursts_;
  Made<ANeuralNetworksExecution, ANeuralNetworksExecution_free> executions_;
  Made<ANeuralNetworksEvent, ANeuralNetworksEvent_free> events_;
};

}  // namespace

void fuzz_nnapi(const SharedBytes& input) {
  setenv("NUM_THREADS", "1", 1);
  Client(input.text()).play();
}

}  // namespace plait::fuzz
