// New values overwrite the old ones in a copy of the file, so fields that plait does not know
// survive. What finds no room there goes in front of the old bytes, with a new root table: offsets
// point forwards, so that can refer to all the old objects.
#include <flatbuffers/flatbuffer_builder.h>

#include "base/arithmetic.h"
#include "export/new_weights.h"
#include "graph/node.h"
#include "import/tflite/metadata_schema.h"
#include "import/tflite/tensors.h"

namespace plait {
namespace {

namespace tfl = tflite::schema;

template <class T>
T peek(const std::string& bytes, size_t position) {
  T value;
  copy_bytes(&value, bytes.data() + position, sizeof value);
  return value;
}

template <class T>
void poke(std::string& bytes, size_t position, T value) {
  copy_bytes(bytes.data() + position, &value, sizeof value);
}

// An appended zip archive may count its offsets from the start of the whole file.
void shift_appended_zip(std::string& file, uint32_t distance) {
  constexpr size_t kEndBytes = 22;  // of the record that ends an archive
  constexpr size_t kEntryBytes = 46;
  constexpr size_t kDirectoryField = 16;
  constexpr size_t kHeaderField = 42;
  const size_t end = file.rfind("PK\5\6");
  if (end == std::string::npos || file.size() - end < kEndBytes) return;
  if (file.size() - end - kEndBytes != peek<uint16_t>(file, end + 20)) return;  // its comment
  const size_t directory = peek<uint32_t>(file, end + kDirectoryField);
  if (directory + peek<uint32_t>(file, end + 12) != end) return;  // its size
  poke<uint32_t>(file, end + kDirectoryField, directory + distance);
  for (size_t entry = directory; entry + kEntryBytes <= end;) {
    poke(file, entry + kHeaderField, peek<uint32_t>(file, entry + kHeaderField) + distance);
    // A name, extra fields and a comment follow.
    entry += kEntryBytes + peek<uint16_t>(file, entry + 28) + peek<uint16_t>(file, entry + 30) +
             peek<uint16_t>(file, entry + 32);
  }
}

void for_each_table(const flat::Tables& tables, FunctionRef<void(const flat::Table&)> visit) {
  for (int i = 0; i < tables.size(); ++i) visit(tables.at(i, "table"));
}

// Builds what goes before a file. To the builder, the old bytes are padding that came first.
class Preface {
 public:
  using Ref = flatbuffers::Offset<void>;

  Preface(size_t old_bytes, size_t new_bytes) : reach_(round_up(old_bytes, kAlignment)) {
    constexpr size_t kRoomForTables = 64 << 20;
    expect_supported(reach_ + new_bytes + kRoomForTables < FLATBUFFERS_MAX_BUFFER_SIZE,
                     "the file would pass 2 GB, which is all that its format can span");
    builder_.TrackMinAlign(kAlignment);  // so the old buffers stay as aligned as they were
    builder_.Pad(reach_);
  }

  Ref old(size_t position) const {
    expect_supported(position < reach_, "the file has tables after its outlying buffers");
    return position == 0 ? 0 : reach_ - position;
  }

  Ref buffer(std::string_view data) {
    builder_.ForceVectorAlignment(data.size(), 1, kAlignment);
    const auto vector = builder_.CreateVector(data.data(), data.size());
    const auto start = builder_.StartTable();
    builder_.AddOffset(field(tfl::buffer::kData.slot), vector.Union());
    return builder_.EndTable(start);
  }

  Ref metadata_entry(const std::string& name, uint32_t buffer) {
    const auto text = builder_.CreateString(name);
    const auto start = builder_.StartTable();
    builder_.AddOffset(field(tfl::metadata_entry::kName.slot), text.Union());
    builder_.AddElement(field(tfl::metadata_entry::kBuffer.slot), buffer, 0U);
    return builder_.EndTable(start);
  }

  // The root is `root` with these two lists. All its fields but the version are references.
  std::string_view finish(const flat::Table& root, const char* identifier,
                          const std::vector<Ref>& buffers, const std::vector<Ref>& metadata) {
    constexpr int kKnownSlots = 10;
    for (int slot = kKnownSlots; slot < 2 * kKnownSlots; ++slot) {
      expect_supported(root.position_of(slot) == 0, "the model has the unknown field {}", slot);
    }
    Ref fields[kKnownSlots];
    for (int slot = 1; slot < kKnownSlots; ++slot) fields[slot] = old(root.target_of(slot));
    fields[tfl::model::kBuffers.slot] = builder_.CreateVector(buffers).Union();
    if (!metadata.empty()) {
      fields[tfl::model::kMetadata.slot] = builder_.CreateVector(metadata).Union();
    }
    const auto start = builder_.StartTable();
    builder_.AddElement(field(tfl::model::kVersion.slot), root[tfl::model::kVersion], 0U);
    for (int slot = 1; slot < kKnownSlots; ++slot) builder_.AddOffset(field(slot), fields[slot]);
    builder_.Finish(Ref(builder_.EndTable(start)), identifier);
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()),
            builder_.GetSize() - reach_};
  }

 private:
  static flatbuffers::voffset_t field(int slot) { return flatbuffers::FieldIndexToOffset(slot); }

