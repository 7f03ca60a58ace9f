// One launch of a kernel, as plain data.
//
// It names all the memory that the kernel reads and writes, so a device that can overlap launches
// finds which ones are independent without knowing what they compute.
#pragma once

#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "backends/gpu/memory.h"

namespace plait::gpu {

// A compiled file of kernels. Each Device derives its own.
class Program {
 public:
  virtual ~Program() = default;
  // The most work-items that all of its kernels allow in a group. It is below the device's limit if
  // one of them needs many registers.
  virtual int largest_group() const = 0;
  // For Device::load. Empty if the driver gives none, which only costs time later.
  virtual std::string binary() const = 0;
};

// A Program that is made when it is first wanted, so that a model's can all be made at once.
class Build {
 public:
  explicit Build(std::function<std::unique_ptr<Program>()> make) : make_(std::move(make)) {}

  const Program& program() {
    const std::lock_guard lock(mutex_);
    if (!program_) program_ = make_();
    return *program_;
  }

 private:
  std::function<std::unique_ptr<Program>()> make_;
  std::mutex mutex_;
  std::unique_ptr<Program> program_;
};

struct Kernel {
  std::shared_ptr<Build> build;
  const char* name = "";
  int team = 1;           // work-items for each result
  int group = 1;          // work-items in each work-group
  size_t pool_bytes = 0;  // of its LOCAL_POOL
};

// A parameter that the kernel declares with INPUT or OUTPUT. It touches no byte outside the region.
struct Operand {
  Region region;
  bool is_written = false;  // if so, the kernel may also read it, or leave part of it as it was
  bool is_atomic = false;   // so that launches may touch it in any order
};

inline Operand reading(const Region& region) { return {region, false}; }
inline Operand writing(const Region& region) { return {region, true}; }

// The bytes of a parameter that is passed by value.
using Value = std::vector<std::byte>;

template <class T>
Value by_value(const T& value) {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) == 4, "kernels take 32-bit fields");
  const auto* bytes = reinterpret_cast<const std::byte*>(&value);
  return {bytes, bytes + sizeof value};
}

struct Launch {
  Kernel kernel;
  size_t groups = 0;
  std::vector<std::variant<Operand, Value>> arguments;
};

}  // namespace plait::gpu
