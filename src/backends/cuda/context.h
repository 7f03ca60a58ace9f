// A card's primary context, which plait shares with any other user of CUDA in the process. It is
// kept until the process ends, since starting it again takes longer than most runs.
#pragma once

#include <memory>

#include "backends/cuda/driver.h"

namespace plait::cuda {

// While it lives, the driver's calls on this thread go to that context. The caller's own comes back
// afterwards.
class Current {
 public:
  explicit Current(Handle context) : is_pushed_(driver().push_context.attempt(context) == 0) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    Handle popped = nullptr;
    if (is_pushed_) driver().pop_context.attempt(&popped);
  }

 private:
  bool is_pushed_;  // if not, the next call fails and says why
};

struct Releaser {
  Handle context = nullptr;
  const Call<Handle>* release = nullptr;

  void operator()(Handle handle) const {
    const Current current(context);
    release->attempt(handle);
  }
};

using Owned = std::unique_ptr<void, Releaser>;

// For the calls that take the new handle's address first.
template <class Make, class... Args>
Owned create(Handle context, const Make& make, const Call<Handle>& release, Args... args) {
  const Current current(context);
  Handle handle = nullptr;
  make(&handle, args...);
  return {handle, Releaser{context, &release}};
}

}  // namespace plait::cuda
