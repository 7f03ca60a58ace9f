// A vector whose index is an enum of its own, so that two kinds of index cannot be mixed up.
#pragma once

#include <cstddef>
#include <deque>
#include <type_traits>
#include <utility>
#include <vector>

namespace plait {

template <class Id>
requires std::is_enum_v<Id>
constexpr size_t index_of(Id id) { return static_cast<size_t>(id); }

// Every id below `count`, for a range-based loop.
template <class Id>
struct IdRange {
  struct Iterator {
    size_t index;
    Id operator*() const { return static_cast<Id>(index); }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;
  };

  size_t count;
  Iterator begin() const { return {0}; }
  Iterator end() const { return {count}; }
};

template <class Id, class T, class Storage = std::vector<T>>
class IdVector {
 public:
  IdVector() = default;
  explicit IdVector(size_t count) : items_(count) {}
  IdVector(size_t count, const T& value) : items_(count, value) {}

  Id add(T item) {
    items_.push_back(std::move(item));
    return static_cast<Id>(items_.size() - 1);
  }

  decltype(auto) operator[](Id id) { return items_[index_of(id)]; }
  decltype(auto) operator[](Id id) const { return items_[index_of(id)]; }
  bool contains(Id id) const { return index_of(id) < items_.size(); }
  size_t size() const { return items_.size(); }
  IdRange<Id> ids() const { return {items_.size()}; }
  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

 private:
  Storage items_;
};

// References to its items survive `add`.
template <class Id, class T>
using StableIdVector = IdVector<Id, T, std::deque<T>>;

}  // namespace plait
