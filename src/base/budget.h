// Keeps count of the memory that a model makes plait allocate, and refuses what would pass a limit.
//
// A budget is a handle: its copies share one count. Any thread may charge it, with no lock.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/memory.h"

namespace plait {

struct MemoryAccount;

// Bytes that count against a budget for as long as this lives.
class Charge {
 public:
  Charge() = default;
  Charge(Charge&& other) noexcept { *this = std::move(other); }
  Charge& operator=(Charge&& other) noexcept {
    account_.swap(other.account_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Charge();

  // Takes over another charge on the same budget.
  void absorb(Charge other) noexcept;

 private:
  friend class MemoryBudget;

  std::shared_ptr<MemoryAccount> account_;
  size_t bytes_ = 0;
};

struct ChargedBytes {
  Charge charge;
  AlignedBytes bytes;

  std::byte* data() const { return bytes.data(); }
  size_t size() const { return bytes.size(); }
  SharedBytes share() &&;
};

class MemoryBudget {
 public:
  // Counts nothing and refuses nothing.
  MemoryBudget() = default;
  // With no limit given, it is `machine_memory`.
  explicit MemoryBudget(std::optional<size_t> limit);

  // These throw out_of_memory rather than pass the limit. The message names the `purpose`.
  [[nodiscard]] Charge charge(size_t bytes, const char* purpose) const;
  ChargedBytes allocate(size_t bytes, const char* purpose) const;
  ChargedBytes zeros(size_t bytes, const char* purpose) const {
    return {charge(bytes, purpose), AlignedBytes::zeros(bytes)};
  }

  bool has_chosen_limit() const;
  bool has_room_for(size_t bytes) const;
  size_t used() const;

 private:
  std::shared_ptr<MemoryAccount> account_;
};

// The physical memory, or this process's cgroup's limit if that is less. `root` stands for "/".
size_t machine_memory(const std::string& root);

}  // namespace plait
