// A small cache that keeps the values used most recently. A hit allocates nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace plait {

template <class Key, class Value>
class Recent {
 public:
  explicit Recent(size_t capacity) : capacity_(capacity) {}

  // Null on a miss. What either of these gives lasts until the next call.
  Value* find(const Key& key) {
    const auto entry = std::ranges::find(entries_, key, &Entry::key);
    if (entry == entries_.end()) return nullptr;
    std::rotate(entries_.begin(), entry, entry + 1);
    return &entries_.front().value;
  }

  // On a miss, calls `make()` before it drops the oldest.
  template <class Make>
  Value& get(const Key& key, const Make& make) {
    if (Value* found = find(key)) return *found;
    Entry fresh{key, make()};
    if (entries_.size() == capacity_) entries_.pop_back();
    return entries_.insert(entries_.begin(), std::move(fresh))->value;
  }

  size_t size() const { return entries_.size(); }

  template <class Visit>
  void for_each(const Visit& visit) {
    for (Entry& entry : entries_) visit(entry.value);
  }

  void clear() { entries_.clear(); }

 private:
  struct Entry {
    Key key;
    Value value;
  };

  size_t capacity_;
  std::vector<Entry> entries_;  // the most recent first
};

}  // namespace plait
