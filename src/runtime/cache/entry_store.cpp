#include "runtime/cache/entry_store.h"

namespace plait {

EntryStore::EntryStore(SharedBytes file, std::span<const CacheEntry::Form> forms,
                       Constants constants, std::unique_ptr<EntryWriter> writer, ThreadPool& pool)
    : file_(std::move(file)),
      constants_(std::move(constants)),
      writer_(std::move(writer)),
      pool_(pool) {
  for (const auto& [key, packed] : forms) forms_.emplace(key, packed);
}

// The writer's thread was not forked, and may have been in the middle of anything.
EntryStore::~EntryStore() {
  if (is_forked()) std::ignore = writer_.release();
}

SharedBytes EntryStore::find(const SharedBytes& constant, const std::string& form) {
  const auto key = forms_.empty() ? std::nullopt : key_of(constant, form);
  const auto found = key ? forms_.find(*key) : forms_.end();
  if (found == forms_.end() || !found->second.is_sound(&pool_)) return {};
  return found->second.bytes;
}

void EntryStore::add(const SharedBytes& constant, const std::string& form, SharedBytes packed) {
  const auto key = key_of(constant, form);
  if (key && !is_forked()) writer_->add({*key, {std::move(packed)}});
}

void EntryStore::release_memory() {
  if (!is_forked()) writer_->finish();
  file_.release_pages();
}

// A function's table is a form of no constant.
std::optional<CacheEntry::FormKey> EntryStore::key_of(const SharedBytes& constant,
                                                      const std::string& form) const {
  const std::optional<size_t> number = constant ? number_of(constant) : SIZE_MAX;
  if (!number) return std::nullopt;
  return CacheEntry::FormKey{*number, digest_of(form)};
}

}  // namespace plait
