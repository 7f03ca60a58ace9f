#include "checkpoint.h"

#include "base/image.h"
#include "graph/node.h"

namespace plait::nnfw {
namespace {

// The blocks follow it. Each is a list of offsets from the start of the file, and then the tensors.
struct CheckpointHeader {
  static constexpr uint16_t kMagic = 429;
  static constexpr uint8_t kVersion = 1;

  uint16_t magic = kMagic;
  uint8_t version = kVersion;
  uint8_t unused = 0;
  uint32_t first_moments = 0;  // or the footer, if there are none
  uint32_t second_moments = 0;
  uint32_t footer = 0;
  uint32_t tensors = 0;
};

struct CheckpointFooter {
  uint32_t steps = 0;
  uint32_t epoch = 0;
};

void expect_sound_checkpoint(bool is_sound) {
  expect(is_sound, "the checkpoint is truncated or damaged");
}

template <class T>
T read_at(const SharedBytes& file, size_t position) {
  expect_sound_checkpoint(position + sizeof(T) <= file.size());
  T value;
  copy_bytes(&value, file.data() + position, sizeof value);
  return value;
}

Checkpoint::Block read_block(const SharedBytes& file, size_t start, size_t end, size_t count) {
  size_t next = start + count * sizeof(uint32_t);
  expect_sound_checkpoint(next <= end && end <= file.size());
  Checkpoint::Block block;
  for (size_t i = 0; i < count; ++i) {
    const size_t entry = start + i * sizeof(uint32_t);
    const size_t stop = i + 1 < count ? read_at<uint32_t>(file, entry + sizeof(uint32_t)) : end;
    expect_sound_checkpoint(read_at<uint32_t>(file, entry) == next && next <= stop && stop <= end);
    block.push_back(file.slice(next, stop - next));
    next = stop;
  }
  return block;
}

// Returns where it ends.
uint32_t append_block(std::string& file, const Checkpoint::Block& block) {
  size_t next = file.size() + block.size() * sizeof(uint32_t);
  for (const SharedBytes& tensor : block) {
    file += image_of(static_cast<uint32_t>(next));
    next += tensor.size();
  }
  expect_supported(next <= UINT32_MAX, "the checkpoint would pass 4 GB, which its format cannot");
  for (const SharedBytes& tensor : block) file += tensor.text();
  return next;
}

}  // namespace

Checkpoint Checkpoint::parse(const SharedBytes& file) {
  const auto header = read_at<CheckpointHeader>(file, 0);
  expect(header.magic == CheckpointHeader::kMagic, "this is no checkpoint of onert's");
  expect_supported(header.version == CheckpointHeader::kVersion,
                   "the checkpoint has version {}; expected {}", header.version,
                   CheckpointHeader::kVersion);
  const bool has_moments = header.second_moments != 0;
  expect_sound_checkpoint(header.footer + sizeof(CheckpointFooter) == file.size() &&
                          (has_moments || header.first_moments == header.footer));
  Checkpoint checkpoint{read_block(file, sizeof header, header.first_moments, header.tensors)};
  if (has_moments) {
    checkpoint.moments = {
        read_block(file, header.first_moments, header.second_moments, header.tensors),
        read_block(file, header.second_moments, header.footer, header.tensors)};
  }
  checkpoint.steps = read_at<CheckpointFooter>(file, header.footer).steps;
  return checkpoint;
}

std::string Checkpoint::serialized() const {
  CheckpointHeader header{.tensors = static_cast<uint32_t>(constants.size())};
  std::string file(sizeof header, '\0');
  header.footer = header.first_moments = append_block(file, constants);
  if (!moments.empty()) {
    header.second_moments = append_block(file, moments[0]);
    header.footer = append_block(file, moments[1]);
  }
  file += image_of(CheckpointFooter{steps});
  file.replace(0, sizeof header, image_of(header));
  return file;
}

}  // namespace plait::nnfw
