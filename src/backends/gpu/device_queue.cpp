#include "backends/gpu/device_queue.h"

#include "base/arithmetic.h"

namespace plait::gpu {

DeviceQueue::DeviceQueue(std::shared_ptr<const Device> device, Transfers transfers)
    : device_(std::move(device)),
      error_flag_(*device_),
      stream_(device_->open_stream()),
      transfers_(std::move(transfers)) {}

std::unique_ptr<Memory> DeviceQueue::allocate(size_t bytes) {
  return std::make_unique<DeviceMemory>(device_->allocate_arena(bytes));
}

std::unique_ptr<Memory> DeviceQueue::borrow(void* address, size_t bytes) {
  std::optional<DeviceMemory> memory = device_->borrow(address, bytes);
  return memory ? std::make_unique<DeviceMemory>(*std::move(memory)) : nullptr;
}

void DeviceQueue::follow(void* stream) {
  submit_held_tasks();
  stream_->follow(stream);
}

void DeviceQueue::upload(const Tensor& tensor, const std::byte* from, const Buffer& to) {
  const std::span all(from, tensor.bytes());
  if (all.empty()) return;
  if (!transfers_.are_staged) {
    submit_held_tasks();
    has_unsignalled_transfers_ = true;
    return stream_->write(Address::of(to), all, tensor.name.c_str());
  }
  // The host's end is free as soon as it has been copied, so this needs no event.
  if (staging_ && staging_->will_deliver_into(all)) finish();
  if (is_launched(all.size())) {
    const std::span copy = staging_for(all.size()).copy_of(all);
    return launch_transfer(staging_->address_of(copy.data()), Address::of(to), all.size(),
                           LaunchTask::Kind::upload);
  }
  submit_held_tasks();
  for (size_t done = 0; done < all.size(); done += Staging::kPieceBytes) {
    const std::span piece = all.subspan(done, std::min(all.size() - done, Staging::kPieceBytes));
    stream_->write(Address::of(to) + done, staging_for(piece.size()).copy_of(piece),
                   tensor.name.c_str());
  }
}

void DeviceQueue::download(const Tensor& tensor, const Buffer& from, std::byte* to) {
  const std::span all(to, tensor.bytes());
  if (is_launched(all.size())) {
    Staging& staging = staging_for(all.size());
    signal_transfers();  // so that the next event comes after this one
    const std::span room = staging.room_for(all, next_event());
    return launch_transfer(Address::of(from), staging.address_of(room.data()), all.size(),
                           LaunchTask::Kind::download);
  }
  submit_held_tasks();
  const size_t most = transfers_.are_staged ? Staging::kBytes : all.size();
  for (size_t done = 0; done < all.size(); done += most) {
    std::span piece = all.subspan(done, std::min(all.size() - done, most));
    if (transfers_.are_staged) piece = staging_for(piece.size()).room_for(piece, next_event());
    has_unsignalled_transfers_ = true;
    stream_->read(Address::of(from) + done, piece, tensor.name.c_str());
  }
}

void DeviceQueue::copy(const Tensor& tensor, const Buffer& from, const Buffer& to) {
  submit_held_tasks();
  stream_->copy(Address::of(from), Address::of(to), tensor.bytes(), tensor.name.c_str());
}

Staging& DeviceQueue::staging_for(size_t bytes) {
  if (!staging_) staging_.emplace(*device_, *stream_);
  if (!staging_->has_room_for(bytes)) finish();
  return *staging_;
}

// A larger one gains more from travelling in pieces while the host copies the next.
bool DeviceQueue::is_launched(size_t transfer_bytes) const {
  return transfers_.kernel && transfer_bytes > 0 && transfer_bytes <= 2 * Staging::kPieceBytes;
}

void DeviceQueue::launch_transfer(Address from, Address to, size_t bytes, LaunchTask::Kind kind) {
  constexpr size_t kMostKept = 4096;
  constexpr size_t kBytesPerItem = 16;
  if (transfer_tasks_.size() >= kMostKept && held_.empty()) transfer_tasks_.clear();
  std::unique_ptr<LaunchTask>& task = transfer_tasks_[{from, to, bytes}];
  if (!task) {
    const Kernel& kernel = transfers_.kernel.value();
    const Launch launch{
        kernel,
        divide_up(bytes, kBytesPerItem * kernel.group),
        {by_value(static_cast<uint32_t>(bytes)), reading({from, bytes}), writing({to, bytes})}};
    task = make_task({&launch, 1}, kind);
  }
  run(*task);
}

std::unique_ptr<LaunchTask> DeviceQueue::make_task(std::span<const Launch> launches,
                                                   LaunchTask::Kind kind) {
  std::vector<std::unique_ptr<Command>> commands;
  for (const Launch& launch : launches) commands.push_back(stream_->prepare(launch));
  return std::make_unique<LaunchTask>(*this, ++tasks_made_, std::move(commands), kind);
}

void DeviceQueue::run(LaunchTask& task) {
  held_.push_back(&task);
  if (!holds_tasks_) submit_held_tasks();
}

void DeviceQueue::record_or_replay(FunctionRef<void()> enqueue) {
  holds_tasks_ = true;
  try {
    enqueue();
  } catch (...) {
    holds_tasks_ = false;
    held_.clear();
    throw;
  }
  holds_tasks_ = false;
  submit_held_tasks();
}

void DeviceQueue::submit_held_tasks() {
  if (held_.empty()) return;
  try {
    signal_transfers();
    if (std::ranges::any_of(held_, &LaunchTask::may_fail)) error_flag_.watch(*stream_);
    LaunchTask::enqueue(held_, *stream_);
    has_unsignalled_transfers_ = std::ranges::any_of(held_, &LaunchTask::is_download);
  } catch (...) {
    held_.clear();
    throw;
  }
  held_.clear();
}

void DeviceQueue::signal_transfers() {
  if (!has_unsignalled_transfers_) return;
  stream_->signal(next_event());
  signalled_ = next_event();
  has_unsignalled_transfers_ = false;
}

Event DeviceQueue::mark() {
  submit_held_tasks();
  signal_transfers();
  stream_->flush();
  return signalled_;
}

void DeviceQueue::wait(Event event) {
  if (event <= passed_) return;
  // The host must not go on with what a failed kernel left, and only `finish` reads the flag.
  if (error_flag_.is_watched()) return finish();
  stream_->wait(event);
  passed_ = event;
  if (staging_) staging_->deliver_until(event);
}

void DeviceQueue::finish() {
  submit_held_tasks();
  has_unsignalled_transfers_ = false;
  passed_ = signalled_;
  try {
    error_flag_.is_watched() ? error_flag_.finish_and_check(*stream_) : stream_->finish();
  } catch (...) {
    if (staging_) staging_->clear();
    throw;
  }
  if (!staging_) return;
  staging_->deliver_until(next_event());
  staging_->clear();
}

}  // namespace plait::gpu
