// A vector with a fixed capacity and no heap, so that shape arithmetic is free during a run.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>

#include "base/error.h"

namespace plait {

template <class T, size_t Capacity>
class InlineVector {
 public:
  using value_type = T;
  using const_iterator = const T*;

  InlineVector() = default;
  InlineVector(std::initializer_list<T> items) : InlineVector(items.begin(), items.end()) {}

  template <std::input_iterator Iterator>
  InlineVector(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(*first);
  }

  static InlineVector filled(size_t count, T value) {
    InlineVector items;
    while (items.size() < count) items.push_back(value);
    return items;
  }

  void push_back(T item) {
    if (size_ == Capacity) fail(ErrorCode::unsupported, "more than {} dimensions", Capacity);
    items_[size_++] = item;
  }
  void pop_back() { --size_; }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T* data() const { return items_.data(); }
  T* begin() { return items_.data(); }
  T* end() { return begin() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return begin() + size_; }
  T& operator[](size_t index) { return items_[index]; }
  const T& operator[](size_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  friend bool operator==(const InlineVector& a, const InlineVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }
  friend std::string to_string(const InlineVector& items) { return "[" + join(items) + "]"; }

 private:
  std::array<T, Capacity> items_{};
  size_t size_ = 0;
};

}  // namespace plait
