// Constants in the form that a back end wants, made once and shared by all of a Program's Plans.
// An entry lasts as long as some step holds it, so the bound on Plans bounds this cache too.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "graph/tensor.h"

namespace plait {

class WeightCache {
 public:
  // `form` names the back end and all that the result depends on, other than the constant's
  // bytes. `make()` returns a Packed, which has a `size()` in bytes.
  template <class Packed, class Make>
  std::shared_ptr<const Packed> get(const SharedBytes& constant, const std::string& form,
                                    const Make& make) {
    const std::lock_guard lock(mutex_);
    Entry& entry = entry_for(constant, form);
    if (auto packed = entry.packed.lock()) return std::static_pointer_cast<const Packed>(packed);
    auto packed = std::make_shared<const Packed>(make());
    constant.release_pages();
    entry = {constant, packed, packed->size()};
    return packed;
  }

  size_t bytes() const;

 private:
  struct Entry {
    SharedBytes source;  // keeps the key's address from being reused
    std::weak_ptr<const void> packed;
    size_t bytes = 0;
  };

  Entry& entry_for(const SharedBytes& constant, const std::string& form);

  mutable std::mutex mutex_;
  std::map<std::tuple<const std::byte*, size_t, std::string>, Entry> entries_;
  size_t sweep_at_ = 0;
};

}  // namespace plait
