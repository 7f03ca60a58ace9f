// The simulated libcuda.so.1. One lock covers every call.

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "simulation.h"
#include "threads.h"

namespace {

enum Status : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kNotFound = 500,
  kLaunchFailed = 719,
  kNotSupported = 801,
};

struct Function {
  const simulated::Entry* entry;
  unsigned most_pool_bytes = 48 << 10;
};

struct Module {
  int file;
  void* library;
  std::map<std::string, Function> functions;
};

struct KernelCall {
  Function* function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned pool_bytes;
  void** arguments;
  void** extra;
};

// With a copy of the arguments.
struct Launch {
  const simulated::Entry* entry = nullptr;
  simulated::Grid grid{};
  std::vector<std::vector<char>> arguments;
};

struct Node {
  Launch launch;
  std::set<const Node*> before;
};

struct Graph {
  std::deque<Node> nodes;
};

struct Instance {
  std::vector<const Node*> order;
  std::map<const Node*, Launch> launches;
};

struct Stream {
  std::deque<std::function<void()>> work;
  uint64_t done = 0;

  uint64_t given() const { return done + work.size(); }
  void run_until(uint64_t count) {
    for (; done < count; ++done) {
      const std::function<void()> next = std::move(work.front());
      work.pop_front();
      next();
    }
  }
};

struct Event {
  Stream* stream = nullptr;
  uint64_t count = 0;
};

struct Driver {
  std::mutex mutex;
  plait::test::Simulation card;
  std::map<const char*, size_t> allocations;
  std::deque<Stream> streams = std::deque<Stream>(1);  // the default one first
  Status failure = kSuccess;
};

Driver& state = *new Driver;
plait::test::Simulation& card = state.card;
thread_local int contexts = 0;

Status in_context(const std::function<Status()>& call) {
  const std::lock_guard lock(state.mutex);
  return contexts > 0 ? call() : kInvalidContext;
}

Status act(const std::function<void()>& call) {
  return in_context([&] { return call(), kSuccess; });
}

Stream& stream_of(Stream* handle) {
  return reinterpret_cast<uintptr_t>(handle) <= 2 ? state.streams.front() : *handle;
}

Status wait_for(Stream& stream, uint64_t count) {
  stream.run_until(count);
  return std::exchange(state.failure, kSuccess);
}

void finish_all() {
  for (Stream& stream : state.streams) stream.run_until(stream.given());
}

// 0 for the host's own memory.
size_t bytes_left_at(const void* pointer) {
  const auto* address = static_cast<const char*>(pointer);
  auto found = state.allocations.upper_bound(address);
  if (found-- == state.allocations.begin()) return 0;
  return std::max(found->first + found->second, address) - address;
}

Status allocate(void** pointer, size_t bytes, size_t limit) {
  constexpr size_t kAlignment = 256;
  if (bytes > limit) return kOutOfMemory;
  if (bytes == 0 || posix_memalign(pointer, kAlignment, bytes) != 0) return kInvalidValue;
  state.allocations[static_cast<char*>(std::memset(*pointer, 0xff, bytes))] = bytes;
  return kSuccess;
}

Status release(void* pointer) {
  finish_all();
  if (state.allocations.erase(static_cast<char*>(pointer)) == 0) return kInvalidValue;
  std::free(pointer);
  return kSuccess;
}

Status take_call(const KernelCall& call, Launch& launch) {
  if (call.pool_bytes > call.function->most_pool_bytes || call.grid[0] == 0) return kInvalidValue;
  launch = {call.function->entry,
            {call.grid[0], call.block[0], call.pool_bytes, card.architecture >= 90}};
  for (unsigned i = 0; i < launch.entry->argument_count; ++i) {
    const auto* bytes = static_cast<const char*>(call.arguments[i]);
    launch.arguments.emplace_back(bytes, bytes + launch.entry->argument_bytes[i]);
  }
  return kSuccess;
}

void enqueue(Launch launch, Stream& stream) {
  stream.work.emplace_back([launch = std::move(launch)]() mutable {
    std::vector<void*> arguments;
    arguments.reserve(launch.arguments.size());
    for (std::vector<char>& argument : launch.arguments) arguments.push_back(argument.data());
    if (card.fails_launches || !run_launch(*launch.entry, launch.grid, arguments.data()))
      state.failure = kLaunchFailed;
  });
}

