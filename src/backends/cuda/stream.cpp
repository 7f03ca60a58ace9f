#include "backends/cuda/stream.h"

#include "backends/cuda/graphs.h"

namespace plait::cuda {
namespace {

// It neither waits for the default stream nor holds that up.
constexpr unsigned kNonBlocking = 1;
constexpr unsigned kWithoutTiming = 2;

class CardStream final : public gpu::Stream {
 public:
  CardStream(Handle context, const gpu::Capabilities& device)
      : context_(context),
        stream_(create(context, driver().create_stream, driver().destroy_stream, kNonBlocking)),
        graphs_(context, stream_.get(), device.starts_launches_early),
        callers_event_(new_event()) {
    for (Owned& event : events_) event = new_event();
  }
  ~CardStream() override {
    const Current current(context_);
    driver().finish_stream.attempt(stream_.get());
  }

  std::shared_ptr<std::byte> map(const gpu::DeviceMemory& memory) override {
    return {std::shared_ptr<void>(), static_cast<std::byte*>(memory.handle())};
  }

  void write(gpu::Address to, std::span<const std::byte> from, const char* name) override {
    move(from.data(), pointer_to(to), from.size(), name);
  }
  void read(gpu::Address from, std::span<std::byte> to, const char* name) override {
    move(pointer_to(from), to.data(), to.size(), name);
  }
  void copy(gpu::Address from, gpu::Address to, size_t bytes, const char* name) override {
    move(pointer_to(from), pointer_to(to), bytes, name);
  }

  std::unique_ptr<gpu::Command> prepare(const gpu::Launch& launch) override {
    return std::make_unique<PreparedLaunch>(launch, context_, stream_.get());
  }

  std::unique_ptr<gpu::Command> record(std::vector<gpu::Command*> commands) override {
    std::vector<const PreparedLaunch*> launches(commands.size());
    std::ranges::transform(commands, launches.begin(),
                           [](gpu::Command* each) { return static_cast<PreparedLaunch*>(each); });
    return graphs_.record(launches);
  }

  void follow(void* other) override {
    const Current current(context_);
    driver().record_event.about("the caller's stream", callers_event_.get(), other);
    driver().make_stream_wait(stream_.get(), callers_event_.get(), 0);
  }

  void signal(Event event) override {
    const Current current(context_);
    driver().record_event(handle_for(event), stream_.get());
  }

  void wait(Event event) override {
    const Current current(context_);
    driver().wait_for_event(handle_for(event));
  }

  void flush() override {}

  void finish() override {
    const Current current(context_);
    driver().finish_stream(stream_.get());
  }

 private:
  Owned new_event() const {
    return create(context_, driver().create_event, driver().destroy_event, kWithoutTiming);
  }

  // An old event's place is taken by a later one, which does as well to wait for.
  Handle handle_for(Event event) const {
    return events_[static_cast<uint64_t>(event) % events_.size()].get();
  }

  void move(const std::byte* from, std::byte* to, size_t bytes, const char* name) const {
    const Current current(context_);
    driver().copy.about(name, to, from, bytes, stream_.get());
  }

  Handle context_;
  Owned stream_;
  Graphs graphs_;
  Owned callers_event_;
  std::array<Owned, 8> events_;
};

}  // namespace

std::unique_ptr<gpu::Stream> make_stream(Handle context, const gpu::Capabilities& device) {
  return std::make_unique<CardStream>(context, device);
}

}  // namespace plait::cuda
