// The little that plait uses of CUDA's driver API, opened at run time. A call that fails throws an
// Error that names it and says what to do.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace plait::cuda {

using Status = int;
using Handle = void*;   // of a context, module, function, stream, event, graph or node
using Pointer = void*;  // into the one address space that the host and the GPUs share

enum class Attribute : int {
  multiprocessors = 16,
  is_integrated = 18,
  major = 75,
  minor = 76,
  most_shared_bytes = 97,  // for a block that asks for them
};
enum class FunctionAttribute : int { most_dynamic_shared_bytes = 8, shared_carveout = 9 };
enum class PointerAttribute : int { device_ordinal = 9 };

// CUDA_KERNEL_NODE_PARAMS_v1.
struct KernelCall {
  Handle function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void** arguments;
  void** extra;
};

// CUgraphEdgeData.
struct EdgeKind {
  uint8_t from_port = 0;
  uint8_t to_port = 0;
  uint8_t type = 0;
  std::array<uint8_t, 5> reserved{};
};

void* driver_symbol(const char* name);
// `subject` is what the call was for, if that is known.
void check(Status status, const char* call, const char* subject = nullptr);

template <class... Args>
class Call {
 public:
  explicit Call(const char* name)
      : name_(name), function_(reinterpret_cast<Status (*)(Args...)>(driver_symbol(name))) {}

  void operator()(Args... args) const { check(function_(args...), name_); }
  void about(const char* subject, Args... args) const { check(function_(args...), name_, subject); }
  Status attempt(Args... args) const { return function_(args...); }

 private:
  const char* name_;
  Status (*function_)(Args...);
};

struct Driver {
  Call<int*> version{"cuDriverGetVersion"};
  Call<unsigned> init{"cuInit"};
  Call<Status, const char**> error_name{"cuGetErrorName"};

  Call<int*> device_count{"cuDeviceGetCount"};
  Call<int*, int> device{"cuDeviceGet"};
  Call<char*, int, int> device_name{"cuDeviceGetName"};
  Call<int*, Attribute, int> device_attribute{"cuDeviceGetAttribute"};
  Call<Handle*, int> retain_context{"cuDevicePrimaryCtxRetain"};
  Call<Handle> push_context{"cuCtxPushCurrent_v2"};
  Call<Handle*> pop_context{"cuCtxPopCurrent_v2"};

  Call<Pointer*, size_t> allocate{"cuMemAlloc_v2"};
  Call<Pointer> free{"cuMemFree_v2"};
  Call<Pointer*, size_t, unsigned> allocate_on_host{"cuMemHostAlloc"};
  Call<Pointer> free_on_host{"cuMemFreeHost"};
  Call<size_t*, size_t*> memory_left{"cuMemGetInfo_v2"};
  Call<void*, PointerAttribute, Pointer> pointer_attribute{"cuPointerGetAttribute"};
  Call<Pointer, const void*, size_t, Handle> copy{"cuMemcpyAsync"};

  Call<Handle*, const void*> load_module{"cuModuleLoadData"};
  Call<Handle> unload_module{"cuModuleUnload"};
  Call<Handle*, Handle, const char*> function{"cuModuleGetFunction"};
  Call<Handle, FunctionAttribute, int> set_function_attribute{"cuFuncSetAttribute"};
  Call<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**,
       void**>
      launch{"cuLaunchKernel"};

  Call<Handle*, unsigned> create_stream{"cuStreamCreate"};
  Call<Handle> destroy_stream{"cuStreamDestroy_v2"};
  Call<Handle> finish_stream{"cuStreamSynchronize"};
  Call<Handle, Handle, unsigned> make_stream_wait{"cuStreamWaitEvent"};
  Call<Handle*, unsigned> create_event{"cuEventCreate"};
  Call<Handle> destroy_event{"cuEventDestroy_v2"};
  Call<Handle, Handle> record_event{"cuEventRecord"};
  Call<Handle> wait_for_event{"cuEventSynchronize"};

  Call<Handle*, unsigned> create_graph{"cuGraphCreate"};
  Call<Handle> destroy_graph{"cuGraphDestroy"};
  Call<Handle*, Handle, const Handle*, size_t, const KernelCall*> add_node{"cuGraphAddKernelNode"};
  Call<Handle*, Handle, unsigned long long> instantiate{"cuGraphInstantiateWithFlags"};
  Call<Handle> destroy_instance{"cuGraphExecDestroy"};
  Call<Handle, Handle, const KernelCall*> update_node{"cuGraphExecKernelNodeSetParams"};
  Call<Handle, Handle> replay{"cuGraphLaunch"};
};

// Throws if there is none.
const Driver& driver();

// Edges that have a kind came with this version of the driver's API.
inline constexpr int kVersionWithEdgeKinds = 12030;
void add_edge(Handle graph, Handle from, Handle to, EdgeKind kind);

}  // namespace plait::cuda
