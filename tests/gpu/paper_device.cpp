#include "paper_device.h"

#include <gtest/gtest.h>

#include <cstring>

namespace plait::test {
namespace {

// A byte for each one of the allocation, which is 1 once that has been written.
using Marks = std::vector<char>;

void touch(const gpu::Operand& operand, const char* name) {
  const gpu::Address start = operand.region.start;
  const size_t bytes = operand.region.bytes;
  if (bytes == 0) return;
  ASSERT_NE(start.buffer, nullptr) << name;
  Marks& all = *static_cast<Marks*>(start.buffer);
  ASSERT_LE(start.offset + bytes, all.size()) << name;
  char* first = all.data() + start.offset;
  if (operand.is_written) std::memset(first, 1, bytes);
  EXPECT_EQ(std::memchr(first, 0, bytes), nullptr) << name << " reads what nothing wrote";
}

struct PaperProgram final : gpu::Program {
  explicit PaperProgram(std::string made = "") : code(std::move(made)) {}
  int largest_group() const override { return 1024; }
  std::string binary() const override { return code; }

  std::string code;
};

struct PaperCommand final : gpu::Command {
  explicit PaperCommand(std::function<void()> work) : perform(std::move(work)) {}
  void enqueue() override { perform(); }

  std::function<void()> perform;
};

class PaperStream final : public gpu::Stream {
 public:
  explicit PaperStream(Tally& tally) : tally_(tally) {}

  std::shared_ptr<std::byte> map(const gpu::DeviceMemory& memory) override {
    const auto bytes = std::make_shared<AlignedBytes>(memory.size());
    return {bytes, bytes->data()};
  }
  void write(gpu::Address to, std::span<const std::byte> from, const char* name) override {
    touch(gpu::writing({to, from.size()}), name);
  }
  void read(gpu::Address from, std::span<std::byte> to, const char* name) override {
    touch(gpu::reading({from, to.size()}), name);
    std::memset(to.data(), 0, to.size());
  }
  void copy(gpu::Address from, gpu::Address to, size_t bytes, const char* name) override {
    touch(gpu::reading({from, bytes}), name);
    touch(gpu::writing({to, bytes}), name);
  }

  std::unique_ptr<gpu::Command> prepare(const gpu::Launch& launch) override {
    return std::make_unique<PaperCommand>([this, launch] {
      tally_.launches.push_back(launch);
      for (const auto& argument : launch.arguments) {
        if (const auto* operand = std::get_if<gpu::Operand>(&argument))
          touch(*operand, launch.kernel.name);
      }
    });
  }
  std::unique_ptr<gpu::Command> record(std::vector<gpu::Command*> commands) override {
    ++tally_.recordings;
    const std::shared_ptr<gpu::Command> list = Stream::record(std::move(commands));
    return std::make_unique<PaperCommand>([this, list] {
      ++tally_.replays;
      list->enqueue();
    });
  }

  void signal(Event /*event*/) override {}
  void wait(Event /*event*/) override {}
  void flush() override {}
  void finish() override {}

 private:
  Tally& tally_;
};

class PaperDevice final : public gpu::Device {
 public:
  PaperDevice(Tally& tally, PaperGpu gpu) : tally_(tally), gpu_(std::move(gpu)) {}

  const gpu::Capabilities& capabilities() const override { return gpu_.capabilities; }

  gpu::DeviceMemory allocate(size_t bytes) const override {
    return {std::make_shared<Marks>(bytes, 0), bytes};
  }
  gpu::DeviceMemory allocate_on_host(size_t bytes) const override { return store(nullptr, bytes); }
  gpu::DeviceMemory store(const void* /*data*/, size_t bytes) const override {
    return {std::make_shared<Marks>(bytes, 1), bytes};
  }

  std::string_view prelude() const override { return gpu_.prelude; }
  std::unique_ptr<gpu::Program> compile(const gpu::Source& source) const override {
    if (gpu_.compile) return std::make_unique<PaperProgram>(gpu_.compile(source, false));
    ++tally_.programs;
    return std::make_unique<PaperProgram>();
  }
  std::unique_ptr<gpu::Program> load(const gpu::Source& source,
                                     std::string_view /*binary*/) const override {
    return std::make_unique<PaperProgram>(gpu_.compile(source, true));
  }

  std::unique_ptr<gpu::Stream> open_stream() const override {
    return std::make_unique<PaperStream>(tally_);
  }

 private:
  Tally& tally_;
  PaperGpu gpu_;
};

}  // namespace

std::shared_ptr<const Backend> paper_backend(Tally& tally, const PluginSettings& settings,
                                             const PaperGpu& gpu) {
  return gpu::make_backend(std::make_shared<PaperDevice>(tally, gpu), settings);
}

}  // namespace plait::test
