#include "session.h"

#include <filesystem>

#include "compat/neurun/log.h"
#include "float_edges.h"
#include "graph/verify.h"
#include "import/import.h"

namespace plait::nnfw {
namespace {

std::string name_states(unsigned states) {
  constexpr std::pair<State, const char*> kNames[] = {
      {kCreated, "created"}, {kLoaded, "loaded"},     {kPrepared, "prepared"},
      {kRunning, "running"}, {kFinished, "finished"}, {kTrainable, "trainable"},
      {kTrained, "trained"}};
  std::vector<const char*> names;
  for (const auto& [state, name] : kNames) {
    if ((states & state) != 0) names.push_back(name);
  }
  return join(names, " or ");
}

}  // namespace

void Client::expect_state(unsigned allowed) const {
  if ((state() & allowed) != 0) return;
  throw StatusError(NNFW_STATUS_INVALID_STATE, format("the session's state is {}; expected {}",
                                                      name_states(state()), name_states(allowed)));
}

// All that can fail comes first, so that a later load finds nothing of this package.
void Client::load(Package package) {
  neurun::Settings merged = settings;
  for (const auto& [key, value] : package.settings) {
    if (neurun::Settings::is_path(key)) {
      neurun::report(format("{} is ignored: a package may not choose where files go", key));
    } else {
      merged.set(key, value, neurun::Settings::Source::package);
    }
  }
  const Model& model = package.model;
  std::map<GraphId, Ports> ports;
  ports.try_emplace(GraphId::main, model.main());
  for (const Signature& each : model.signatures) {
    ports.try_emplace(each.graph, model.graphs[each.graph]);
  }
  settings = std::move(merged);
  ports_ = std::move(ports);
  package_ = std::move(package);
  package_.files.clear();
  session_.reset();
  compiled_.reset();
  undelivered_.reset();
  train_settings_.reset();
  training_.reset();
  quantizer.forget_model();
  records_ranges = has_switched_ = false;
  select_main();
  state_ = kLoaded;
}

void Client::select_main() {
  const std::vector<Signature>& all = package_.model.signatures;
  const auto found = std::ranges::find(all, GraphId::main, &Signature::graph);
  signature_ = found != all.end() ? &*found : nullptr;
}

void Client::select_signature(std::string_view key) {
  std::vector<std::string> keys;
  for (const Signature& each : package_.model.signatures) {
    if (each.key == key) {
      if (session_) session_->select_signature(key);
      signature_ = &each;
      return;
    }
    keys.push_back(format("'{}'", each.key));
  }
  fail(ErrorCode::invalid_argument, "there is no signature '{}'; the model has {}", key,
       keys.empty() ? "none" : join(keys));
}

void Client::retype(FunctionRef<void(Graph&)> edit) {
  Model edited = package_.model;
  edit(edited.graphs[graph_id()]);
  package_.model.graphs = verified(std::move(edited)).graphs;
  ports().take_types(package_.model.graphs[graph_id()]);
}

void Client::prepare() {
  Model model = package_.model;
  attach_kernels(model, kernels);
  for (const auto& [id, each] : ports_) each.resize(model.graphs[id]);
  auto compiled = std::make_unique<neurun::Compiled>(model, settings);
  session_ = std::make_unique<Session>(compiled->program());
  compiled_ = std::move(compiled);
  for (auto& [id, each] : ports_) each.take_output_shapes(model.graphs[id]);
  select_main();
  state_ = kPrepared;
}

void Client::set_tracing(bool is_on) {
  settings.set("TRACING_MODE", is_on ? "1" : "");
  compiled_->update_tracing(settings);
}

// False if this is a retry with larger buffers, which must not move the variables on again.
bool Client::begin_run() {
  ports().bind_inputs(*session_);
  const bool is_retry =
      undelivered_ && *undelivered_ == std::pair(graph_id(), ports().input_image());
  if (records_ranges && !is_retry) record_ranges();
  undelivered_.reset();
  return !is_retry;
}

void Client::run() {
  if (begin_run()) compiled_->run(*session_);
  finish();
}

// The thread touches no port, so they may be asked about, and resized, while it runs.
void Client::run_async() {
  run_ = std::async(std::launch::async, [this, is_needed = begin_run()] {
    if (is_needed) compiled_->run(*session_);
  });
}

void Client::await() {
  if (!run_.valid()) fail(ErrorCode::invalid_argument, "no run is in progress");
  run_.get();
  finish();
}

void Client::finish() {
  try {
    ports().deliver_outputs(*session_, !keeps_outputs);
  } catch (const StatusError&) {
    if (!package_.model.variables.empty()) undelivered_.emplace(graph_id(), ports().input_image());
    throw;
  }
  state_ = kFinished;
}

void Client::reset_variables() {
  session_->reset_variables();
  undelivered_.reset();
}

const void* Client::output_data(size_t index) {
  if (!keeps_outputs) {
    fail(ErrorCode::invalid_argument, "NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC was not set");
  }
  return ports().output(index).arranged(session_->output_bytes(index).data());
}

TrainSettings Client::train_settings() const {
  if (train_settings_) return *train_settings_;
  return package_.tflite_file ? TrainSettings::stored_in(package_.tflite_file) : TrainSettings{};
}

int32_t Client::operator_count() const {
  return static_cast<int32_t>(std::ranges::count(package_.model.operators, 0, &Origin::subgraph));
}

void Client::prepare_training() {
  training_ =
      std::make_unique<Training>(package_, ports_.at(GraphId::main), train_settings(), settings);
  select_main();
  state_ = kTrainable;
}

void Client::train(bool updates_weights) {
  training_->step(updates_weights);
  state_ = kTrained;
}

void Client::record_ranges() {
  expect_supported(graph_id() == GraphId::main, "ranges are recorded only for the first signature");
  quantizer.record(package_, ports(), settings);
}

void Client::quantize() {
  quantizer.write(package_, ports_.at(GraphId::main), settings);
  load(import_package(quantizer.path));
}

void Client::run_and_quantize() {
  quantizer.check_settings();
  if (!has_switched_ && std::filesystem::exists(quantizer.path)) switch_to_quantized();
  if (has_switched_) return run();
  if (!records_ranges) record_ranges();  // first, since an output may overwrite an input
  run();
  if (!quantizer.has_enough_runs()) return;
  quantizer.write(package_, ports(), settings);
  delete_range_file(settings);
}

// The caller's buffers, shapes and layouts stay. If this throws, so does everything else.
void Client::switch_to_quantized() {
  Client next;
  next.settings = settings;
  next.kernels = kernels;
  next.load(import_package(quantizer.path));
  with_context([&] { return format("'{}' cannot stand in for the model", quantizer.path); },
               [&] {
                 next.retype([&](Graph& graph) { match_edges(graph, ports()); });
                 for (size_t i = 0; i < ports().input_count(); ++i) {
                   next.ports().input(i).tensor.shape = ports().input(i).tensor.shape;
                 }
                 next.prepare();
               });
  next.ports() = std::move(ports());
  package_ = std::move(next.package_);
  ports_ = std::move(next.ports_);
  session_ = std::move(next.session_);
  compiled_ = std::move(next.compiled_);
  undelivered_.reset();
  quantizer.forget_model();
  select_main();
  records_ranges = false;
  has_switched_ = true;
}

NNFW_STATUS in_state(const char* function, nnfw_session* session, unsigned allowed,
                     FunctionRef<void()> work) noexcept {
  const auto checked = [&] {
    not_null(session, "session")->expect_state(allowed);
    work();
  };
  return guarded(function, checked, session != nullptr ? &session->last_error : nullptr);
}

NNFW_STATUS deprecated(const char* function, nnfw_session* session, const char* remedy) noexcept {
  return guarded(
      function, [&] { throw StatusError(NNFW_STATUS_DEPRECATED_API, remedy); },
      session != nullptr ? &session->last_error : nullptr);
}

}  // namespace plait::nnfw