// The latest of those that are ready goes first.
std::vector<const Node*> awkward_order(const Graph& graph) {
  std::vector<const Node*> order;
  std::set<const Node*> done;
  while (order.size() < graph.nodes.size()) {
    std::vector<const Node*> ready;
    for (const Node& node : graph.nodes) {
      if (!done.contains(&node) && std::ranges::includes(done, node.before)) ready.push_back(&node);
    }
    card.widest_fork = std::max(card.widest_fork, ready.size());
    done.insert(order.emplace_back(ready.back()));
  }
  return order;
}

int most_pool_bytes() {
  return (card.architecture >= 90 ? 227 : card.architecture >= 80 ? 163 : 64) << 10;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

plait::test::Simulation* plait_simulation() { return &card; }

// ---- The card ----

Status cuInit(unsigned /*flags*/) { return kSuccess; }
Status cuDriverGetVersion(int* version) { return *version = card.driver_version, kSuccess; }
Status cuDeviceGetCount(int* count) { return *count = 1, kSuccess; }
Status cuDeviceGet(int* device, int ordinal) { return *device = ordinal, kSuccess; }
Status cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  return *context = &state, kSuccess;
}
Status cuCtxPushCurrent_v2(void* /*context*/) { return ++contexts, kSuccess; }
Status cuCtxPopCurrent_v2(void** /*context*/) { return --contexts, kSuccess; }

Status cuGetErrorName(Status status, const char** name) {
  *name = status == kOutOfMemory    ? "CUDA_ERROR_OUT_OF_MEMORY"
          : status == kLaunchFailed ? "CUDA_ERROR_LAUNCH_FAILED"
                                    : nullptr;
  return kSuccess;
}

// Programs are kept under the name, so it changes with all that goes into them.
Status cuDeviceGetName(char* name, int size, int /*device*/) {
  std::snprintf(name, size, "Simulated card %d, build %s", card.architecture, PLAIT_SIMULATOR_ID);
  return kSuccess;
}

Status cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  const std::map<int, int> values{{16, card.multiprocessors},
                                  {18, card.is_integrated ? 1 : 0},
                                  {75, card.architecture / 10},
                                  {76, card.architecture % 10},
                                  {97, most_pool_bytes()}};
  return *value = values.at(attribute), kSuccess;
}

// ---- Memory ----

Status cuMemAlloc_v2(void** pointer, size_t bytes) {
  return in_context([&] { return allocate(pointer, bytes, card.memory_bytes); });
}
Status cuMemHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return in_context([&] { return allocate(pointer, bytes, SIZE_MAX); });
}
Status cuMemFree_v2(void* pointer) {
  return in_context([&] { return release(pointer); });
}
Status cuMemFreeHost(void* pointer) { return cuMemFree_v2(pointer); }
Status cuMemGetInfo_v2(size_t* left, size_t* all) {
  return act([&] { *left = *all = card.memory_bytes; });
}

Status cuPointerGetAttribute(int* ordinal, int /*attribute*/, void* pointer) {
  return in_context(
      [&] { return bytes_left_at(pointer) > 0 ? *ordinal = 0, kSuccess : kInvalidValue; });
}

// The host's own memory is read at once, and written before the call returns.
Status cuMemcpyAsync(void* to, const void* from, size_t bytes, Stream* handle) {
  return in_context([&] {
    const size_t room = bytes_left_at(to);
    const size_t source = bytes_left_at(from);
    if ((room > 0 && room < bytes) || (source > 0 && source < bytes)) return kInvalidValue;
    const auto* first = static_cast<const char*>(from);
    Stream& stream = stream_of(handle);
    ++card.copies;
    stream.work.emplace_back([=, early = std::vector(first, first + (source > 0 ? 0 : bytes))] {
      std::memcpy(to, source > 0 ? from : early.data(), bytes);
    });
    return room > 0 ? kSuccess : wait_for(stream, stream.given());
  });
}

// ---- Programs, each of which is its size and then a shared library ----

Status cuModuleLoadData(Module** module, const char* image) {
  return in_context([&] {
    ssize_t size = 0;
    std::memcpy(&size, image, sizeof size);
    const int file = memfd_create("kernels", MFD_CLOEXEC);
    if (write(file, image + sizeof size, size) != size) return kInvalidImage;
    const std::string path = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file);
    void* library = dlopen(path.c_str(), RTLD_NOW);
    if (library == nullptr) return kInvalidImage;
    return *module = new Module{file, library}, kSuccess;
  });
}

