// Memory that a client shares with the library: part of a file, or one tensor that it described.
#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "compat/nnapi/translate/definition.h"

namespace plait::nnapi {

class Compilation;

enum class Side : uint8_t { input, output };

inline const char* name_of(Side side) { return side == Side::input ? "input" : "output"; }

// One input or output of one compilation.
struct Role {
  std::weak_ptr<const Compilation> compilation;
  Side side;
  size_t index;

  bool operator==(const Role& other) const {
    return compilation.lock() == other.compilation.lock() && side == other.side &&
           index == other.index;
  }
};

struct Description {
  Operand type;
  std::vector<Role> roles;
};

class Memory {
 public:
  Memory(int descriptor, size_t offset, size_t size, int protection);
  explicit Memory(Description description);

  // Nothing if it is part of a file.
  const std::optional<Description>& description() const { return description_; }
  // Part of a file, which must allow reading for an input and writing for an output.
  std::span<std::byte> part(size_t offset, size_t length, Side side) const;
  // A described tensor, for one of its roles.
  std::span<std::byte> whole(const Role& role) const;

  // A described tensor has no contents until an execution or a copy has written it.
  bool has_contents() const { return !description_ || is_written_; }
  void set_written(bool is_written) { is_written_ = is_written; }
  void copy_from(const Memory& source);

 private:
  void require_access(Side side) const;

  std::shared_ptr<void> owner_;
  std::span<std::byte> bytes_;
  int protection_;
  std::optional<Description> description_;
  std::atomic<bool> is_written_ = false;
};

}  // namespace plait::nnapi
