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
  // Runs without the GIL. If Ctrl-C is set to raise KeyboardInterrupt, it also cancels the run.
  void run(Session& session);

 private:
  std::atomic<bool> is_requested_ = false;
  Session* running_ = nullptr;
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
