// OrtKeyValuePairs. None of its functions returns a status, so a client could not be told that they
// were missing.

#include "graph/model.h"
#include "slots.h"

namespace plait::ort {
namespace {

struct Pairs {
  Texts entries;
  std::vector<const char*> keys;
  std::vector<const char*> values;

  // Null removes the key.
  void set(const char* key, const char* value) {
    if (value != nullptr) entries[key] = value;
    if (value == nullptr) entries.erase(key);
    keys.clear();
    values.clear();
    for (const auto& [each, text] : entries) {
      keys.push_back(each.c_str());
      values.push_back(text.c_str());
    }
  }
};

}  // namespace

Slots pair_slots() {
  using List = const char* const*;
  return {
      plain("CreateKeyValuePairs", [](Pairs** made) noexcept { *made = new (std::nothrow) Pairs; }),
      plain("AddKeyValuePair",
            [](Pairs* pairs, const char* key, const char* value) { pairs->set(key, value); }),
      plain("RemoveKeyValuePair", [](Pairs* pairs, const char* key) { pairs->set(key, nullptr); }),
      plain("GetKeyValue",
            [](const Pairs* pairs, const char* key) {
              const auto found = pairs->entries.find(key);
              return found != pairs->entries.end() ? found->second.c_str() : nullptr;
            }),
      plain("GetKeyValuePairs",
            [](const Pairs* pairs, List* keys, List* values, size_t* count) {
              *keys = pairs->keys.data();
              *values = pairs->values.data();
              *count = pairs->keys.size();
            }),
      releaser<Pairs>("ReleaseKeyValuePairs"),
  };
}

}  // namespace plait::ort
