#include "execute/transfers_in_flight.h"

namespace plait {
namespace {

// Each step is compared with all that are in flight, so beyond this many it is cheaper to wait.
constexpr size_t kMostInFlight = 128;

// Empty if the tensor is not in the host's memory.
std::span<const std::byte> host_bytes(const BoundPlan& bound, const Backend& backend, TensorId id) {
  if (id == kAbsent || bound.buffer(id).host == nullptr) return {};
  const Buffer& buffer = bound.buffer(id);
  const Tensor& tensor = bound.plan().graph->tensors[id];
  if (buffer.pitch == 0 || tensor.elements() == 0)
    return {buffer.host, backend.stored_bytes(tensor)};
  const size_t row_bytes = tensor.shape.back() * size_of(tensor.dtype);
  return {buffer.host, (tensor.bytes() / row_bytes - 1) * buffer.pitch + row_bytes};
}

}  // namespace

TransfersInFlight::TransfersInFlight(const Backends& backends) : backends_(backends) {
  for (const BackendId id : backends.ids()) lanes_.add({backends[id]->info().has_own_memory});
}

void TransfersInFlight::move_to(BackendId backend, Workspace& workspace) {
  const std::optional<BackendId> previous = std::exchange(current_, backend);
  if (previous && previous != backend) leave(*previous, workspace.queue(*previous));
}

void TransfersInFlight::leave(BackendId backend, Queue& queue) {
  Lane& lane = lanes_[backend];
  if (!lane.is_device || lane.transfers.size() > kMostInFlight) {
    lane.transfers.clear();
    return queue.finish();
  }
  const Event event = queue.mark();
  for (Transfer& transfer : lane.transfers) transfer.event = transfer.event.value_or(event);
}

void TransfersInFlight::clear_the_way(BoundPlan& bound, const PlannedStep& step) {
  const auto is_another_busy = [&](const Lane& lane) {
    return &lane != &lanes_[step.backend] && !lane.transfers.empty();
  };
  if (std::ranges::none_of(lanes_, is_another_busy)) return;

  Workspace& workspace = bound.workspace();
  const Backend& backend = *backends_[step.backend];
  const StepInfo& info = step.info();
  for (const TensorId id : info.inputs)
    wait_for_users({host_bytes(bound, backend, id), false}, workspace);
  for (const TensorId id : info.outputs)
    wait_for_users({host_bytes(bound, backend, id), true}, workspace);
  const auto take_scratch = [&](size_t offset, size_t bytes) {
    const std::byte* start = workspace.arena(step.scratch_space, offset).host;
    if (start != nullptr) wait_for_users({{start, bytes}, true}, workspace);
  };
  take_scratch(step.scratch_offset, info.scratch_bytes);
  if (info.thread_scratch_bytes == 0) return;
  take_scratch(step.thread_scratch_offset,
               (info.scratch_threads - 1) * step.thread_scratch_pitch + info.thread_scratch_bytes);
}

void TransfersInFlight::wait_for_users(const HostBytes& wanted, Workspace& workspace) {
  const auto is_in_the_way = [&](const Transfer& transfer) {
    return (wanted.is_written || transfer.end.is_written) &&
           share_bytes(wanted.bytes, transfer.end.bytes);
  };
  for (const BackendId id : lanes_.ids()) {
    if (id == current_) continue;  // a queue keeps its own work in order
    std::vector<Transfer>& transfers = lanes_[id].transfers;
    const auto last = std::find_if(transfers.rbegin(), transfers.rend(), is_in_the_way);
    if (last == transfers.rend()) continue;
    const Event event = last->event.value();
    workspace.queue(id).wait(event);
    std::erase_if(transfers, [&](const Transfer& transfer) { return transfer.event <= event; });
  }
}

void TransfersInFlight::note(const BoundPlan& bound, const PlannedStep& step) {
  Lane& lane = lanes_[step.backend];
  if (!lane.is_device || !step.is_transfer()) return;
  const auto add = [&](TensorId id, bool is_written) {
    if (const std::byte* start = bound.buffer(id).host) {
      lane.transfers.push_back({{{start, bound.plan().graph->tensors[id].bytes()}, is_written}});
    }
  };
  for (const TensorId id : step.info().inputs) add(id, false);
  for (const TensorId id : step.info().outputs) add(id, true);
}

void TransfersInFlight::forget() {
  for (Lane& lane : lanes_) lane.transfers.clear();
  current_.reset();
}

}  // namespace plait
