// The drivers for resizing. Input rows are widened once and kept while output rows use them.

#include <cstring>

#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/planes.h"

namespace plait::cpu {
namespace {

// What each position along axis 1, and along axis 2, takes from the input.
template <class Source>
auto tabulate(const Job& job, const Source& source) {
  std::array<StepTable<decltype(source(1, 0))>, 2> tables;
  for (const size_t axis : {1, 2}) {
    auto& table = tables[axis - 1];
    table = {static_cast<size_t>(job.node().output().shape[axis]), job.context.memory};
    for (int64_t position = 0; position < std::ssize(table); ++position) {
      table[position] = source(axis, position);
    }
  }
  return tables;
}

class ResizeStep final : public HostStep {
 public:
  ResizeStep(const std::array<StepTable<Resize::Sample>, 2>& samples, const Job& job)
      : row_samples_(samples[0]),
        node_(job.node()),
        from_(node_.input().shape),
        to_(node_.output().shape),
        kernels_(job.typed()),
        rows_(job.split(to_[0] * to_[1], 3 * node_.output().elements())),
        columns_(samples[1].size(), job.context.memory) {
    std::ranges::transform(samples[1], columns_.begin(), [](const Resize::Sample& sample) {
      return ColumnBlend{sample.low, sample.high, sample.weight};
    });
    args_ = {columns_.data(),
             to_[2],
             to_[3],
             node_.input().zero_point(),
             job.is_quantized() ? multiplier(node_.input().scale(), node_.output()) : 1.0F,
             limits_for(node_.output())};
    info = job.info("resize");
    info.scratch_bytes = 2 * widened_bytes() * (rows_.is_parallel() ? job.context.threads : 1);
  }

  void run(const Frame& frame, Crew& crew) const override {
    rows_.run(crew, [&](int64_t begin, int64_t end, int thread) {
      run_rows(begin, end, frame, frame.scratch().host + 2 * widened_bytes() * thread);
    });
  }

 private:
  size_t widened_bytes() const { return round_up(to_[2] * to_[3] * sizeof(float), kAlignment); }

  void run_rows(int64_t begin, int64_t end, const Frame& frame, std::byte* scratch) const {
    const size_t pixel_bytes = to_[3] * size_of(node_.input().dtype);
    // The two rows of a blend are neighbours, so their parities tell their slots apart.
    std::array<int64_t, 2> held{-1, -1};
    const auto widened = [&](int64_t row) {
      auto* slot = reinterpret_cast<float*>(scratch + row % 2 * widened_bytes());
      if (std::exchange(held[row % 2], row) != row) {
        kernels_.blend_columns(args_, frame.data(node_.input_id()) + row * from_[2] * pixel_bytes,
                               slot);
      }
      return slot;
    };
    for (int64_t row = begin; row < end; ++row) {
      const Resize::Sample sample = row_samples_[row % to_[1]];
      const int64_t image_row = row / to_[1] * from_[1];
      kernels_.blend_rows(args_, widened(image_row + sample.low), widened(image_row + sample.high),
                          sample.weight,
                          frame.data(node_.output_id()) + row * to_[2] * pixel_bytes);
    }
  }

