#include "execute/tenancy.h"

#include <memory>
#include <thread>

namespace plait {

Tenant::Tenant(Tenancy& tenancy, const Cancellation& cancellation, std::function<void(bool)> evict)
    : tenancy_(tenancy), cancellation_(cancellation), evict_(std::move(evict)) {
  const std::lock_guard lock(tenancy_.mutex_);
  tenancy_.tenants_.push_back(this);
}

// Its memory goes first, since whoever has the turn cannot evict it afterwards.
Tenant::~Tenant() {
  const std::lock_guard lock(tenancy_.mutex_);
  evict_(/*is_idle=*/true);
  std::erase(tenancy_.tenants_, this);
}

Tenant::Stay::Stay(Tenant& tenant) : tenant_(tenant) {
  tenant_.resume();
  tenant_.is_in_run_.store(true, std::memory_order_relaxed);
}

Tenant::Stay::~Stay() {
  tenant_.is_in_run_.store(false, std::memory_order_release);
  tenant_.is_working_.store(false, std::memory_order_release);
}

// This raises its flag and then looks at the turn, and whoever takes the turn then looks at the
// flags. So at least one of the two sees the other.
void Tenant::resume() {
  for (is_working_ = true; is_turn_taken(); is_working_ = true) {
    is_working_ = false;
    wait_until([&] { return !is_turn_taken(); });
  }
}

void Tenant::take_turn(FunctionRef<void()> work) {
  const pid_t process = getpid();
  is_working_ = false;
  wait_until([&] { return tenancy_.turn_.exchange(process) != process; });
  const auto end_turn = [](Tenant* tenant) {
    tenant->is_working_ = true;
    tenant->tenancy_.turn_ = 0;
  };
  const std::unique_ptr<Tenant, decltype(end_turn)> turn(this);
  wait_until([&] { return try_to_evict_all(); });
  work();
}

// A Session that a child of fork() inherited in the middle of a run would never come to a halt, and
// is passed over.
bool Tenant::try_to_evict_all() {
  const pid_t process = getpid();
  const std::lock_guard lock(tenancy_.mutex_);
  for (Tenant* tenant : tenancy_.tenants_) {
    if (!tenant->is_working_) {
      tenant->evict_(/*is_idle=*/!tenant->is_in_run_);
    } else if (tenant->process_ == process) {
      return false;
    }
  }
  return true;
}

void Tenant::wait_until(FunctionRef<bool()> done) const {
  constexpr std::chrono::microseconds kNap{200};
  while (!done()) {
    cancellation_.throw_if_due();
    std::this_thread::sleep_for(kNap);
  }
}

}  // namespace plait
