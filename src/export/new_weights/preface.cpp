#include "export/new_weights/preface.h"

#include "base/arithmetic.h"
#include "graph/node.h"

namespace plait {

Preface::Preface(size_t old_bytes, size_t data_bytes) : reach_(round_up(old_bytes, kAlignment)) {
  constexpr size_t kRoomForTables = 64 << 20;
  expect_supported(reach_ + data_bytes + kRoomForTables < FLATBUFFERS_MAX_BUFFER_SIZE,
                   "the file would pass 2 GB, which is all that its format can span");
  builder_.TrackMinAlign(kAlignment);
  builder_.Pad(reach_);
}

Preface::Ref Preface::old(size_t position) const {
  expect_supported(position < reach_, "the file has tables among its outlying buffers");
  return position == 0 ? 0 : reach_ - position;
}

std::vector<Preface::Ref> Preface::old(const flat::Tables& tables) const {
  std::vector<Ref> items(tables.size());
  for (int i = 0; i < tables.size(); ++i) items[i] = old(tables.at(i, "table").position());
  return items;
}

Preface::Ref Preface::data(std::string_view bytes) {
  builder_.PreAlign(bytes.size(), kAlignment);
  return builder_.CreateVector(bytes.data(), bytes.size()).Union();
}

Preface::Ref Preface::text(const std::string& text) { return builder_.CreateString(text).Union(); }

Preface::Ref Preface::list(const std::vector<Ref>& items) {
  return builder_.CreateVector(items).Union();
}

Preface::Ref Preface::table(const std::vector<Link>& links, std::initializer_list<Number> numbers) {
  using flatbuffers::FieldIndexToOffset;
  const auto start = builder_.StartTable();
  for (const auto& [slot, target] : links) builder_.AddOffset(FieldIndexToOffset(slot), target);
  for (const auto& [slot, value] : numbers) builder_.AddElement(FieldIndexToOffset(slot), value);
  return builder_.EndTable(start);
}

std::string_view Preface::finish(Ref root, const char* identifier) {
  builder_.Finish(root, identifier);
  return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize() - reach_};
}

}  // namespace plait
