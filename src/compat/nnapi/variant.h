// A model compiled for one Form, with the Sessions that earlier executions left warm.
#pragma once

#include <mutex>

#include "compat/neurun/compiled.h"
#include "compat/nnapi/binding.h"
#include "compat/nnapi/form.h"

namespace plait::nnapi {

class Variant {
 public:
  Variant(Form form, const Model& model, const neurun::Settings& settings)
      : form_(std::move(form)), compiled_(model, settings) {}

  const Program& program() const { return *compiled_.program(); }

  // Safe from any thread. Returns the time spent in the run itself.
  Clock::duration run(std::span<const Binding> inputs, std::span<Binding> outputs,
                      const TimeLimits& limits);

 private:
  struct Worker {
    Worker(std::shared_ptr<const Program> program, size_t inputs)
        : session(std::move(program)), copies(inputs) {}

    Session session;
    std::vector<AlignedBytes> copies;  // for inputs whose own buffers are not aligned
  };

  std::unique_ptr<Worker> take_worker();
  void give_back(std::unique_ptr<Worker> worker);

  Form form_;
  neurun::Compiled compiled_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace plait::nnapi
