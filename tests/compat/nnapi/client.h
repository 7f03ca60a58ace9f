// Just enough of a client to keep the tests short. Every call in here is expected to succeed.
#pragma once

#include <NeuralNetworksEx.h>
#include <gtest/gtest.h>

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#define EXPECT_CODE(code, call) EXPECT_EQ(call, ANEURALNETWORKS_##code)
#define EXPECT_OK(call) EXPECT_CODE(NO_ERROR, call)

namespace nnapi_test {

using Floats = std::vector<float>;
using Integers = std::vector<int32_t>;
using Indices = std::vector<uint32_t>;
using Dimensions = std::vector<uint32_t>;

template <class T, void (*free)(T*)>
class Handle {
 public:
  Handle() = default;
  Handle(Handle&& other) noexcept : pointer_(std::exchange(other.pointer_, nullptr)) {}
  ~Handle() { free(pointer_); }

  operator T*() const { return pointer_; }
  T** place() { return &pointer_; }

 private:
  T* pointer_ = nullptr;
};

using Burst = Handle<ANeuralNetworksBurst, ANeuralNetworksBurst_free>;
using Compilation = Handle<ANeuralNetworksCompilation, ANeuralNetworksCompilation_free>;
using Description = Handle<ANeuralNetworksMemoryDesc, ANeuralNetworksMemoryDesc_free>;
using Event = Handle<ANeuralNetworksEvent, ANeuralNetworksEvent_free>;
using Memory = Handle<ANeuralNetworksMemory, ANeuralNetworksMemory_free>;

// It points into `dimensions`.
inline ANeuralNetworksOperandType type_of(int32_t code, const Dimensions& dimensions = {},
                                          float scale = 0, int32_t zero_point = 0) {
  return {code, static_cast<uint32_t>(dimensions.size()), dimensions.data(), scale, zero_point};
}

class Model : public Handle<ANeuralNetworksModel, ANeuralNetworksModel_free> {
 public:
  Model() { EXPECT_OK(ANeuralNetworksModel_create(place())); }

  uint32_t operand(int32_t code, const Dimensions& dimensions = {}, float scale = 0);
  uint32_t floats(const Dimensions& dimensions) {
    return operand(ANEURALNETWORKS_TENSOR_FLOAT32, dimensions);
  }
  uint32_t integers(const Dimensions& dimensions) {
    return operand(ANEURALNETWORKS_TENSOR_INT32, dimensions);
  }
  uint32_t flag() { return operand(ANEURALNETWORKS_TENSOR_BOOL8, {1}); }

  // The values must be few enough to be copied.
  uint32_t floats(const Dimensions& dimensions, const Floats& values);
  uint32_t integers(const Dimensions& dimensions, const Integers& values);
  uint32_t scalar(int32_t value);
  uint32_t reference(const Model& model);

  // These three return the code.
  int try_add(int32_t code, const Indices& inputs, const Indices& outputs);
  int try_add_ex(int32_t code, const Indices& inputs, const Indices& outputs);
  int try_identify(const Indices& inputs, const Indices& outputs);

  // Returns `output`.
  uint32_t add(int32_t code, const Indices& inputs, uint32_t output);
  uint32_t sum(uint32_t a, uint32_t b, uint32_t output) {
    return add(ANEURALNETWORKS_ADD, {a, b, scalar(ANEURALNETWORKS_FUSED_NONE)}, output);
  }
  void finish(const Indices& inputs, const Indices& outputs);

 private:
  uint32_t count_ = 0;
};

// y = x + x, with both declared like this.
Model doubler(const Dimensions& dimensions = {2});

// A device by its name, such as "plait-cpu". Null if there is none.
ANeuralNetworksDevice* device_named(std::string_view name);

// Finished. For the default devices, or for one.
Compilation compile(const Model& model, const char* device = nullptr);

class Execution : public Handle<ANeuralNetworksExecution, ANeuralNetworksExecution_free> {
 public:
  explicit Execution(const Compilation& compilation) {
    EXPECT_OK(ANeuralNetworksExecution_create(compilation, place()));
  }

  // Keeps a copy of the values. Dimensions are for floats whose own were left unknown.
  template <class T>
  void input(int32_t index, const std::vector<T>& values, const Dimensions& dimensions = {}) {
    const auto kept = std::make_shared<std::vector<T>>(values);
    kept_.push_back(kept);
    const ANeuralNetworksOperandType type = type_of(ANEURALNETWORKS_TENSOR_FLOAT32, dimensions);
    EXPECT_OK(ANeuralNetworksExecution_setInput(*this, index, dimensions.empty() ? nullptr : &type,
                                                kept->data(), values.size() * sizeof(T)));
  }

  // Returns the buffer, filled with -1.
  template <class T = float>
  const std::vector<T>& output(int32_t index, size_t count) {
    const auto kept = std::make_shared<std::vector<T>>(count, -1);
    kept_.push_back(kept);
    EXPECT_OK(
        ANeuralNetworksExecution_setOutput(*this, index, nullptr, kept->data(), count * sizeof(T)));
    return *kept;
  }

  int compute() { return ANeuralNetworksExecution_compute(*this); }
  Dimensions shape(int32_t index, int expected_code = ANEURALNETWORKS_NO_ERROR);

 private:
  std::vector<std::shared_ptr<void>> kept_;
};

// One execution with float inputs, and one float output of `count` elements.
Floats run(const Compilation& compilation, const std::vector<Floats>& inputs, size_t count);

}  // namespace nnapi_test
