// New values overwrite the old ones in a copy of the file. What finds no room there goes into a
// Preface, with a new root table.
#include <set>

#include "export/appended_zip.h"
#include "export/new_weights.h"
#include "export/new_weights/preface.h"
#include "graph/node.h"
#include "import/tflite/metadata_schema.h"
#include "import/tflite/tensors.h"

namespace plait {
namespace {

namespace tfl = tflite::schema;

template <class T>
void poke(std::string& bytes, size_t position, T value) {
  copy_bytes(bytes.data() + position, &value, sizeof value);
}

void for_each_table(const flat::Tables& tables, FunctionRef<void(const flat::Table&)> visit) {
  for (int i = 0; i < tables.size(); ++i) visit(tables.at(i, "table"));
}

class PatchedFlatFile {
 public:
  explicit PatchedFlatFile(const SharedBytes& bytes)
      : file_(bytes),
        root_(file_.root()),
        main_(root_[tfl::model::kSubgraphs].at(0, "subgraph")),
        copy_(bytes.text()) {}

  // Converters let equal constants share their bytes. All but the last of those get new buffers.
  std::string with_weights(std::span<const NewWeight> weights, const Texts& metadata) && {
    std::map<const std::byte*, int> readers = count_readers();
    for (const auto& [stored, bytes] : weights) {
      const flat::Table tensor = main_tensor(stored.index);
      const SharedBytes old = tflite::buffer_of(file_, tensor);
      if (old.text().starts_with(bytes.text())) continue;
      if (--readers[old.data()] == 0) {
        const size_t position = old.data() - file_.range(0, 0).data();
        copy_bytes(copy_.data() + position, bytes.data(), bytes.size());
      } else {
        poke(copy_, tensor.position_of(tfl::tensor::kBuffer.slot), add_buffer(bytes.text()));
      }
    }
    if (added_.empty() && metadata.empty()) return std::move(copy_);

    for (const auto& [name, text] : metadata) add_buffer(text);
    Preface preface = open_preface();
    return finish(preface, {{tfl::model::kBuffers.slot, list_buffers(preface)},
                            {tfl::model::kMetadata.slot, list_metadata(preface, metadata)}});
  }

  std::string with_untied_weights(const std::set<int32_t>& chosen) && {
    constexpr int kSubgraphLinks = 5;  // a number follows, which means another thing in circle
    Preface preface = open_preface();
    std::vector<Preface::Ref> tensors = preface.old(main_[tfl::subgraph::kTensors]);
    std::vector<bool> is_read(tensors.size());
    for_each_table(main_[tfl::subgraph::kOperators], [&](const flat::Table& op) {
      const std::vector<int32_t> inputs = op[tfl::op::kInputs];
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (!chosen.contains(inputs[i])) continue;
        if (is_read[inputs[i]]) {
          const size_t first_input = op.target_of(tfl::op::kInputs.slot) + sizeof(uint32_t);
          poke<int32_t>(copy_, first_input + i * sizeof(int32_t), tensors.size());
          tensors.push_back(twin_of(preface, main_tensor(inputs[i]), tensors.size()));
        }
        is_read[inputs[i]] = true;
      }
    });
    std::vector<Preface::Ref> subgraphs = preface.old(root_[tfl::model::kSubgraphs]);
    subgraphs[0] = preface.table(links_of(preface, main_, 0, kSubgraphLinks,
                                          {{tfl::subgraph::kTensors.slot, preface.list(tensors)}}));
    return finish(preface, {{tfl::model::kSubgraphs.slot, preface.list(subgraphs)}});
  }

 private:
  using Links = std::vector<Preface::Link>;

  flat::Table main_tensor(int32_t index) const {
    return main_[tfl::subgraph::kTensors].at(index, "tensor");
  }

  // It shares the buffer.
  static Preface::Ref twin_of(Preface& preface, const flat::Table& tensor, size_t index) {
    using namespace tfl::tensor;
    return preface.table({{kShape.slot, preface.old(tensor.target_of(kShape.slot))},
                          {kName.slot, preface.text(format("{}_{}", tensor[kName], index))}},
                         {{kType.slot, tensor[kType]}, {kBuffer.slot, tensor[kBuffer]}});
  }

