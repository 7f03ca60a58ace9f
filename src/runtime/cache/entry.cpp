#include "runtime/cache/entry.h"

#include "base/arithmetic.h"
#include "graph/node.h"

namespace plait {
namespace {

using Piece = CacheEntry::Piece;

constexpr std::array kEntryMagic{'p', 'l', 'a', 'i', 't', 'm', 'd', 'l'};

struct StoredPiece {
  uint64_t offset;
  uint64_t size;
  Digest checksum;
};

struct StoredHeader {
  std::array<char, 8> magic;
  uint64_t version;
  uint64_t seed;
  Digest model;
  StoredPiece graphs;
  StoredPiece constants;
  StoredPiece forms;
};

struct StoredConstant {
  uint64_t source;
  StoredPiece piece;  // only a range, if it has a source
};

struct StoredForm {
  CacheEntry::FormKey key;
  StoredPiece piece;
};

template <class T>
std::string_view text_of_items(std::span<T> items) {
  static_assert(std::has_unique_object_representations_v<T>);
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

Piece piece_in(const SharedBytes& file, const StoredPiece& stored) {
  expect(stored.offset <= file.size() && stored.size <= file.size() - stored.offset,
         "the entry ends too soon");
  return {file.slice(stored.offset, stored.size), stored.checksum};
}

template <class Row>
std::vector<Row> table_in(const SharedBytes& file, const StoredPiece& stored) {
  const Piece table = piece_in(file, stored);
  expect(table.is_sound(), "a table is damaged");
  std::vector<Row> rows(table.bytes.size() / sizeof(Row));
  copy_bytes(rows.data(), table.bytes.data(), rows.size() * sizeof(Row));
  return rows;
}

CacheEntry parse_entry(const SharedBytes& file) {
  StoredHeader header{};
  copy_bytes(&header, file.data(), std::min(sizeof header, file.size()));
  expect(header.magic == kEntryMagic && header.version == CacheEntry::kVersion,
         "the entry is of another format");
  CacheEntry entry{header.seed, header.model, piece_in(file, header.graphs)};
  for (const auto& [source, piece] : table_in<StoredConstant>(file, header.constants)) {
    const bool is_own = source == CacheEntry::Constant::kOwn;
    entry.constants.push_back(
        {source, piece.offset, piece.size, is_own ? piece_in(file, piece) : Piece()});
  }
  for (const auto& [key, piece] : table_in<StoredForm>(file, header.forms)) {
    entry.forms.push_back({key, piece_in(file, piece)});
  }
  return entry;
}

// Lines up what is to be written, without copying it.
class FileLayout {
 public:
  // The bytes may yet be filled in, so they get no checksum.
  StoredPiece place(std::string_view bytes) {
    static constexpr std::array<char, kAlignment> kZeros{};
    const size_t room = round_up(bytes.size(), kAlignment);
    parts_.push_back(bytes);
    parts_.emplace_back(kZeros.data(), room - bytes.size());
    return {std::exchange(size_, size_ + room), bytes.size()};
  }

  // A piece from an older file keeps its checksum, and so any damage stays known.
  StoredPiece place(const Piece& piece) {
    StoredPiece stored = place(piece.bytes.text());
    stored.checksum = piece.checksum ? *piece.checksum : checksum_of(piece.bytes.text());
    return stored;
  }

  size_t size() const { return size_; }
  std::span<const std::string_view> parts() const { return parts_; }

 private:
  std::vector<std::string_view> parts_;
  size_t size_ = 0;
};

}  // namespace

std::optional<CacheEntry> CacheEntry::parse(const SharedBytes& file) {
  if (!file) return std::nullopt;
  try {
    return parse_entry(file);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool CacheEntry::write(const DiskCache& folder, const std::string& name, size_t most_bytes) const {
  StoredHeader header{kEntryMagic, kVersion, seed, model};
  std::vector<StoredConstant> constant_rows(constants.size());
  std::vector<StoredForm> form_rows(forms.size());
  const std::string_view constant_table = text_of_items(std::span(constant_rows));
  const std::string_view form_table = text_of_items(std::span(form_rows));

  FileLayout layout;
  layout.place(text_of_items(std::span(&header, 1)));
  header.graphs = layout.place(graphs);
  header.constants = layout.place(constant_table);
  header.forms = layout.place(form_table);
  for (size_t i = 0; i < forms.size(); ++i) {
    form_rows[i] = {forms[i].key, layout.place(forms[i].packed)};
  }
  for (size_t i = 0; i < constants.size(); ++i) {
    const auto& [source, offset, size, own] = constants[i];
    constant_rows[i] = {source,
                        source == Constant::kOwn ? layout.place(own) : StoredPiece{offset, size}};
  }
  header.constants.checksum = checksum_of(constant_table);
  header.forms.checksum = checksum_of(form_table);
  return layout.size() <= most_bytes && folder.write_private(name, layout.parts());
}

}  // namespace plait
