#include "base/budget.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>

#include "base/cgroup.h"
#include "base/error.h"

namespace plait {
namespace {

size_t sum_or_most(size_t a, size_t b) { return a + std::min(b, SIZE_MAX - a); }

}  // namespace

struct MemoryAccount {
  // The machine is asked only once a model outgrows this, which spares a small one the time.
  static constexpr size_t kSurelyThere = 16 << 20;

  std::optional<size_t> chosen_limit;
  std::atomic<size_t> default_limit = kSurelyThere;
  std::atomic<size_t> used = 0;

  size_t limit_for(size_t total) {
    if (chosen_limit) return *chosen_limit;
    if (total > default_limit) default_limit = machine_memory("");
    return default_limit;
  }
};

Charge::~Charge() {
  if (account_) account_->used -= bytes_;
}

void Charge::absorb(Charge other) noexcept {
  if (!account_) account_ = other.account_;
  bytes_ += std::exchange(other.bytes_, 0);
}

SharedBytes ChargedBytes::share() && {
  const auto owner = std::make_shared<ChargedBytes>(std::move(*this));
  return {owner, {owner->data(), owner->size()}};
}

MemoryBudget::MemoryBudget(std::optional<size_t> limit)
    : account_(std::make_shared<MemoryAccount>()) {
  account_->chosen_limit = limit;
}

Charge MemoryBudget::charge(size_t bytes, const char* purpose) const {
  Charge charge;
  if (!account_) return charge;
  size_t used = account_->used;
  do {
    const size_t total = sum_or_most(used, bytes);
    if (const size_t limit = account_->limit_for(total); total > limit) {
      fail(ErrorCode::out_of_memory,
           "{} bytes for {}, with {} in use, would pass the memory limit of {}; raise "
           "--memory-limit, or use smaller inputs",
           bytes, purpose, used, limit);
    }
  } while (!account_->used.compare_exchange_weak(used, used + bytes));
  charge.account_ = account_;
  charge.bytes_ = bytes;
  return charge;
}

ChargedBytes MemoryBudget::allocate(size_t bytes, const char* purpose) const {
  ChargedBytes memory{charge(bytes, purpose)};
  memory.bytes = AlignedBytes(bytes);
  return memory;
}

bool MemoryBudget::has_room_for(size_t bytes) const {
  const size_t total = sum_or_most(used(), bytes);
  return !account_ || total <= account_->limit_for(total);
}

bool MemoryBudget::has_chosen_limit() const { return account_ && account_->chosen_limit; }

size_t MemoryBudget::used() const { return account_ ? account_->used.load() : 0; }

size_t machine_memory(const std::string& root) {
  const int64_t pages = sysconf(_SC_PHYS_PAGES);
  size_t bytes = pages > 0 ? static_cast<size_t>(pages) * sysconf(_SC_PAGESIZE) : SIZE_MAX;
  for (const std::string& folder : cgroup_folders(root, "memory")) {
    for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
      size_t limit = 0;  // stays so for "max"
      std::ifstream(folder + name) >> limit;
      if (limit > 0) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace plait
