// One file of the model cache: a model's optimized graphs, and the forms of its packed weights.
//
// After a header, it holds pieces that each start on a multiple of kAlignment. Whatever points to a
// piece has its checksum. Numbers are in the processor's own order.
//
//   header     "plaitmdl", the version, the seed, the model's digest, and the next three pieces
//   graphs     see graph_codec.h
//   constants  for each of the graphs': a range in one of the imported model's, or else a piece
//   forms      for each: its constant's number, the digest of its name, and a piece
//   the pieces of the forms, in the order of their first use, and then those of the constants
#pragma once

#include <optional>
#include <vector>

#include "base/digest.h"
#include "base/disk_cache.h"

namespace plait {

inline Digest checksum_of(std::string_view bytes, ThreadPool* pool = nullptr) {
  return digest_in_parts(bytes, 0, pool);
}

struct CacheEntry {
  static constexpr uint64_t kVersion = 1;

  struct Piece {
    SharedBytes bytes;
    std::optional<Digest> checksum;  // if it comes from a file

    bool is_sound(ThreadPool* pool = nullptr) const {
      return checksum == checksum_of(bytes.text(), pool);
    }
  };

  struct Constant {
    static constexpr uint64_t kOwn = UINT64_MAX;

    uint64_t source = kOwn;  // the number of the imported constant in which it lies
    uint64_t offset = 0;
    uint64_t size = 0;
    Piece own;
  };

  struct FormKey {
    uint64_t constant;
    Digest name;

    auto operator<=>(const FormKey&) const = default;
  };

  struct Form {
    FormKey key;
    Piece packed;
  };

  uint64_t seed = 0;
  Digest model{};
  Piece graphs;
  std::vector<Constant> constants;
  std::vector<Form> forms;

  // Nothing unless the file is of this version, and its tables are sound. Each other piece is left
  // for its user to check, so that a form costs nothing unless it is needed.
  static std::optional<CacheEntry> parse(const SharedBytes& file);
  // False if it would take more than `most_bytes`, or cannot be written.
  bool write(const DiskCache& folder, const std::string& name, size_t most_bytes) const;
};

}  // namespace plait