  // Of the data that starts at each address.
  std::map<const std::byte*, int> count_readers() {
    std::map<const std::byte*, int> readers;
    const auto count_in = [&](const flat::Tables& tables, flat::Scalar<uint32_t> buffer) {
      for_each_table(tables, [&](const flat::Table& table) {
        if (table[buffer] != 0) ++readers[tflite::buffer_at(file_, table[buffer]).data()];
      });
    };
    for_each_table(root_[tfl::model::kSubgraphs], [&](const flat::Table& subgraph) {
      count_in(subgraph[tfl::subgraph::kTensors], tfl::tensor::kBuffer);
    });
    count_in(root_[tfl::model::kMetadata], tfl::metadata_entry::kBuffer);
    return readers;
  }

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

  Preface open_preface() {
    uint64_t flat_bytes = copy_.size();
    for_each_outlier([&](size_t, uint64_t offset) { flat_bytes = std::min(flat_bytes, offset); });
    size_t added_bytes = 0;
    for (const std::string_view data : added_) added_bytes += data.size();
    return {flat_bytes, added_bytes};
  }

  Preface::Ref list_buffers(Preface& preface) const {
    std::vector<Preface::Ref> buffers = preface.old(root_[tfl::model::kBuffers]);
    for (const std::string_view data : added_) {
      buffers.push_back(preface.table({{tfl::buffer::kData.slot, preface.data(data)}}));
    }
    return preface.list(buffers);
  }

  // The texts are in the last buffers.
  Preface::Ref list_metadata(Preface& preface, const Texts& metadata) const {
    using namespace tfl::metadata_entry;
    std::vector<Preface::Ref> entries;
    for_each_table(root_[tfl::model::kMetadata], [&](const flat::Table& entry) {
      if (!metadata.contains(entry[kName])) entries.push_back(preface.old(entry.position()));
    });
    uint32_t buffer = buffer_count() - metadata.size();
    for (const auto& [name, text] : metadata) {
      entries.push_back(
          preface.table({{kName.slot, preface.text(name)}}, {{kBuffer.slot, buffer++}}));
    }
    return preface.list(entries);
  }

  // `links`, and the old table's own in all other slots of that range.
  static Links links_of(const Preface& preface, const flat::Table& table, int first, int end,
                        Links links) {
    for (int slot = first; slot < end; ++slot) {
      if (std::ranges::count(links, slot, &Preface::Link::slot) > 0) continue;
      links.push_back({slot, preface.old(table.target_of(slot))});
    }
    return links;
  }

  std::string finish(Preface& preface, Links changes) {
    constexpr int kModelSlots = 10;  // all but the version are links
    for (int slot = kModelSlots; slot < 2 * kModelSlots; ++slot) {
      expect_supported(root_.position_of(slot) == 0, "the model has the unknown field {}", slot);
    }
    const Preface::Ref root =
        preface.table(links_of(preface, root_, 1, kModelSlots, std::move(changes)),
                      {{tfl::model::kVersion.slot, root_[tfl::model::kVersion]}});
    const std::string_view front = preface.finish(root, copy_.substr(4, 4).c_str());
    for_each_outlier([&](size_t at, uint64_t offset) { poke(copy_, at, offset + front.size()); });
    const size_t zip_start = copy_.size() - appended_zip_at(copy_, 0).size();
    copy_.replace(zip_start, std::string::npos, appended_zip_at(copy_, front.size() + zip_start));
    return std::move(copy_.insert(0, front));
  }

  flat::File file_;
  flat::Table root_;
  flat::Table main_;
  std::string copy_;
  std::vector<std::string_view> added_;  // buffers, numbered on from the file's
};

}  // namespace

std::string tflite_with_weights(const SharedBytes& file, std::span<const NewWeight> weights,
                                const Texts& metadata) {
  return PatchedFlatFile(file).with_weights(weights, metadata);
}

std::string tflite_with_untied_weights(const SharedBytes& file,
                                       std::span<const StoredFloats> constants) {
  std::set<int32_t> chosen;
  for (const StoredFloats& constant : constants) chosen.insert(constant.index);
  return PatchedFlatFile(file).with_untied_weights(chosen);
}

}  // namespace plait