Status cuModuleUnload(Module* module) {
  return act([&] {
    finish_all();
    dlclose(module->library);
    close(module->file);
    delete module;
  });
}

Status cuModuleGetFunction(Function** function, Module* module, const char* name) {
  return in_context([&] {
    const void* entry = dlsym(module->library, (std::string(name) + "_entry").c_str());
    *function = &(module->functions[name] = {static_cast<const simulated::Entry*>(entry)});
    return entry != nullptr ? kSuccess : kNotFound;
  });
}

Status cuFuncSetAttribute(Function* function, int attribute, int bytes) {
  constexpr int kMostDynamicShared = 8;
  if (attribute != kMostDynamicShared) return kSuccess;
  if (bytes > most_pool_bytes()) return kInvalidValue;
  return act([&] { function->most_pool_bytes = bytes; });
}

Status cuLaunchKernel(Function* function, unsigned blocks, unsigned /*y*/, unsigned /*z*/,
                      unsigned threads, unsigned /*y*/, unsigned /*z*/, unsigned pool_bytes,
                      Stream* stream, void** arguments, void** /*extra*/) {
  return in_context([&] {
    Launch launch;
    const Status status = take_call({function, {blocks}, {threads}, pool_bytes, arguments}, launch);
    if (status == kSuccess) enqueue(std::move(launch), stream_of(stream));
    return ++card.launches, status;
  });
}

// ---- Streams and events ----

Status cuStreamCreate(Stream** stream, unsigned /*flags*/) {
  return act([&] { *stream = &state.streams.emplace_back(); });
}
Status cuStreamSynchronize(Stream* stream) {
  return in_context([&] { return wait_for(stream_of(stream), stream_of(stream).given()); });
}
Status cuStreamDestroy_v2(Stream* stream) { return cuStreamSynchronize(stream); }

Status cuEventCreate(Event** event, unsigned /*flags*/) {
  return act([&] { *event = new Event; });
}
Status cuEventDestroy_v2(Event* event) {
  return act([&] { delete event; });
}
Status cuEventRecord(Event* event, Stream* stream) {
  return act([&] { *event = {&stream_of(stream), stream_of(stream).given()}; });
}
Status cuEventSynchronize(Event* event) {
  return in_context([&] { return wait_for(*event->stream, event->count); });
}
Status cuStreamWaitEvent(Stream* stream, Event* event, unsigned /*flags*/) {
  return act([&] { stream->work.emplace_back([it = *event] { it.stream->run_until(it.count); }); });
}

// ---- Graphs ----

Status cuGraphCreate(Graph** graph, unsigned /*flags*/) {
  return act([&] { *graph = new Graph; });
}
Status cuGraphDestroy(Graph* graph) {
  return act([&] { delete graph; });
}

Status cuGraphAddKernelNode(Node** node, Graph* graph, Node* const* before, size_t count,
                            const KernelCall* call) {
  return in_context([&] {
    *node = &graph->nodes.emplace_back(Node{.before = {before, before + count}});
    return take_call(*call, (*node)->launch);
  });
}

Status cuGraphAddDependencies_v2(Graph* /*graph*/, Node* const* from, Node* const* to,
                                 const void* /*kinds*/, size_t count) {
  if (card.architecture < 90 || card.driver_version < 12030) return kNotSupported;
  return act([&] {
    for (size_t i = 0; i < count; ++i, ++card.early_edges) to[i]->before.insert(from[i]);
  });
}

Status cuGraphInstantiateWithFlags(Instance** instance, Graph* graph, uint64_t /*flags*/) {
  return act([&] {
    *instance = new Instance{awkward_order(*graph)};
    for (const Node& node : graph->nodes) (*instance)->launches[&node] = node.launch;
    ++card.instantiations;
  });
}
Status cuGraphExecDestroy(Instance* instance) {
  return act([&] { delete instance; });
}

Status cuGraphExecKernelNodeSetParams(Instance* instance, Node* node, const KernelCall* call) {
  return in_context([&] { return ++card.patches, take_call(*call, instance->launches.at(node)); });
}

Status cuGraphLaunch(Instance* instance, Stream* stream) {
  return act([&] {
    for (const Node* node : instance->order) enqueue(instance->launches[node], *stream);
    ++card.replays;
  });
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
