// Living with the GIL, with Ctrl-C and with fork.
//
// All of the core runs without the GIL, so it never waits for a lock or a thread while holding what
// an operator written in Python needs.
#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>

#include "base/function_ref.h"
#include "runtime/session.h"

namespace plait::python {

void without_gil(FunctionRef<void()> work);
// From any thread. `work` must not throw.
void with_gil(FunctionRef<void()> work);

// Lets other threads end one run, even before it has begun. Both methods need the GIL.
class Cancellation {
 public:
  void request();
  // Does `work` without the GIL. If Ctrl-C is set to raise KeyboardInterrupt, it also calls
  // `cancel`, which must suit a signal handler.
  using Action = FunctionRef<void()>;
  void run(Action work, Action cancel);

 private:
  std::atomic<bool> is_requested_ = false;
  const Action* cancel_ = nullptr;  // while it runs
};

// A child of fork() leaks what its parent made, since destroying it might wait for a GPU driver.
template <class T>
std::shared_ptr<T> owned_by_this_process(std::shared_ptr<T> object) {
  T* pointer = object.get();
  auto* owner = new std::shared_ptr<T>(std::move(object));
  return {pointer, [owner, process = getpid()](T*) {
            if (getpid() == process) delete owner;
          }};
}

}  // namespace plait::python
