#include "import/flatbuffer.h"

#include <flatbuffers/table.h>
#include <flatbuffers/verifier.h>

#include <algorithm>

#include "base/error.h"

namespace plait::flat {
namespace {

using flatbuffers::uoffset_t;

// Far more than any converter's sharing of strings and vectors needs.
constexpr size_t kBudgetPerByte = 16;
constexpr size_t kBaseBudget = 16 << 20;

const uint8_t* address(const SharedBytes& bytes, size_t position) {
  return reinterpret_cast<const uint8_t*>(bytes.data()) + position;
}

// A new one for each check, so that its limits on the depth and number of tables never apply.
flatbuffers::Verifier verifier(const SharedBytes& bytes) {
  return {address(bytes, 0), std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)};
}

// The verifier judges alignment by offsets, which holds only if the start is aligned.
SharedBytes aligned(const SharedBytes& bytes) {
  if (is_aligned(bytes.data(), alignof(uoffset_t))) return bytes;
  return SharedBytes::copy_of(bytes.data(), bytes.size());
}

}  // namespace

File::File(const SharedBytes& bytes, size_t overdrawn)
    : bytes_(aligned(bytes)), budget_(kBaseBudget - overdrawn + kBudgetPerByte * bytes.size()) {}

Table File::root() { return {*this, follow(0)}; }

SharedBytes File::range(uint64_t offset, uint64_t size) const {
  check(offset <= bytes_.size() && size <= bytes_.size() - offset);
  return bytes_.slice(offset, size);
}

void File::charge(size_t bytes) {
  if (bytes > budget_) {
    fail(ErrorCode::invalid_model,
         "the file is damaged: it describes far more than it holds, past the limit of {} MiB + {} "
         "times its size",
         kBaseBudget >> 20, kBudgetPerByte);
  }
  budget_ -= bytes;
}

size_t File::overdrawn() const { return kBaseBudget - std::min(kBaseBudget, budget_); }

void File::check(bool sound) const {
  if (sound) return;
  fail(ErrorCode::invalid_model,
       "the file is truncated or damaged: expected data that its {} bytes do not hold",
       bytes_.size());
}

size_t File::follow(size_t position) const {
  const uoffset_t distance = verifier(bytes_).VerifyOffset(position);
  check(distance != 0);
  return position + distance;
}

Table::Table(File& file, size_t position) : file_(&file), position_(position) {
  file.check(verifier(file.bytes_).VerifyTableStart(address(file.bytes_, position)));
}

size_t Table::position_of(int slot) const {
  if (file_ == nullptr) return 0;
  constexpr int kHeaderEntries = 2;  // a vtable opens with its own size and its table's
  const auto* table =
      reinterpret_cast<const flatbuffers::Table*>(address(file_->bytes_, position_));
  const size_t offset =
      table->GetOptionalFieldOffset((kHeaderEntries + slot) * sizeof(flatbuffers::voffset_t));
  return offset == 0 ? 0 : position_ + offset;
}

size_t Table::target_of(int slot) const {
  const size_t position = position_of(slot);
  return position == 0 ? 0 : file_->follow(position);
}

const std::byte* Table::scalar(int slot, size_t size) const {
  const size_t position = position_of(slot);
  if (position == 0) return nullptr;
  file_->check(verifier(file_->bytes_).Verify(position, size));
  return file_->bytes_.data() + position;
}

Table::Extent Table::elements(int slot, size_t element_size) const {
  const size_t vector = target_of(slot);
  if (vector == 0) return {};
  size_t end = 0;
  file_->check(verifier(file_->bytes_)
                   .VerifyVectorOrString(address(file_->bytes_, vector), element_size, &end));
  const size_t first = vector + sizeof(uoffset_t);
  return {first, end - first};
}

std::span<const std::byte> Table::bytes_to_copy(int slot, size_t element_size) const {
  const auto [position, bytes] = elements(slot, element_size);
  if (bytes == 0) return {};
  file_->charge(bytes);
  return file_->bytes_.span().subspan(position, bytes);
}

std::string Table::operator[](String field) const {
  const std::span<const std::byte> text = bytes_to_copy(field.slot, 1);
  const auto* first = reinterpret_cast<const char*>(text.data());
  return {first, first + text.size()};
}

SharedBytes Table::operator[](Blob field) const {
  const auto [position, bytes] = elements(field.slot, 1);
  return bytes == 0 ? SharedBytes() : file_->range(position, bytes);
}

Table Table::operator[](Child field) const {
  const size_t target = target_of(field.slot);
  return target == 0 ? Table() : Table(*file_, target);
}

Tables Table::operator[](Children field) const {
  const auto [position, bytes] = elements(field.slot, sizeof(uoffset_t));
  return bytes == 0 ? Tables() : Tables(*file_, position, bytes / sizeof(uoffset_t));
}

Table Tables::at(int64_t index, const char* what) const {
  if (index < 0 || index >= count_) {
    fail(ErrorCode::invalid_model, "there is no {} {}; the file has {}", what, index, count_);
  }
  return {*file_, file_->follow(position_ + index * sizeof(uoffset_t))};
}

}  // namespace plait::flat
