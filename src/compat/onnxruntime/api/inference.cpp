#include "inference.h"

#include "import/ports.h"

namespace plait::ort {
namespace {

Logger logger_for(const Environment& environment, const Logger& own) {
  Logger logger = own.function != nullptr ? own : environment.logger;
  logger.least_severity =
      own.least_severity >= 0 ? own.least_severity : environment.logger.least_severity;
  if (!own.id.empty()) logger.id = own.id;
  return logger;
}

std::map<std::string_view, size_t> positions_of(const Graph& graph,
                                                const std::vector<TensorId>& ids) {
  std::map<std::string_view, size_t> positions;
  for (size_t i = 0; i < ids.size(); ++i) positions.emplace(graph.tensors[ids[i]].name, i);
  return positions;
}

[[noreturn]] void refuse_name(const char* kind, std::string_view name,
                              const std::map<std::string_view, size_t>& known) {
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const auto& [each, position] : known) names.push_back(format("'{}'", each));
  fail(ErrorCode::invalid_argument, "there is no {} named '{}'; the model has {}", kind, name,
       join(names));
}

void bind_feed(plait::Session& session, size_t index, const Value& value) {
  const Tensor& input = session.input(index);
  if (value.dtype != input.dtype) {
    fail(ErrorCode::invalid_argument, "input '{}' is {}, but got {}", input.name, input.dtype,
         value.dtype);
  }
  // ONNX Runtime does not check a scalar's shape, so clients give it as [1].
  const bool is_scalar = input.rank() == 0 && !input.open_shape && product(value.shape) == 1;
  if (value.shape != input.shape && !is_scalar) session.resize_input(index, value.shape);
  value.memory.gpu() ? session.bind_device_input(index, value.data.get(), value.bytes())
                     : session.bind_input(index, value.data.get(), value.bytes());
}

// Returns the position of an input that is on a GPU, if there is one.
std::optional<size_t> bind_feeds(plait::Session& session, std::span<const Feed> feeds) {
  std::optional<size_t> on_gpu;
  std::vector<bool> is_fed(session.input_count());
  for (const Feed& feed : feeds) {
    const size_t index = session.find_input(feed.name);
    bind_feed(session, index, *feed.value);
    is_fed[index] = true;
    if (feed.value->memory.gpu()) on_gpu = index;
  }
  // An earlier run's buffer is still bound, and may be gone.
  for (size_t i = 0; i < is_fed.size(); ++i) {
    if (!is_fed[i])
      fail(ErrorCode::invalid_argument, "input '{}' is missing", session.input(i).name);
  }
  return on_gpu;
}

const MemoryInfo& memory_of(const Fetch& fetch) {
  return fetch.given ? fetch.given->memory : fetch.memory;
}

// The output as it lies in the Session. It outlasts the next run only if it has an owner.
Value output_of(plait::Session& session, size_t index, const Fetch& fetch) {
  const Tensor& output = session.output(index);
  Value value{output.dtype, output.shape};
  if (const std::shared_ptr<Memory> memory = session.device_output(index)) {
    value.memory = memory_of(fetch);
    value.data = {memory, memory->device_address()};
  } else if (auto taken = fetch.given ? nullptr : session.take_output(index)) {
    value.data = std::move(taken);
  } else {
    value.data = {std::shared_ptr<void>(),
                  const_cast<std::byte*>(session.output_bytes(index).data())};
  }
  return value;
}

// The client's own tensor is filled after the run, since it may be an input too.
Value delivered(Value output, const Fetch& fetch, void* stream) {
  const bool is_owned = output.data.use_count() > 0;
  if (!fetch.given && is_owned && output.memory.gpu() == fetch.memory.gpu()) return output;
  Value target =
      fetch.given ? *fetch.given : Value::allocated(output.dtype, output.shape, fetch.memory);
  with_context([&] { return format("output '{}'", fetch.name); },
               [&] { copy_value(output, target, stream); });
  return target;
}

}  // namespace

