// All that the GPU layer asks of a driver's API.
//
// A Device allocates and compiles, and is shared by every thread. A Stream copies and launches, and
// belongs to one Session. Neither knows anything of operations or models. Both throw an Error that
// names the driver's call when one fails.
#pragma once

#include <optional>
#include <span>

#include "backends/gpu/footprint.h"

namespace plait::gpu {

inline constexpr int kWarp = 32;  // items, on a device that has warps

struct Capabilities {
  std::string api;                  // the back end's name, which also starts those of its files
  std::string description;          // with the driver's version, since files are kept under it
  std::vector<std::string> others;  // the devices that the user could have chosen
  bool is_cpu = false;
  bool has_unified_memory = false;  // it works in the host's own memory, as a phone's GPU does
  int compute_units = 1;
  int largest_group = 1;
  size_t local_bytes = 0;  // for one work-group

  bool builds_to_fit = false;  // every Program allows the work-groups that it was built for
  bool reaches_host_memory =
      false;  // kernels may use memory from `allocate_on_host` while it is mapped
  bool overlaps_launches = false;      // a recording runs them side by side where it can
  bool starts_launches_early = false;  // and even starts each before those it waits for have ended

  // Warps, with matrix units for float16 and int8. See kernels/fragments.cl.
  bool has_warps = false;
  bool multiplies_wide_floats = false;  // those units take bfloat16 and tf32 too
  int largest_cluster = 1;
  size_t pooled_local_bytes = 0;  // the most that a LOCAL_POOL can have

  // The size of work-group for a kernel that has no tiling of its own; a power of two.
  int group_size() const;
  bool takes_group(int items, size_t bytes) const {
    return items <= largest_group && bytes <= local_bytes;
  }
};

struct Source {
  std::string name;  // for errors
  std::string text;
  std::string definitions;  // such as "-DGROUP=64 -DTEAM=1"
};

// Work that is ready for its Stream: a launch with its arguments set, or a recording of several.
class Command {
 public:
  virtual ~Command() = default;
  // Allocates nothing, and may be called any number of times.
  virtual void enqueue() = 0;
};

// Its work has the effect of running in the order given. Only `wait` and `finish` must block. It
// outlives what it makes, and its destructor waits for all its work.
class Stream {
 public:
  virtual ~Stream() = default;

  // The host's view of memory from Device::allocate_on_host, which lasts as long as the pointer.
  virtual std::shared_ptr<std::byte> map(const DeviceMemory& memory) = 0;
  // None is given nothing to move. `name` is for errors.
  virtual void write(Address to, std::span<const std::byte> from, const char* name) = 0;
  virtual void read(Address from, std::span<std::byte> to, const char* name) = 0;
  virtual void copy(Address from, Address to, size_t bytes, const char* name) = 0;

  virtual std::unique_ptr<Command> prepare(const Launch& launch) = 0;
  // One command with the effect of these, which `prepare` made. It is never enqueued once one of
  // them is gone. By default it enqueues each in turn; an API with graphs builds one here.
  virtual std::unique_ptr<Command> record(std::vector<Command*> commands);

  // See Queue::follow.
  virtual void follow(void* /*other*/) {}
  // Has `event` pass when all earlier work is done. Each call has the next number.
  virtual void signal(Event event) = 0;
  // For an event that was signalled since the last `finish`. It may wait for a later one instead.
  virtual void wait(Event event) = 0;
  // Makes sure that the device starts on what has been enqueued.
  virtual void flush() = 0;
  // Waits for all work, even if it then throws because some of it failed.
  virtual void finish() = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual const Capabilities& capabilities() const = 0;

  virtual DeviceMemory allocate(size_t bytes) const = 0;
  // For tensors that transfers reach.
  virtual DeviceMemory allocate_arena(size_t bytes) const { return allocate(bytes); }
  // In pinned host memory, which the device can reach too.
  virtual DeviceMemory allocate_on_host(size_t bytes) const = 0;
  // A copy, which kernels only read.
  virtual DeviceMemory store(const void* data, size_t bytes) const = 0;
  // See Queue::borrow.
  virtual std::optional<DeviceMemory> borrow(void* /*address*/, size_t /*bytes*/) const {
    return std::nullopt;
  }

  // What kernels/common.cl expects of a dialect. It goes before every kernel's source.
  virtual std::string_view prelude() const = 0;
  virtual std::unique_ptr<Program> compile(const Source& source) const = 0;
  // From the intact binary of a Program of this source. Null if the driver will not have it.
  virtual std::unique_ptr<Program> load(const Source& source, std::string_view binary) const = 0;

  virtual std::unique_ptr<Stream> open_stream() const = 0;
};

}  // namespace plait::gpu
