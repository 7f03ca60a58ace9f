// A domain is a memory space together with a layout. A tensor needs a transfer only between two.
#pragma once

#include "backends/backend.h"

namespace plait {

// Named after the first back end that works in it. Nothing stands for the plain one: dense NHWC in
// host memory, where the caller's arrays and the constants are, and through which transfers go.
using Domain = std::optional<BackendId>;

// Out of the plain domain, or into it.
enum class Direction : uint8_t { upload, download };

inline std::string to_string(Direction direction) {
  return direction == Direction::upload ? "upload" : "download";
}

class Domains {
 public:
  explicit Domains(const Backends& backends);

  // Where a back end wants a tensor of this rank.
  Domain of(BackendId backend, size_t rank) const {
    return rank == 4 ? backends_[backend].images : backends_[backend].others;
  }

 private:
  struct Wants {
    Domain images;
    Domain others;
  };

  IdVector<BackendId, Wants> backends_;
};

}  // namespace plait