Inference::Inference(const Environment& environment, SessionOptions options, Opener open)
    : given_(std::move(options)) {
  if (!given_.has_own_threads) given_.settings.threads = environment.threading.threads;
  const Translation translation = translate(given_.settings);
  const Logger logger = logger_for(environment, given_.logger);
  for (const std::string& warning : translation.warnings) logger.warn(warning);
  for (const auto& [key, value] : translation.options) set_option(options_, key, value);
  stream_ = reinterpret_cast<void*>(translation.stream);  // NOLINT(performance-no-int-to-ptr)

  model_ = open(parse_external_data(translation.external_data));
  for (const std::string& library : translation.custom_libraries) model_.custom_ops.load(library);
  inputs_ = positions_of(model_.main(), model_.main().inputs);
  outputs_ = positions_of(model_.main(), model_.main().outputs);
  std::vector<Feed> none;
  variant_for(add_initializers(none));
}

Dimensions Inference::dimensions(const Tensor& port) const {
  Dimensions dimensions = dimensions_of(port);
  for (Dimension& each : dimensions) {
    const auto fixed = given_.lengths.find(each.name);
    if (fixed != given_.lengths.end()) each = {fixed->second};
  }
  return dimensions;
}

void Inference::check_input(std::string_view name) const {
  if (!inputs_.contains(name) && std::ranges::count(model_.overridable, name, &Tensor::name) == 0)
    refuse_name("input", name, inputs_);
}

size_t Inference::find_output(std::string_view name) const {
  const auto found = outputs_.find(name);
  if (found == outputs_.end()) refuse_name("output", name, outputs_);
  return found->second;
}

// Returns the names of all the initializers that the feeds then override.
std::vector<std::string> Inference::add_initializers(std::vector<Feed>& feeds) const {
  for (const Feed& feed : feeds) check_input(feed.name);
  for (const auto& [name, value] : given_.initializers) {
    if (std::ranges::count(feeds, name, &Feed::name) == 0) feeds.push_back({name, &value});
  }
  std::vector<std::string> overrides;
  for (const Feed& feed : feeds) {
    if (!inputs_.contains(feed.name)) overrides.emplace_back(feed.name);
  }
  std::ranges::sort(overrides);
  return overrides;
}

Inference::Variant& Inference::variant_for(const std::vector<std::string>& overrides) {
  if (const auto known = variants_.find(overrides); known != variants_.end()) return known->second;
  auto program = compile(overrides.empty() ? model_ : with_ports(model_, {overrides}), options_);
  return variants_[overrides] = {std::move(program)};
}

std::vector<Value> Inference::run(std::vector<Feed> feeds, std::span<const Fetch> fetches,
                                  RunOptions* options) {
  const std::vector<std::string> overrides = add_initializers(feeds);
  std::unique_lock turn(turn_, std::defer_lock);
  if (!model_.variables.empty()) turn.lock();

  std::unique_lock lock(mutex_);
  Variant& variant = variant_for(overrides);
  if (variant.idle.empty()) variant.idle.emplace_back(variant.program);
  std::list<plait::Session> borrowed;
  borrowed.splice(borrowed.end(), variant.idle, variant.idle.begin());
  lock.unlock();

  const auto give_back = [&](plait::Session* session) {
    session->give_up_outputs();
    session->keep_variables();  // a failed run has at most drawn some numbers
    lock.lock();
    variant.idle.splice(variant.idle.begin(), borrowed);
  };
  const std::unique_ptr<plait::Session, decltype(give_back)> session(&borrowed.front(), give_back);
  return run_on(*session, feeds, fetches, options);
}

std::vector<Value> Inference::run_on(plait::Session& session, std::span<const Feed> feeds,
                                     std::span<const Fetch> fetches, RunOptions* options) const {
  const std::optional<size_t> beside = bind_feeds(session, feeds);
  std::map<size_t, const Fetch*> first_fetches;
  for (const Fetch& fetch : fetches) first_fetches.emplace(find_output(fetch.name), &fetch);
  for (size_t i = 0; i < session.output_count(); ++i) {
    const auto found = first_fetches.find(i);
    const bool stays = beside && found != first_fetches.end() && memory_of(*found->second).gpu();
    stays ? session.keep_output_beside(i, *beside) : session.bind_output(i, nullptr, 0);
  }
  session.set_stream(stream_);
  options != nullptr ? options->run(session) : session.run();

  std::map<size_t, Value> outputs;  // each can be taken only once, but may be fetched twice
  for (const auto& [index, fetch] : first_fetches)
    outputs[index] = output_of(session, index, *fetch);
  std::vector<Value> values;
  for (const Fetch& fetch : fetches)
    values.push_back(delivered(outputs[find_output(fetch.name)], fetch, stream_));
  if (options != nullptr && options->releases_memory()) session.release_memory();
  return values;
}

}  // namespace plait::ort