  flatbuffers::FlatBufferBuilder builder_;
  size_t reach_;
};

class PatchedFlatFile {
 public:
  explicit PatchedFlatFile(const SharedBytes& bytes)
      : file_(bytes), root_(file_.root()), copy_(bytes.text()) {
    const auto claim = [&](uint32_t buffer) {
      if (buffer != 0) ++readers_[tflite::buffer_at(file_, buffer).data()];
    };
    for_each_table(root_[tfl::model::kSubgraphs], [&](const flat::Table& subgraph) {
      for_each_table(subgraph[tfl::subgraph::kTensors],
                     [&](const flat::Table& tensor) { claim(tensor[tfl::tensor::kBuffer]); });
    });
    for_each_table(root_[tfl::model::kMetadata],
                   [&](const flat::Table& entry) { claim(entry[tfl::metadata_entry::kBuffer]); });
  }

  // Converters let equal constants share their bytes. All but the last of those get new buffers.
  void replace(const NewWeight& weight) {
    const flat::Table main = root_[tfl::model::kSubgraphs].at(0, "subgraph");
    const flat::Table tensor = main[tfl::subgraph::kTensors].at(weight.stored.index, "tensor");
    const SharedBytes old = tflite::buffer_of(file_, tensor);
    const std::string_view values = weight.bytes.text();
    if (old.text().starts_with(values)) return;
    if (--readers_[old.data()] == 0) {
      const size_t position = old.data() - file_.range(0, 0).data();
      return copy_bytes(copy_.data() + position, values.data(), values.size());
    }
    poke(copy_, tensor.position_of(tfl::tensor::kBuffer.slot), add_buffer(values));
  }

  std::string finish(const Texts& metadata) && {
    if (added_.empty() && metadata.empty()) return std::move(copy_);
    for (const auto& [name, text] : metadata) add_buffer(text);
    size_t flat_bytes = copy_.size();
    for_each_outlier([&](size_t, uint64_t offset) { flat_bytes = std::min(flat_bytes, offset); });
    size_t added_bytes = 0;
    for (const std::string_view data : added_) added_bytes += data.size();

    Preface preface(flat_bytes, added_bytes);
    const auto buffers = list_buffers(preface);
    const auto entries = list_metadata(preface, metadata);
    const std::string_view front =
        preface.finish(root_, copy_.substr(4, 4).c_str(), buffers, entries);
    for_each_outlier([&](size_t at, uint64_t offset) { poke(copy_, at, offset + front.size()); });
    shift_appended_zip(copy_, front.size());
    return std::move(copy_.insert(0, front));
  }

 private:
  uint32_t buffer_count() const { return root_[tfl::model::kBuffers].size() + added_.size(); }

  uint32_t add_buffer(std::string_view data) {
    if (buffer_count() == 0) added_.emplace_back();  // the first stands for none
    added_.push_back(data);
    return buffer_count() - 1;
  }

  // Data that lies after the FlatBuffer is known by its offset in the file. `visit` gets the
  // position of each such field, and its value.
  void for_each_outlier(FunctionRef<void(size_t, uint64_t)> visit) {
    const auto in_tables = [&](const flat::Tables& tables, flat::Scalar<uint64_t> field) {
      for_each_table(tables, [&](const flat::Table& table) {
        if (table[field] > 1) visit(table.position_of(field.slot), table[field]);
      });
    };
    in_tables(root_[tfl::model::kBuffers], tfl::buffer::kOffset);
    for_each_table(root_[tfl::model::kSubgraphs], [&](const flat::Table& subgraph) {
      in_tables(subgraph[tfl::subgraph::kOperators], tfl::op::kCustomOptionsOffset);
    });
  }

  std::vector<Preface::Ref> list_buffers(Preface& preface) const {
    std::vector<Preface::Ref> list;
    for_each_table(root_[tfl::model::kBuffers], [&](const flat::Table& buffer) {
      list.push_back(preface.old(buffer.position()));
    });
    for (const std::string_view data : added_) list.push_back(preface.buffer(data));
    return list;
  }

  // The texts are in the last buffers.
  std::vector<Preface::Ref> list_metadata(Preface& preface, const Texts& metadata) const {
    std::vector<Preface::Ref> list;
    for_each_table(root_[tfl::model::kMetadata], [&](const flat::Table& entry) {
      if (metadata.contains(entry[tfl::metadata_entry::kName])) return;
      list.push_back(preface.old(entry.position()));
    });
    uint32_t buffer = buffer_count() - metadata.size();
    for (const auto& [name, text] : metadata)
      list.push_back(preface.metadata_entry(name, buffer++));
    return list;
  }

  flat::File file_;
  flat::Table root_;
  std::string copy_;
  std::map<const std::byte*, int> readers_;  // of the data that starts at each address
  std::vector<std::string_view> added_;      // buffers, numbered on from the file's
};

}  // namespace

std::string tflite_with_weights(const SharedBytes& file, std::span<const NewWeight> weights,
                                const Texts& metadata) {
  PatchedFlatFile patched(file);
  for (const NewWeight& weight : weights) patched.replace(weight);
  return std::move(patched).finish(metadata);
}

}  // namespace plait
