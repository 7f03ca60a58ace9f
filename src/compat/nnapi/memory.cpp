#include "compat/nnapi/memory.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "compat/nnapi/operand_type.h"
#include "compat/nnapi/status.h"

namespace plait::nnapi {
namespace {

void check_range(size_t offset, size_t length, size_t size, const char* whole) {
  require_data(offset <= size && length <= size - offset,
               "{} bytes at offset {} do not fit in {}, which has {}", length, offset, whole, size);
}

}  // namespace

Memory::Memory(int descriptor, size_t offset, size_t size, int protection)
    : protection_(protection) {
  struct stat status {};
  require_data(fstat(descriptor, &status) == 0, "{} is not an open file descriptor", descriptor);
  require_data(size > 0, "the size is 0");
  // Touching a mapping beyond the end of its file would raise SIGBUS.
  check_range(offset, size, S_ISREG(status.st_mode) ? status.st_size : PTRDIFF_MAX, "the file");

  const size_t lead = offset % sysconf(_SC_PAGESIZE);
  const size_t mapped = lead + size;
  void* start =
      mmap(nullptr, mapped, protection, MAP_SHARED, descriptor, static_cast<off_t>(offset - lead));
  if (start == MAP_FAILED) {
    throw Failure(ANEURALNETWORKS_UNMAPPABLE,
                  "cannot map the file: " + std::system_category().message(errno));
  }
  owner_ = std::shared_ptr<void>(start, [mapped](void* mapping) { munmap(mapping, mapped); });
  bytes_ = {static_cast<std::byte*>(start) + lead, size};
}

Memory::Memory(Description description)
    : protection_(PROT_READ | PROT_WRITE), description_(std::move(description)) {
  const std::optional<size_t> size = known_bytes(description_->type);
  require(size.has_value(), ANEURALNETWORKS_OP_FAILED,
          "the shape {} is not fully known; set the dimensions",
          as_shape(description_->type.dimensions));
  const auto storage = std::make_shared<AlignedBytes>(*size);
  owner_ = storage;
  bytes_ = {storage->data(), *size};
}

std::span<std::byte> Memory::part(size_t offset, size_t length, Side side) const {
  require_data(!description_,
               "memory from a description serves only its roles, with offset 0 and length 0");
  require_access(side);
  check_range(offset, length, bytes_.size(), "the memory");
  return bytes_.subspan(offset, length);
}

std::span<std::byte> Memory::whole(const Role& role) const {
  require_data(description_ && std::ranges::count(description_->roles, role) > 0,
               "the memory was not described for {} {} of this compilation", name_of(role.side),
               role.index);
  return bytes_;
}

void Memory::copy_from(const Memory& source) {
  require_data(source.has_contents(), "nothing has been written to the source");
  source.require_access(Side::input);
  require_access(Side::output);
  require_data(source.bytes_.size() == bytes_.size(),
               "the source has {} bytes, but the destination has {}", source.bytes_.size(),
               bytes_.size());
  if (description_ && source.description_) {
    Operand common = description_->type;
    learn_type(common, source.description_->type);
  }
  std::memmove(bytes_.data(), source.bytes_.data(), bytes_.size());
  is_written_ = true;
}

void Memory::require_access(Side side) const {
  const bool writes = side == Side::output;
  require_data((protection_ & (writes ? PROT_WRITE : PROT_READ)) != 0,
               "the memory was mapped without {}", writes ? "PROT_WRITE" : "PROT_READ");
}

}  // namespace plait::nnapi
