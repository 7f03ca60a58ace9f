#include "compat/nnapi/devices.h"

#include "backends/plugin.h"
#include "compat/neurun/log.h"
#include "compat/neurun/options.h"
#include "compat/nnapi/form.h"
#include "compat/nnapi/status.h"
#include "runtime/backends.h"
#include "runtime/compile.h"
#include "runtime/explain.h"

namespace plait::nnapi {
namespace {

// It runs everything, slowly.
constexpr std::string_view kLastResort = "reference";

std::vector<ANeuralNetworksDevice> find_devices() {
  const neurun::Log log(neurun::Settings::from_environment());
  std::vector<ANeuralNetworksDevice> devices;
  for (const std::string& name : backend_names()) {
    try {
      const BackendInfo info = open_backend(name, {})->info();
      devices.push_back(
          {name, "plait-" + name, format("{}; {}", build_id(), info.device),
           info.uses_host_cores ? ANEURALNETWORKS_DEVICE_CPU : ANEURALNETWORKS_DEVICE_GPU});
    } catch (const Error& error) {
      log("{} is not among the devices: {}", name, error.what());
    }
  }
  return devices;
}

// Finds the operators that fell to other back ends than the chosen ones. A branch or loop is among
// them if anything inside it is.
class StrayFinder {
 public:
  StrayFinder(const Program& program, const std::vector<std::string>& chosen)
      : program_(program), chosen_(chosen) {}

  std::vector<Origin> find(GraphId graph = GraphId::main) {
    const auto& operations = program_.model().graphs[graph].operations;
    std::vector<Origin> found;
    for (const OperationId id : operations.ids()) {
      const Operation& operation = operations[id];
      if (!is_stray(operation, final_choice(program_, graph, id))) continue;
      found.insert(found.end(), operation.origins.begin(), operation.origins.end());
    }
    return found;
  }

 private:
  bool is_stray(const Operation& operation, const Choice& choice) {
    if (const auto* branch = operation.as<If>()) {
      return has_any(branch->then_graph) || has_any(branch->else_graph);
    }
    if (const auto* loop = operation.as<While>()) {
      return has_any(loop->condition) || has_any(loop->body);
    }
    return !choice.is_fixed &&
           std::ranges::count(chosen_, program_.backends()[choice.backend]->info().name) == 0;
  }

  // Remembered, since the paths to a shared graph can double with each level of nesting.
  bool has_any(GraphId graph) {
    if (!answers_.contains(graph)) answers_.emplace(graph, !find(graph).empty());
    return answers_[graph];
  }

  const Program& program_;
  const std::vector<std::string>& chosen_;
  std::map<GraphId, bool> answers_;
};

}  // namespace

std::span<ANeuralNetworksDevice> all_devices() {
  static std::vector<ANeuralNetworksDevice> devices = find_devices();
  return devices;
}

Selection::Selection(std::span<const ANeuralNetworksDevice* const> devices) {
  require_data(!devices.empty(), "the list of devices is empty");
  for (const ANeuralNetworksDevice* device : devices) {
    const std::string& backend = non_null(device, "a device").backend;
    require_data(std::ranges::count(backends_, backend) == 0, "{} is listed twice", device->name);
    backends_.push_back(backend);
  }
  if (std::erase(backends_, kLastResort) > 0) backends_.emplace_back(kLastResort);
}

void Selection::impose_on(neurun::Settings& settings) const {
  for (const auto& [key, value] : settings.values()) {
    if (key.starts_with(neurun::Settings::kOperationPrefix) || key == "DISABLE_COMPILE") {
      settings.set(key, "", neurun::Settings::Source::environment);
    }
  }
  settings.set("BACKENDS", join(backends_, ";"));
}

void Selection::require_enough_for(const Program& program) const {
  const std::vector<Origin> found = StrayFinder(program, backends_).find();
  if (found.empty()) return;
  fail(ErrorCode::unsupported, "the chosen devices cannot run {}; add plait-{} to them",
       found.front(), kLastResort);
}

std::vector<bool> Selection::supported_calls(const Definition& definition) const {
  const std::optional<Model> model = translate_ahead(definition);
  // What an execution will make of such a model is not known yet.
  if (!model) return std::vector(definition.calls.size(), backends_.back() == kLastResort);

  Options options = neurun::backend_options(neurun::Settings::from_environment());
  options.threads = 1;
  options.backends = backends_;
  const auto program = compile(*model, options);
  std::vector<bool> supported(definition.calls.size(), true);
  for (const Origin& origin : StrayFinder(*program, backends_).find()) {
    supported.at(origin.index) = false;
  }
  return supported;
}

}  // namespace plait::nnapi
