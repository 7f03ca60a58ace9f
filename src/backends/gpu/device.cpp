#include "backends/gpu/device.h"

#include <algorithm>
#include <bit>

namespace plait::gpu {
namespace {

class CommandList final : public Command {
 public:
  explicit CommandList(std::vector<Command*> commands) : commands_(std::move(commands)) {}

  void enqueue() override {
    for (Command* command : commands_) command->enqueue();
  }

 private:
  std::vector<Command*> commands_;
};

}  // namespace

int Capabilities::group_size() const {
  // Whole warps or wavefronts on every GPU, yet few enough for the registers of a small one.
  constexpr size_t kGroupSize = 64;
  // The most that such a kernel takes: a tile of sixteen sums.
  constexpr size_t kLocalBytesPerItem = 64;
  const auto most = std::min<size_t>(
      {kGroupSize, static_cast<size_t>(largest_group), local_bytes / kLocalBytesPerItem});
  return static_cast<int>(std::bit_floor(std::max<size_t>(most, 1)));
}

std::unique_ptr<Command> Stream::record(std::vector<Command*> commands) {
  return std::make_unique<CommandList>(std::move(commands));
}

}  // namespace plait::gpu
