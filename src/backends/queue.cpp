#include "backends/queue.h"

#include "base/huge_pages.h"

namespace plait {
namespace {

class HostMemory final : public Memory {
 public:
  explicit HostMemory(size_t size) : bytes_(size) { populate(bytes_.tail()); }
  std::byte* host() const override { return bytes_.data(); }

 private:
  PagedBytes bytes_;
};

}  // namespace

std::unique_ptr<Memory> Queue::allocate(size_t bytes) {
  return std::make_unique<HostMemory>(bytes);
}

void Queue::upload(const Tensor& tensor, const std::byte* from, const Buffer& to) {
  copy_bytes(to.host, from, tensor.bytes());
}

void Queue::download(const Tensor& tensor, const Buffer& from, std::byte* to) {
  copy_bytes(to, from.host, tensor.bytes());
}

void Queue::copy(const Tensor& tensor, const Buffer& from, const Buffer& to) {
  copy_bytes(to.host, from.host, tensor.bytes());
}

}  // namespace plait
