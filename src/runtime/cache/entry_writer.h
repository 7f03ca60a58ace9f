// Writes a model's entry, and writes it again when there are new forms.
//
// No first result waits for that. It happens in the background once nothing has been packed for a
// moment, or else when the Program goes. A child of fork() must neither use nor destroy a writer.
#pragma once

#include "base/delayed_job.h"
#include "runtime/cache/entry.h"
#include "runtime/cache/model_key.h"

namespace plait {

// Where a model's entry belongs.
struct CacheSlot {
  static constexpr const char* kEnding = ".compiled";

  DiskCache folder;
  std::string name;
  size_t limit;  // on the bytes of all entries

  // A larger one would push out most of the others.
  size_t most_bytes() const { return limit / 2; }
};

class EntryWriter {
 public:
  // `entry` has no forms. It comes with a `key` if it is new, and then lacks the digest too.
  EntryWriter(CacheSlot slot, CacheEntry entry, std::optional<ModelKey> key, const Model& model);

  void add(CacheEntry::Form form);
  void finish() { job_.finish(); }

 private:
  void work() noexcept;
  void take_digest();
  void write(std::vector<CacheEntry::Form> forms) const;

  CacheSlot slot_;
  CacheEntry entry_;
  std::optional<ModelKey> key_;
  Model files_;  // has only those of the model
  size_t fewest_bytes_ = 0;

  std::mutex mutex_;
  size_t bytes_ = 0;  // that this process has had to make
  std::vector<CacheEntry::Form> unwritten_;
  DelayedJob job_;
};

}  // namespace plait
