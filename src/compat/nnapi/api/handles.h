// What the opaque handles hold. Each object keeps alive what it was made from, so a client may free
// them in any order.
#pragma once

#include <future>

#include "compat/nnapi/describer.h"
#include "compat/nnapi/draft.h"
#include "compat/nnapi/execution.h"
#include "compat/nnapi/status.h"

struct ANeuralNetworksModel {
  plait::nnapi::Draft draft;
};

struct ANeuralNetworksMemory {
  std::shared_ptr<plait::nnapi::Memory> body;
};

struct ANeuralNetworksMemoryDesc {
  plait::nnapi::Describer describer;
};

struct ANeuralNetworksCompilation {
  std::shared_ptr<plait::nnapi::Compilation> body;
};

struct ANeuralNetworksExecution {
  std::shared_ptr<plait::nnapi::Execution> body;
};

// Every execution reuses a warm Session, so a burst has only its rules to keep.
struct ANeuralNetworksBurst {
  std::shared_ptr<const plait::nnapi::Compilation> compilation;
  std::mutex in_use;
};

struct ANeuralNetworksEvent {
  std::shared_future<ResultCode> result;
};

namespace plait::nnapi {

// Sets `*handle` to what `make()` returns, or to null if that fails.
template <class Handle, class Make>
ResultCode create(const char* function, Handle** handle, const Make& make) {
  return guarded(function, [&] {
    non_null(handle, "the place for the result") = nullptr;
    *handle = new Handle{make()};
  });
}

// An empty array may be null.
template <class T>
std::span<T> array_of(T* items, size_t count, const char* name) {
  return {count > 0 ? &non_null(items, name) : items, count};
}

inline Selection selection_of(const ANeuralNetworksDevice* const* devices, uint32_t count) {
  return Selection({&non_null(devices, "devices"), count});
}

}  // namespace plait::nnapi
