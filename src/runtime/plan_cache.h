// The Plans that a Program made most recently. Sessions come here only for a shape new to them.
#pragma once

#include <map>
#include <mutex>

#include "base/recent.h"
#include "plan/plan.h"
#include "plan/stretch.h"

namespace plait {

class PlanCache {
 public:
  // `make` runs under the lock, so that Sessions which start together plan and pack only once.
  template <class Make>
  std::shared_ptr<const Plan> get(size_t stretch, const PlanKey& key, const Make& make) {
    const std::lock_guard lock(mutex_);
    Plans& plans = plans_.try_emplace(stretch, kPlansPerStretch).first->second;
    return plans.get(key, [&] { return std::make_shared<const Plan>(make()); });
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    plans_.clear();
  }

 private:
  using Plans = Recent<PlanKey, std::shared_ptr<const Plan>>;
  static constexpr size_t kPlansPerStretch = 32;

  std::mutex mutex_;
  std::map<size_t, Plans> plans_;
};

}  // namespace plait
