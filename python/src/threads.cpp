#include "threads.h"

#include <cxxabi.h>

#include <atomic>
#include <csignal>

#include "convert.h"

namespace plait::python {
namespace {

// At exit, Python before 3.14 unwinds any other thread that asks for the GIL, which C++ frames
// answer with an abort. Such a thread sleeps instead, until the process ends.
void sleep_if_exiting(FunctionRef<void()> work) {
  try {
    work();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

// While it lives, SIGINT cancels the run on its way to Python's own handler.
class Interruption {
 public:
  static bool is_wanted() {
    // `signal` wraps these in enumerations, which takes longer than a small model's run.
    const nb::module_ signals = nb::module_::import_("_signal");
    return target == nullptr &&
           signals.attr("getsignal")(SIGINT).is(signals.attr("default_int_handler"));
  }

  explicit Interruption(const Cancellation::Action& cancel) {
    target = &cancel;
    struct sigaction action {};
    action.sa_handler = handle;
    sigaction(SIGINT, &action, &previous_action);
  }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() {
    sigaction(SIGINT, &previous_action, nullptr);
    target = nullptr;
  }

 private:
  static void handle(int signal) {
    if (const Cancellation::Action* cancel = target) (*cancel)();
    PyErr_SetInterruptEx(signal);
  }

  static inline std::atomic<const Cancellation::Action*> target = nullptr;
  static inline struct sigaction previous_action {};
};

}  // namespace

void without_gil(FunctionRef<void()> work) {
  PyThreadState* state = PyEval_SaveThread();
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  sleep_if_exiting([&] { PyEval_RestoreThread(state); });
  if (failure) std::rethrow_exception(failure);
}

void with_gil(FunctionRef<void()> work) {
  sleep_if_exiting([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    work();
    PyGILState_Release(state);
  });
}

void Cancellation::request() {
  is_requested_ = true;
  if (cancel_ != nullptr) (*cancel_)();
}

void Cancellation::run(Action work, Action cancel) {
  cancel_ = &cancel;
  const std::unique_ptr<const Action*, void (*)(const Action**)> until_the_end(
      &cancel_, [](const Action** action) { *action = nullptr; });
  std::optional<Interruption> interruption;
  // Python raises KeyboardInterrupt in the main thread alone.
  if (syscall(SYS_gettid) == getpid() && Interruption::is_wanted()) interruption.emplace(cancel);
  try {
    without_gil([&] {
      if (is_requested_) fail(ErrorCode::cancelled, "the run was cancelled");
      work();
    });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled && PyErr_CheckSignals() != 0) throw nb::python_error();
    throw;
  }
}

}  // namespace plait::python
