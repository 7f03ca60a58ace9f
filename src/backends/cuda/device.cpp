#include "backends/cuda/device.h"

#include "backends/cuda/module.h"
#include "backends/cuda/stream.h"

namespace plait::cuda {

Device::Device(const std::string& choice)
    : card_(choose_card(choice)), compiler_(card_.driver_version) {
  int device = 0;
  driver().device(&device, card_.ordinal);
  driver().retain_context(&context_, device);
}

gpu::DeviceMemory Device::allocate(size_t bytes) const {
  if (bytes == 0) return {nullptr, 0};
  const auto shortage = [&] {
    const Current current(context_);
    size_t left = 0;
    size_t all = 0;
    driver().memory_left.attempt(&left, &all);
    return format("{} bytes are needed on {}, which has {} of {} left", bytes,
                  capabilities().description, left, all);
  };
  return {with_context(shortage,
                       [&] { return create(context_, driver().allocate, driver().free, bytes); }),
          bytes, /*is_pointer=*/true};
}

gpu::DeviceMemory Device::allocate_on_host(size_t bytes) const {
  constexpr unsigned kMappedOnDevice = 2;
  if (bytes == 0) return {nullptr, 0};
  return {
      create(context_, driver().allocate_on_host, driver().free_on_host, bytes, kMappedOnDevice),
      bytes};
}

gpu::DeviceMemory Device::store(const void* data, size_t bytes) const {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto* const threads_own_stream = reinterpret_cast<Handle>(2);
  gpu::DeviceMemory memory = allocate(bytes);
  if (bytes == 0) return memory;
  const Current current(context_);
  driver().copy.about("a constant", memory.handle(), data, bytes, threads_own_stream);
  driver().finish_stream(threads_own_stream);
  return memory;
}

bool Device::holds(void* address) const {
  const Current current(context_);
  int ordinal = -1;
  driver().pointer_attribute.attempt(&ordinal, PointerAttribute::device_ordinal, address);
  return ordinal == card_.ordinal;
}

std::optional<gpu::DeviceMemory> Device::borrow(void* address, size_t bytes) const {
  if (bytes == 0) return gpu::DeviceMemory(nullptr, 0);
  if (!holds(address)) return std::nullopt;
  if (!holds(static_cast<std::byte*>(address) + bytes - 1))
    fail(ErrorCode::invalid_argument, "its allocation ends before its {} bytes do", bytes);
  return gpu::DeviceMemory({std::shared_ptr<void>(), address}, bytes, /*is_pointer=*/true);
}

std::unique_ptr<gpu::Program> Device::compile(const gpu::Source& source) const {
  return std::make_unique<Module>(context_, compiler_.compile(source, card_.architecture));
}

std::unique_ptr<gpu::Program> Device::load(const gpu::Source& /*source*/,
                                           std::string_view binary) const {
  try {
    return std::make_unique<Module>(context_, std::string(binary));
  } catch (const Error&) {
    return nullptr;
  }
}

std::unique_ptr<gpu::Stream> Device::open_stream() const {
  return make_stream(context_, capabilities());
}

}  // namespace plait::cuda
