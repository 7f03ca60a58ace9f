#include "runtime/cache/model_cache.h"

#include <filesystem>

#include "base/shared_library.h"
#include "graph/verify.h"
#include "runtime/cache/entry_store.h"

namespace plait {
namespace {

// Under a memory limit, the rewrites depend on it, and a whole entry might not fit.
bool may_be_cached(const Model& model, const Options& options, const Resources& resources) {
  return model.is_on_disk && !options.memory_limit && !resources.disk.folder().empty() &&
         model.file_bytes <= options.cache_limit / 2 && !own_build_id().empty();
}

SharedBytes restore_constant(const CacheEntry::Constant& constant, const Constants& imported,
                             ThreadPool& pool) {
  if (constant.source == CacheEntry::Constant::kOwn) {
    expect(constant.own.is_sound(&pool), "a constant is damaged");
    constant.own.bytes.release_pages();
    return constant.own.bytes;
  }
  const SharedBytes& whole = imported.all().at(constant.source);
  expect(constant.offset <= whole.size() && constant.size <= whole.size() - constant.offset,
         "a constant lies outside its source");
  return whole.slice(constant.offset, constant.size);
}

// Nothing if the entry is another model's, or is damaged.
std::optional<Model> restore_model(const Model& model, const ModelKey& key, const CacheEntry& entry,
                                   Constants& constants, ThreadPool& pool) {
  if (key.digest(&pool) != entry.model || !entry.graphs.is_sound()) return std::nullopt;
  try {
    for (const CacheEntry::Constant& each : entry.constants) {
      constants.add(restore_constant(each, key.constants(), pool));
    }
    expect(constants.all().size() == entry.constants.size(), "two constants are the same");
    return verified(with_graphs(model, decode(entry.graphs.bytes.text(), constants.all())));
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

CacheEntry new_entry(const Graphs& graphs, const ModelKey& key, Constants& constants) {
  // Biases and the like. In the model's file, each would bring back the pages around it.
  constexpr size_t kMostCopiedBytes = 8 << 10;
  const auto text = std::make_shared<std::string>(encode(graphs, constants));
  CacheEntry entry{.seed = key.seed(), .graphs = {{text, std::as_bytes(std::span(*text))}}};
  for (const SharedBytes& constant : constants.all()) {
    const std::optional<size_t> source = key.constants().around(constant);
    if (!source || constant.size() <= kMostCopiedBytes) {
      entry.constants.push_back({.own = {constant}});
      continue;
    }
    const size_t offset = constant.data() - key.constants().all()[*source].data();
    entry.constants.push_back({*source, offset, constant.size()});
  }
  return entry;
}

}  // namespace

Model with_cached_graphs(const Model& model, const Options& options, Resources& resources,
                         FunctionRef<Graphs()> optimize) {
  if (!may_be_cached(model, options, resources)) return with_graphs(model, optimize());
  // The entry is written later, when the working folder may be another.
  std::error_code lost;
  const auto folder = std::filesystem::absolute(resources.disk.folder() + "/models", lost);
  const std::string circumstances = circumstances_of(options, resources);
  const CacheSlot slot{DiskCache(folder.string()),
                       entry_name(model, circumstances) + CacheSlot::kEnding, options.cache_limit};

  SharedBytes file = slot.folder.map_private(slot.name);
  std::optional<CacheEntry> entry = CacheEntry::parse(file);
  ModelKey key(model, circumstances, entry ? entry->seed : random_seed());
  Constants constants;
  std::optional<Model> result;
  if (entry) result = restore_model(model, key, *entry, constants, resources.pool);
  const bool is_new = !result;
  if (is_new) {
    result = with_graphs(model, optimize());
    file = {};
    constants = {};
    entry = new_entry(result->graphs, key, constants);
  }
  if (const auto mapped = file.mapped_file()) result->mapped_files.emplace_back(mapped);

  const std::vector<CacheEntry::Form> forms = std::exchange(entry->forms, {});
  auto writer = std::make_unique<EntryWriter>(
      slot, std::move(*entry), is_new ? std::optional(std::move(key)) : std::nullopt, *result);
  resources.weights.use_store(std::make_shared<EntryStore>(file, forms, std::move(constants),
                                                           std::move(writer), resources.pool));
  return std::move(*result);
}

}  // namespace plait