  StepTable<Resize::Sample> row_samples_;
  Node node_;
  Shape from_;
  Shape to_;
  const TypedKernels& kernels_;
  Split rows_;
  StepTable<ColumnBlend> columns_;
  ResizeArgs args_{};
};

template <int Unit>
void pick_pixels(const StepTable<int64_t>& columns, size_t pixel_bytes, size_t pitch, std::byte* to,
                 const std::byte* from) {
  const size_t bytes = Unit != 0 ? Unit : pixel_bytes;
  for (const int64_t column : columns) {
    std::memcpy(to, from + column * bytes, bytes);
    to += pitch;
  }
}

std::unique_ptr<Step> copy_nearest(const std::array<StepTable<int64_t>, 2>& sources,
                                   const Job& job) {
  const Node node = job.node();
  const Shape from = node.input().shape;
  const Shape to = node.output().shape;
  const size_t pixel_bytes = to[3] * size_of(node.input().dtype);

  const auto copy_row = with_unit(pixel_bytes, []<int Unit>() { return &pick_pixels<Unit>; });

  const auto run_rows = [=](int64_t begin, int64_t end, const Frame& frame) {
    const Buffer& joined = frame.buffer(node.output_id());
    const size_t pitch = joined.pitch != 0 ? joined.pitch : pixel_bytes;
    const size_t row_bytes = to[2] * pitch;
    int64_t held = -1;
    for (int64_t row = begin; row < end; ++row) {
      const int64_t source = row / to[1] * from[1] + sources[0][row % to[1]];
      const std::byte* input = frame.data(node.input_id()) + source * from[2] * pixel_bytes;
      std::byte* output = joined.host + row * row_bytes;
      if (std::exchange(held, source) == source && pitch == pixel_bytes) {
        std::memcpy(output, output - row_bytes, row_bytes);
      } else {
        copy_row(sources[1], pixel_bytes, pitch, output, input);
      }
    }
  };
  const Split rows = job.split(to[0] * to[1], node.output().elements());
  StepInfo info = job.info("nearest resize");
  info.writes_with_pitch = true;
  return make_step(std::move(info), [=](const Frame& frame, Crew& crew) {
    rows.run(crew,
             [&](int64_t begin, int64_t end, int /*thread*/) { run_rows(begin, end, frame); });
  });
}

}  // namespace

std::unique_ptr<Step> drive(const Resize& resize, const Job& job) {
  const Node node = job.node();
  const auto sample = [&](size_t axis, int64_t position) {
    return resize.sample(position, node.input().shape[axis], node.output().shape[axis]);
  };
  return std::make_unique<ResizeStep>(tabulate(job, sample), job);
}

std::unique_ptr<Step> drive(const ResizeNearest& resize, const Job& job) {
  const Node node = job.node();
  const auto source = [&](size_t axis, int64_t position) {
    return resize.source(position, node.input().shape[axis], node.output().shape[axis]);
  };
  return copy_nearest(tabulate(job, source), job);
}

Refusal refuse(const Interpolate& op, const Node& node) {
  if (op.mapping == Interpolate::Mapping::region) return "does not crop";
  if (op.kind == Interpolation::nearest) return std::nullopt;
  if (node.input().dtype == DType::f32) return std::nullopt;
  return format("has no {} kernel", node.input().dtype);
}

Refusal refuse_shapes(const Interpolate& op, const Node& node) {
  if (!node.is_known(Interpolate::kTarget) || !node.is_known(Interpolate::kAxes))
    return std::nullopt;
  const Interpolate::Axes axes = op.axes(node);
  if (axes.size() == 4 && axes[0].is_unchanged() && axes[3].is_unchanged()) return std::nullopt;
  return "resizes only the rows and columns of an image";
}

std::unique_ptr<Step> drive(const Interpolate& op, const Job& job) {
  if (op.kind != Interpolation::nearest && !op.blends_neighbours()) return filtered_resize(op, job);
  const Interpolate::Axes axes = op.axes(job.node());
  const auto nearest = [&](size_t i, int64_t position) {
    return axes[i].is_unchanged() ? position : op.nearest(axes[i], op.source(axes[i], position));
  };
  const auto sample = [&](size_t i, int64_t position) {
    return axes[i].is_unchanged() ? Resize::Sample::only(position)
                                  : Resize::Sample::at(op.source(axes[i], position), axes[i].input);
  };
  if (op.kind == Interpolation::nearest) return copy_nearest(tabulate(job, nearest), job);
  return std::make_unique<ResizeStep>(tabulate(job, sample), job);
}

}  // namespace plait::cpu
