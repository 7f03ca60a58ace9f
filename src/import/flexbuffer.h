// Reads values by name from an untrusted FlexBuffer whose root is a map, which is how custom
// operators keep their options. Every read is checked, and a fault throws invalid_model.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory.h"

namespace plait::flat {

class FlexMap {
 public:
  explicit FlexMap(SharedBytes bytes);

  // An integer, a float or a boolean. Nothing if there is no such key.
  std::optional<double> number(std::string_view key) const;
  // The whole part of a number, which must be there and in that range.
  int32_t integer(std::string_view key, int32_t least, int32_t most) const;
  // Nothing if there is no such key.
  std::optional<std::string> text(std::string_view key) const;
  // A typed vector of integers. Empty if there is no such key.
  std::vector<int64_t> integers(std::string_view key) const;

 private:
  // Positions count from the start. One that has wrapped around fails like any other.
  uint64_t read(uint64_t position, uint64_t width) const;
  uint64_t follow(uint64_t position, uint64_t width) const;
  bool has_text(uint64_t position, std::string_view text) const;
  std::optional<uint64_t> index_of(std::string_view key) const;
  uint64_t type_at(uint64_t index) const;
  double value_at(uint64_t index, std::string_view key) const;

  SharedBytes bytes_;
  uint64_t values_;
  uint64_t width_;
  uint64_t size_;
};

}  // namespace plait::flat
