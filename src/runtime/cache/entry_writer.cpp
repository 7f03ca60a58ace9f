#include "runtime/cache/entry_writer.h"

#include <set>

namespace plait {
namespace {

// Long enough for most first runs, which may pack more.
constexpr std::chrono::milliseconds kPauseBeforeWriting(500);
// Less is packed about as fast as an entry is opened.
constexpr size_t kFewestEntryBytes = 32 << 10;
// So many bytes are hashed in the time that it takes to pack one.
constexpr size_t kHashedForOnePacked = 8;
// Less is hashed about as fast as a thread is started.
constexpr size_t kFewestBytesHashedLater = 512 << 10;
// Each write looks at them all.
constexpr size_t kMostEntries = 1024;

}  // namespace

EntryWriter::EntryWriter(CacheSlot slot, CacheEntry entry, std::optional<ModelKey> key,
                         const Model& model)
    : slot_(std::move(slot)),
      entry_(std::move(entry)),
      key_(std::move(key)),
      files_{.mapped_files = model.mapped_files},
      job_(kPauseBeforeWriting, [this] { work(); }) {
  if (!key_) return;
  fewest_bytes_ = std::max(kFewestEntryBytes, key_->constant_bytes() / kHashedForOnePacked);
  for (const CacheEntry::Constant& each : entry_.constants) bytes_ += each.own.bytes.size();
  // The key holds on to the imported constants, so it goes soon even if nothing is ever written.
  key_->constant_bytes() < kFewestBytesHashedLater ? take_digest() : job_.request();
}

void EntryWriter::add(CacheEntry::Form form) {
  const std::lock_guard lock(mutex_);
  bytes_ += form.packed.bytes.size();
  unwritten_.push_back(std::move(form));
  if (bytes_ >= fewest_bytes_) job_.request();
}

void EntryWriter::work() noexcept {
  try {
    if (key_) take_digest();
    std::unique_lock lock(mutex_);
    if (bytes_ < fewest_bytes_) return;
    std::vector<CacheEntry::Form> forms = std::exchange(unwritten_, {});
    const bool may_fit = bytes_ <= slot_.most_bytes();
    lock.unlock();
    if (may_fit) write(std::move(forms));
  } catch (const std::exception&) {
    return;  // the next start does without
  }
}

void EntryWriter::take_digest() {
  entry_.model = key_->digest();
  key_.reset();
}

// The forms that the file has already stay, but for those that were damaged and so made again.
void EntryWriter::write(std::vector<CacheEntry::Form> forms) const {
  const std::optional<CacheEntry> older = CacheEntry::parse(slot_.folder.map_private(slot_.name));
  if (older && older->model == entry_.model &&
      older->graphs.bytes.text() == entry_.graphs.bytes.text()) {
    forms.insert(forms.end(), older->forms.begin(), older->forms.end());
  }
  CacheEntry entry = entry_;
  std::set<CacheEntry::FormKey> keys;
  for (CacheEntry::Form& form : forms) {
    if (keys.insert(form.key).second) entry.forms.push_back(std::move(form));
  }
  files_.check_files();  // or else the forms may not be of the bytes that the digest is of
  if (!entry.write(slot_.folder, slot_.name, slot_.most_bytes())) return;
  slot_.folder.trim(CacheSlot::kEnding, slot_.limit, kMostEntries);
}

}  // namespace plait
