// One launch of a kernel, as plain data.
//
// It names all the memory that the kernel reads and writes, so a device that can overlap launches
// finds which ones are independent without knowing what they compute.
#pragma once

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

struct Kernel {
  std::shared_ptr<const Program> program;
  const char* name = "";
  int team = 1;   // work-items for each result
  int group = 1;  // work-items in each work-group
};

// A parameter that the kernel declares with INPUT or OUTPUT. It touches no byte outside the region.
struct Operand {
  Region region;
  bool is_written = false;  // if so, the kernel may also read it, or leave part of it as it was
};

inline Operand reading(const Region& region) { return {region, false}; }
inline Operand writing(const Region& region) { return {region, true}; }

// The bytes of a parameter that is passed by value.
using Value = std::vector<std::byte>;

struct Launch {
  Kernel kernel;
  size_t groups = 0;
  std::vector<std::variant<Operand, Value>> arguments;
};

}  // namespace plait::gpu
