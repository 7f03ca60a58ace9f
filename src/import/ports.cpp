#include "import/ports.h"

namespace plait {
namespace {

// By a signature's name for it, or else the tensor's own.
size_t output_named(const Model& model, const std::string& name) {
  for (const Signature& signature : model.signatures) {
    const auto found = signature.outputs.find(name);
    if (signature.graph == GraphId::main && found != signature.outputs.end()) return found->second;
  }
  std::vector<std::string> names;
  for (const TensorId id : model.main().outputs) {
    if (model.main().tensors[id].name == name) return names.size();
    names.push_back(format("'{}'", model.main().tensors[id].name));
  }
  fail(ErrorCode::invalid_argument, "there is no output named '{}'; the model has {}", name,
       join(names));
}

void renumber_outputs(Signature& signature, const std::vector<size_t>& kept) {
  for (const auto& [name, position] : std::exchange(signature.outputs, {})) {
    const auto found = std::ranges::find(kept, position);
    if (found != kept.end()) signature.outputs[name] = found - kept.begin();
  }
}

Model with_own_outputs(const Model& model, const Ports& ports) {
  if (!ports.overrides.empty()) {
    fail(ErrorCode::invalid_argument, "a {} model has no initializers to override", model.format);
  }
  if (ports.outputs.empty()) return model;
  Model chosen = model;
  chosen.main().outputs.clear();
  std::vector<size_t> kept;
  for (const std::string& name : ports.outputs) {
    kept.push_back(output_named(model, name));
    chosen.main().outputs.push_back(model.main().outputs[kept.back()]);
  }
  for (Signature& signature : chosen.signatures) {
    if (signature.graph == GraphId::main) renumber_outputs(signature, kept);
  }
  return chosen;
}

}  // namespace

Model with_ports(const Model& model, const Ports& ports) {
  if (!model.translate) return with_own_outputs(model, ports);
  model.check_files();
  Model chosen = model.translate(ports);
  chosen.custom_ops = model.custom_ops;
  chosen.custom_ops.take_declarations(chosen.graphs, chosen.operators);
  chosen.is_on_disk = model.is_on_disk;
  chosen.mapped_files = model.mapped_files;
  return chosen;
}

}  // namespace plait
