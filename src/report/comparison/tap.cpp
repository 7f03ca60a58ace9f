#include "report/comparison/tap.h"

#include "plan/stretch.h"
#include "report/comparison/floats.h"

namespace plait {
namespace {

// A tensor as runs along its last axis, which lie apart if it is written into a concatenation.
class Rows {
 public:
  Rows(const Tensor& tensor, const Buffer& buffer)
      : bytes_(buffer.pitch != 0 ? tensor.shape.back() * size_of(tensor.dtype) : tensor.bytes()),
        count_(tensor.bytes() / bytes_),
        pitch_(buffer.pitch),
        extent_{.dtype = tensor.dtype, .shape = tensor.shape} {
    const size_t reach = (count_ - 1) * pitch_ + bytes_;
    if (pitch_ != 0) extent_.shape = {static_cast<int64_t>(reach / size_of(tensor.dtype))};
  }

  // What a queue must move, since it knows no pitch: the rows and all that lies between them.
  const Tensor& extent() const { return extent_; }

  void gather(const std::byte* stored, std::byte* dense) const {
    for (size_t i = 0; i < count_; ++i) copy_bytes(dense + i * bytes_, stored + i * pitch_, bytes_);
  }
  void scatter(const std::byte* dense, std::byte* stored) const {
    for (size_t i = 0; i < count_; ++i) copy_bytes(stored + i * pitch_, dense + i * bytes_, bytes_);
  }

 private:
  size_t bytes_;
  size_t count_;
  size_t pitch_;
  Tensor extent_;
};

Buffer without_pitch(Buffer buffer) {
  buffer.pitch = 0;
  return buffer;
}

// Between a tensor's own type and the narrower float that a back end keeps it in.
Tensor converted(Tensor array, DType dtype) {
  if (array.dtype == dtype) return array;
  AlignedBytes bytes(array.elements() * size_of(dtype));
  with_type(dtype, [&]<class T>() {
    for (int64_t i = 0; i < array.elements(); ++i)
      reinterpret_cast<T*>(bytes.data())[i] = static_cast<T>(part_at(array, i));
  });
  array.dtype = dtype;
  array.constant = std::move(bytes);
  return array;
}

AlignedBytes download_rows(Queue& queue, const Rows& rows, const Buffer& buffer) {
  AlignedBytes stored(rows.extent().bytes());
  queue.download(rows.extent(), without_pitch(buffer), stored.data());
  queue.finish();
  return stored;
}

}  // namespace

void Tap::plan_starts(const Stretch& stretch, BoundPlan& bound) {
  bound_ = &bound;
  stretch_ = stretch.index;
}

void Tap::step_ran(const Plan& plan, const PlannedStep& step, Clock::time_point /*start*/,
                   Clock::time_point /*end*/) {
  if (bound_ == nullptr || &plan != &bound_->plan()) return;
  for (const TensorId output : step.info().outputs) {
    if (plan.graph->tensors[output].elements() > 0) written(step, output);
  }
}

Queue* Tap::queue_for(const PlannedStep& step, TensorId output) const {
  const bool is_download =
      step.is_transfer() && step.info().kernel == to_string(Direction::download);
  if (is_download || !domains_.of(step.backend, plan().graph->tensors[output].rank()))
    return nullptr;
  return &bound_->workspace().queue(step.backend);
}

Tensor Tap::read(const PlannedStep& step, TensorId output) const {
  Tensor value = plan().graph->tensors[output];
  const Buffer& buffer = bound_->buffer(output);
  const Rows rows(value, buffer);
  AlignedBytes dense(value.bytes());
  if (Queue* queue = queue_for(step, output)) {
    rows.gather(download_rows(*queue, rows, buffer).data(), dense.data());
  } else {
    rows.gather(buffer.host, dense.data());
  }
  value.constant = std::move(dense);
  const TensorId original = plan().storage[output].original;
  return original != kAbsent ? converted(value, plan().graph->tensors[original].dtype) : value;
}

void Tap::replace(const PlannedStep& step, TensorId output, const Tensor& plain) const {
  const Tensor value = converted(plain, plan().graph->tensors[output].dtype);
  const Buffer& buffer = bound_->buffer(output);
  const Rows rows(value, buffer);
  Queue* queue = queue_for(step, output);
  if (queue == nullptr) return rows.scatter(value.constant.data(), buffer.host);
  const AlignedBytes stored = download_rows(*queue, rows, buffer);
  rows.scatter(value.constant.data(), stored.data());
  queue->upload(rows.extent(), stored.data(), without_pitch(buffer));
  queue->finish();
}

}  // namespace plait
