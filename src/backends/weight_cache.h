// Constants in the form that a back end wants, made once and shared by all of a Program's Plans.
// An entry lasts as long as some step holds it, so the bound on Plans bounds this cache too.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/budget.h"
#include "base/function_ref.h"
#include "graph/tensor.h"

namespace plait {

// Where packed bytes outlast the process. It is called under the WeightCache's lock.
class WeightStore {
 public:
  virtual ~WeightStore() = default;

  // The same in every process. Nothing for bytes that are no constant of the model.
  virtual std::optional<size_t> number_of(const SharedBytes& constant) const = 0;
  // Null unless it has that form, undamaged.
  virtual SharedBytes find(const SharedBytes& constant, const std::string& form) = 0;
  virtual void add(const SharedBytes& constant, const std::string& form, SharedBytes packed) = 0;
  virtual void release_memory() = 0;
};

class WeightCache {
 public:
  WeightCache() = default;
  explicit WeightCache(MemoryBudget memory) : memory_(std::move(memory)) {}

  // `form` names the back end and all that the result depends on, other than the constant's
  // bytes. `make()` returns a Packed, which has a `size()` in bytes. The budget must first have
  // room for `expected_bytes`, which are as many as the constant's unless they are given.
  //
  // What is made as SharedBytes goes to the store too. So neither it nor its form holds an address.
  template <class Packed, class Make>
  std::shared_ptr<const Packed> get(const SharedBytes& constant, const std::string& form,
                                    const Make& make, std::optional<size_t> expected_bytes = {}) {
    const std::lock_guard lock(mutex_);
    Entry& entry = entry_for(constant, form);
    if (auto packed = entry.packed.lock()) return std::static_pointer_cast<const Packed>(packed);
    expect_room_for(expected_bytes.value_or(constant.size()));
    std::shared_ptr<const Packed> packed;
    if constexpr (std::is_same_v<Packed, SharedBytes>) {
      packed = std::make_shared<const Packed>(find_or_make(constant, form, make));
    } else {
      packed = std::make_shared<const Packed>(make());
      constant.release_pages();
    }
    return std::static_pointer_cast<const Packed>(keep(entry, constant, packed, packed->size()));
  }

  // Before the first `get`.
  void use_store(std::shared_ptr<WeightStore> store) { store_ = std::move(store); }
  // For a form that depends on a second constant.
  std::string name_of(const SharedBytes& constant) const;

  size_t bytes() const;
  // Lets go of the constants whose packed forms are no longer in use.
  void sweep();

 private:
  struct Entry {
    SharedBytes source;  // keeps the key's address from being reused
    std::weak_ptr<const void> packed;
    size_t bytes = 0;
  };

  void drop_unused();
  Entry& entry_for(const SharedBytes& constant, const std::string& form);
  void expect_room_for(size_t bytes) const;
  SharedBytes find_or_make(const SharedBytes& constant, const std::string& form,
                           FunctionRef<SharedBytes()> make);
  // Returns `packed` with an owner that also holds its charge.
  std::shared_ptr<const void> keep(Entry& entry, const SharedBytes& constant,
                                   std::shared_ptr<const void> packed, size_t bytes) const;

  MemoryBudget memory_;
  std::shared_ptr<WeightStore> store_;
  mutable std::mutex mutex_;
  std::map<std::tuple<const std::byte*, size_t, std::string>, Entry> entries_;
  size_t sweep_at_ = 0;
};

}  // namespace plait
