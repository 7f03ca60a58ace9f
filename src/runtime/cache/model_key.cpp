#include "runtime/cache/model_key.h"

#include "base/shared_library.h"

namespace plait {

std::string circumstances_of(const Options& options, const Resources& resources) {
  std::string text(own_build_id());
  const auto add = [&](std::string_view fact) { (text += fact) += '\0'; };
  add(format("{} {}", resources.pool.threads(), options.optimize));
  for (const auto& backend : resources.lineup.all) {
    const BackendInfo info = backend->info();
    add(info.name);
    add(info.device);
  }
  for (const Rule& rule : options.rules.list) add(rule.text);
  for (const auto& [key, value] : options.backend_options) {
    add(key);
    add(value);
  }
  return text;
}

std::string entry_name(const Model& model, const std::string& circumstances) {
  constexpr size_t kSampledBytes = 64;
  constexpr size_t kSampledTensors = 16;
  Digest name = digest_of(circumstances);
  const auto mix = [&](std::string_view bytes) { name = digest_of(bytes, name[0]); };
  for (const Graph& graph : model.graphs) {
    for (const auto* edge : {&graph.inputs, &graph.outputs}) {
      for (const TensorId id : *edge) mix(graph.tensors[id].name + to_string(graph.tensors[id]));
    }
    // The last ones, since a model that was trained further may differ in its head alone.
    size_t samples = 0;
    for (auto operation = graph.operations.end(); operation != graph.operations.begin();) {
      for (const TensorId id : (--operation)->inputs) {
        if (id == kAbsent || graph.tensors[id].constant.size() < kSampledBytes) continue;
        if (samples++ < kSampledTensors)
          mix(graph.tensors[id].constant.text().substr(0, kSampledBytes));
      }
    }
    mix(format("{} {}", graph.tensors.size(), graph.operations.size()));
  }
  return format("{:016x}", name[0]);
}

ModelKey::ModelKey(const Model& model, const std::string& circumstances, uint64_t seed)
    : seed_(seed),
      files_(model.mapped_files),
      outline_{digest_of(circumstances, seed), digest_of(model.graphs, constants_, seed)} {}

size_t ModelKey::constant_bytes() const {
  size_t bytes = 0;
  for (const SharedBytes& constant : constants_.all()) bytes += constant.size();
  return bytes;
}

// The files' pages are released every so often, since few of them will be needed again.
Digest ModelKey::digest(ThreadPool* pool) const {
  constexpr size_t kFewestReleasedBytes = 256 << 10;
  const size_t batch = std::max<size_t>(4 << 20, constant_bytes() / 8);
  size_t held = 0;
  const auto release = [&] {
    for (const auto& each : files_) {
      if (const auto file = each.lock()) SharedBytes::mapped(file).release_pages();
    }
    held = 0;
  };
  std::vector<Digest> parts(outline_.begin(), outline_.end());
  for (const SharedBytes& constant : constants_.all()) {
    parts.push_back({constant.size()});
    for (std::string_view rest = constant.text(); !rest.empty();) {
      const std::string_view part = rest.substr(0, batch);
      parts.push_back(digest_in_parts(part, seed_, pool));
      rest.remove_prefix(part.size());
      if ((held += part.size()) >= batch) release();
    }
  }
  if (held >= kFewestReleasedBytes) release();
  return digest_of(parts, seed_);
}

}  // namespace plait
