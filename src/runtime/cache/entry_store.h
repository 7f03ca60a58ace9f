// An entry of the model cache, as the weight cache sees it.
#pragma once

#include <unistd.h>

#include "runtime/cache/entry_writer.h"

namespace plait {

class EntryStore final : public WeightStore {
 public:
  // The forms lie in `file`, which is null if the entry is new. `constants` are the optimized
  // graphs'.
  EntryStore(SharedBytes file, std::span<const CacheEntry::Form> forms, Constants constants,
             std::unique_ptr<EntryWriter> writer, ThreadPool& pool);
  EntryStore(const EntryStore&) = delete;
  EntryStore& operator=(const EntryStore&) = delete;
  ~EntryStore() override;

  std::optional<size_t> number_of(const SharedBytes& constant) const override {
    return constants_.number_of(constant);
  }
  SharedBytes find(const SharedBytes& constant, const std::string& form) override;
  void add(const SharedBytes& constant, const std::string& form, SharedBytes packed) override;
  void release_memory() override;

 private:
  bool is_forked() const { return getpid() != process_; }
  std::optional<CacheEntry::FormKey> key_of(const SharedBytes& constant,
                                            const std::string& form) const;

  pid_t process_ = getpid();
  SharedBytes file_;
  std::map<CacheEntry::FormKey, CacheEntry::Piece> forms_;
  Constants constants_;
  std::unique_ptr<EntryWriter> writer_;
  ThreadPool& pool_;
};

}  // namespace plait
