// The driver for appending to a cache, which may rotate the rows on the way.

#include <cstring>

#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/float_widths.h"
#include "backends/cpu/drivers/rotary.h"

namespace plait::cpu {
namespace {

class AppendStep final : public HostStep {
 public:
  explicit AppendStep(const Job& job)
      : graph_(job.graph),
        operation_(job.operation()),
        node_(job.node()),
        rotary_(job.group.rotary),
        kernels_(job.kernels),
        threads_(job.context.threads),
        element_bytes_(size_of(node_.output().dtype)) {
    if (node_.output().dtype != DType::f32)
      narrow_ = float_width_map(DType::f32, node_.output().dtype);
    info = job.group.info(graph_, job.info("append").kernel);
    if (operation_.updates_in_place() && std::ranges::count(info.inputs, node_.input_id()) == 1) {
      info.overwritable = {node_.input_id()};
    }
    info.scratch_threads = threads_;
    refit();
  }

  // The cache of an ONNX decoder grows with every token.
  bool refit() override {
    rows_.emplace(graph_, node_.input_id(Append::kRows), rotary_, kernels_);
    info.thread_scratch_bytes = round_up(node_.output().shape[3] * sizeof(float), kAlignment);
    return true;
  }

  void run(const Frame& frame, Crew& crew) const override {
    const Shape& shape = node_.input(Append::kRows).shape;
    if (frame.data(node_.input_id()) != frame.data(node_.output_id())) copy_cache(frame, crew);
    const Split split(shape[1], product(shape), threads_);
    for (int64_t batch = 0; batch < shape[0]; ++batch) {
      const int64_t start = with_context(
          [&] { return to_string(operation_); },
          [&] { return Append::start(node_, frame.data(node_.input_id(Append::kStarts)), batch); });
      split.run(crew, [&](int64_t begin, int64_t end, int thread) {
        for (int64_t token = begin; token < end; ++token)
          write(frame, batch, token, start + token, thread);
      });
    }
  }

 private:
  void copy_cache(const Frame& frame, Crew& crew) const {
    const int64_t heads = product(node_.output().shape, 0, 2);
    const size_t before = node_.input().bytes() / heads;
    const size_t after = node_.output().bytes() / heads;
    Split(heads, heads * static_cast<int64_t>(after) / 32, threads_)
        .run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
          for (int64_t head = begin; head < end; ++head) {
            std::byte* const to = frame.data(node_.output_id()) + head * after;
            copy_bytes(to, frame.data(node_.input_id()) + head * before, before);
            std::memset(to + before, 0, after - before);
          }
        });
  }

  void write(const Frame& frame, int64_t batch, int64_t token, int64_t position, int thread) const {
    const Shape& cache = node_.output().shape;
    const int64_t heads = cache[1];
    const int64_t size = cache[3];
    const int64_t first = (batch * node_.input(Append::kRows).shape[1] + token) * heads;
    for (int64_t head = 0; head < heads; ++head) {
      const float* row = rows_->at(frame, (first + head) * size,
                                   reinterpret_cast<float*>(frame.thread_scratch(thread)));
      std::byte* const to = frame.data(node_.output_id()) +
                            ((batch * heads + head) * cache[2] + position) * size * element_bytes_;
      narrow_ ? narrow_(reinterpret_cast<const std::byte*>(row), to, size)
              : copy_bytes(to, row, size * element_bytes_);
    }
  }

  const Graph& graph_;
  const Operation& operation_;
  Node node_;
  std::optional<OperationId> rotary_;
  const Kernels& kernels_;
  int threads_;
  size_t element_bytes_;
  ElementMap narrow_;
  std::optional<RotatedRows> rows_;
};

}  // namespace

std::unique_ptr<Step> drive(const Append& /*op*/, const Job& job) {
  return std::make_unique<AppendStep>(job);
}

}  // namespace plait::cpu
