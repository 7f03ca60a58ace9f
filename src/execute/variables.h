// A Session's variables, which keep their values from run to run, each where it was last used.
#pragma once

#include "execute/result.h"
#include "execute/workspace.h"

namespace plait {

class Variables {
 public:
  Variables(const std::vector<Tensor>& initial, Workspace& workspace)
      : initial_(initial), workspace_(workspace), slots_(initial.size()) {}

  void reset();
  void reset(size_t index) { slots_.at(index).dtype.reset(); }
  // Until the next reset, it holds zeros of its own type in that shape.
  void assign_zeros(size_t index, const Shape& shape);
  // What a reset has left behind for the next assignment.
  void free_unassigned();

  // These three throw unless the variable holds a value of that type. A value lasts until the
  // variable is changed.
  const Shape& shape(const Argument& handle, DType dtype);
  Argument read(const Argument& handle, DType dtype);
  Loan lend(const Argument& handle, const Tensor& tensor, SpaceId space);

  // If `owner` is given, it holds the value, and may be left with other memory.
  void assign(const Argument& handle, const Tensor& tensor, const Argument& value, Result* owner);

  // Every change sets it, even one that fails.
  bool is_changed = false;

 private:
  struct Slot {
    std::optional<DType> dtype;  // nothing until it is assigned
    Result value;
  };

  size_t index_in(const Argument& handle) const;
  size_t index_holding(const Argument& handle, DType dtype);

  const std::vector<Tensor>& initial_;
  Workspace& workspace_;
  std::vector<Slot> slots_;
};

}  // namespace plait
