// OrtModelMetadata.

#include "base/text.h"
#include "inference.h"
#include "slots.h"

namespace plait::ort {
namespace {

struct Metadata {
  Texts provenance;
  Texts custom;

  std::string_view field(std::string_view key) const {
    const auto found = provenance.find(key);
    return found != provenance.end() ? found->second : std::string_view();
  }
};

// A slot has no state, so its key comes as a type.
template <class Key>
Slot text_getter(std::string_view name, Key /*key*/) {
  return checked(name, [](const Metadata& about, Allocator& allocator, char*& text) {
    text = copy_of_text(allocator, about.field(Key()())).release();
  });
}

char** copy_of_keys(const Texts& texts, Allocator& allocator) {
  if (texts.empty()) return nullptr;
  std::vector<Allocation<char>> keys;
  for (const auto& [key, value] : texts) keys.push_back(copy_of_text(allocator, key));
  Allocation<char*> list = allocate<char*>(allocator, keys.size());
  std::ranges::transform(keys, list.get(), &Allocation<char>::release);
  return list.release();
}

}  // namespace

Slots metadata_slots() {
  using Own = const Metadata&;
  return {
      checked("SessionGetModelMetadata",
              [](const SessionHandle& session, Metadata*& made) {
                made = new Metadata{session->model().provenance, session->model().metadata};
              }),
      releaser<Metadata>("ReleaseModelMetadata"),
      text_getter("ModelMetadataGetProducerName", [] { return "producer"; }),
      text_getter("ModelMetadataGetGraphName", [] { return "graph"; }),
      text_getter("ModelMetadataGetDomain", [] { return "domain"; }),
      text_getter("ModelMetadataGetDescription", [] { return "description"; }),
      text_getter("ModelMetadataGetGraphDescription", [] { return "graph_description"; }),
      checked("ModelMetadataGetVersion",
              [](Own about, int64_t& version) {
                version = parse_integer(about.field("version")).value_or(INT64_MAX);
              }),
      checked("ModelMetadataLookupCustomMetadataMap",
              [](Own about, Allocator& allocator, std::string_view key, char*& text) {
                const auto found = about.custom.find(key);
                text = found != about.custom.end()
                           ? copy_of_text(allocator, found->second).release()
                           : nullptr;
              }),
      checked("ModelMetadataGetCustomMetadataMapKeys",
              [](Own about, Allocator& allocator, char**& keys, int64_t& count) {
                keys = copy_of_keys(about.custom, allocator);
                count = std::ssize(about.custom);
              }),
  };
}

}  // namespace plait::ort
