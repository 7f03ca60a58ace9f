// What an nnfw_session holds, and its moves from state to state.
#pragma once

#include <future>

#include "compat/neurun/compiled.h"
#include "import/package.h"
#include "kernels.h"
#include "ports.h"
#include "quantizer.h"
#include "status.h"
#include "training.h"

namespace plait::nnfw {

// One bit each, so that `|` makes a set of them.
enum State : unsigned {
  kCreated = 1,
  kLoaded = 2,
  kPrepared = 4,
  kRunning = 8,
  kFinished = 16,
  kTrainable = 32,
  kTrained = 64,
  kReady = kPrepared | kFinished,
  kTraining = kTrainable | kTrained,
  kIdle = kLoaded | kReady | kTraining,
  kHasModel = kIdle | kRunning,
  kAnyState = kCreated | kHasModel,
};

// Each method expects the states that its function of the C API allows.
class Client {
 public:
  neurun::Settings settings = neurun::Settings::from_environment();
  Kernels kernels;
  bool keeps_outputs = false;  // for nnfw_get_output, so that they need no buffers
  bool records_ranges = false;
  Quantizer quantizer;
  std::string last_error;

  State state() const { return run_.valid() ? kRunning : state_; }
  void expect_state(unsigned allowed) const;

  void load(Package package);
  size_t model_count() const { return package_.model_count; }

  void select_signature(std::string_view key);
  // Of the selected graph. It may have no signature.
  const Signature* signature() const { return signature_; }
  Ports& ports() { return training_ ? training_->ports() : ports_.at(graph_id()); }
  // Changes the types of the selected graph's inputs or outputs.
  void retype(FunctionRef<void(Graph&)> edit);

  void prepare();
  void set_tracing(bool is_on);

  void run();
  void run_async();
  void await();
  void reset_variables();
  const void* output_data(size_t index);

  // The caller's, or else those in the model's metadata.
  TrainSettings train_settings() const;
  void set_train_settings(TrainSettings chosen) { train_settings_ = std::move(chosen); }
  int32_t operator_count() const;
  void prepare_training();
  Training& training() { return *training_; }
  void train(bool updates_weights);

  void quantize();
  // Records runs until there are enough, then quantizes, and runs the result from then on.
  void run_and_quantize();

 private:
  GraphId graph_id() const { return signature_ != nullptr ? signature_->graph : GraphId::main; }
  void select_main();
  bool begin_run();
  void finish();
  void record_ranges();
  void switch_to_quantized();

  State state_ = kCreated;
  Package package_;
  const Signature* signature_ = nullptr;
  std::map<GraphId, Ports> ports_;
  std::unique_ptr<neurun::Compiled> compiled_;
  std::unique_ptr<Session> session_;
  // The graph and the inputs of a run that moved the variables on, but whose outputs did not fit.
  std::optional<std::pair<GraphId, std::string>> undelivered_;
  std::optional<TrainSettings> train_settings_;
  std::unique_ptr<Training> training_;
  bool has_switched_ = false;  // to the quantized model, behind the caller's float buffers
  std::future<void> run_;      // last, so that it is waited for before anything is destroyed
};

}  // namespace plait::nnfw

struct nnfw_session : plait::nnfw::Client {};  // NOLINT(readability-identifier-naming)

namespace plait::nnfw {

// The body of a function of the C API: `work`, if the session is in one of the `allowed` states.
NNFW_STATUS in_state(const char* function, nnfw_session* session, unsigned allowed,
                     FunctionRef<void()> work) noexcept;

// The session may be null.
NNFW_STATUS deprecated(const char* function, nnfw_session* session, const char* remedy) noexcept;

}  // namespace plait::nnfw
