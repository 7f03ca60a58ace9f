// One NVIDIA card, with its context and its compiler.
#pragma once

#include "backends/cuda/compiler.h"
#include "backends/cuda/context.h"
#include "backends/cuda/discovery.h"

namespace plait::cuda {

class Device final : public gpu::Device {
 public:
  // See choose_card.
  explicit Device(const std::string& choice);

  const gpu::Capabilities& capabilities() const override { return card_.capabilities; }

  gpu::DeviceMemory allocate(size_t bytes) const override;
  gpu::DeviceMemory allocate_on_host(size_t bytes) const override;
  gpu::DeviceMemory store(const void* data, size_t bytes) const override;
  std::optional<gpu::DeviceMemory> borrow(void* address, size_t bytes) const override;

  std::string_view prelude() const override { return dialect(); }
  std::unique_ptr<gpu::Program> compile(const gpu::Source& source) const override;
  std::unique_ptr<gpu::Program> load(const gpu::Source& source,
                                     std::string_view binary) const override;

  std::unique_ptr<gpu::Stream> open_stream() const override;

 private:
  bool holds(void* address) const;

  Card card_;
  Compiler compiler_;
  Handle context_ = nullptr;
};

}  // namespace plait::cuda
