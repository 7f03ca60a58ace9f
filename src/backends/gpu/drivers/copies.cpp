// The drivers for operations that copy elements from where strides, indices or a condition say.

#include "backends/gpu/drivers/drivers.h"
#include "base/text.h"

namespace plait::gpu {
namespace {

// As much of a copy as one launch takes.
struct CopyLaunch {
  size_t input;
  size_t output;
  int count = 1;
  int first_from;
  int first_to;
  Walk from{};
  Walk to{};
};

// A Walk has fewer axes than a copy may have. Any outer ones become further launches.
void add_copy(StridedCopy copy, std::vector<CopyLaunch>& launches) {
  if (copy.axes.size() > kMaxRank) {
    const CopyAxis outer = copy.axes[0];
    copy.axes = CopyAxes(copy.axes.begin() + 1, copy.axes.end());
    for (int64_t i = 0; i < outer.length; ++i, copy.from += outer.from, copy.to += outer.to) {
      add_copy(copy, launches);
    }
    return;
  }
  CopyLaunch launch{copy.input, copy.output, narrow(copy.elements()), narrow(copy.from),
                    narrow(copy.to)};
  std::ranges::reverse(copy.axes);
  for (const CopyAxis& axis : copy.axes) {
    for (const auto& [walk, stride] : {std::pair(&launch.from, axis.from), {&launch.to, axis.to}}) {
      walk->sizes[walk->rank] = narrow(axis.length);
      walk->strides[walk->rank++] = narrow(stride);
    }
  }
  launches.push_back(launch);
}

int unit_of(const Job& job) { return static_cast<int>(size_of(job.node().output().dtype)); }

}  // namespace

std::unique_ptr<Step> strided_copies(const Job& job) {
  std::vector<CopyLaunch> copies;
  for (const StridedCopy& copy : copies_of(job.graph, job.operation())) add_copy(copy, copies);
  std::map<size_t, Input> inputs;
  for (const CopyLaunch& copy : copies) inputs.emplace(copy.input, job.input(copy.input));
  StepInfo info = job.info("strided copy");
  info.writes_with_pitch = false;
  info.pieces = pieces_of(job.graph, job.operation());
  const bool may_be_view = !info.pieces.empty();
  const Kernel kernel = job.kernel({"movement.cl"}, "strided_copy");
  return make_step(
      std::move(info), [=, node = job.node(), unit = unit_of(job)](LaunchList& launches) {
        for (const CopyLaunch& copy : copies) {
          const Region from = launches.region_of(inputs.at(copy.input));
          const Region to =
              launches.region_of(Output{node.output_id(copy.output), &node.output(copy.output)});
          if (may_be_view && from.start == to.start) continue;
          launches.add(kernel, copy.count, copy.count, unit, reading(from), copy.first_from,
                       copy.from, writing(to), copy.first_to, copy.to);
        }
      });
}

Refusal refuse(const Gather& /*op*/, const Node& node) {
  const bool is_in_panels = node.input().blocks && suits_products(node.input(), 1);
  return Gather::dequantizes(node) && !is_in_panels ? "does not dequantize" : Refusal{};
}

std::unique_ptr<Step> drive(const Gather& op, const Job& job) {
  const Node node = job.node();
  const IndexedSlices slices = op.slices(node);
  Gathering gathering{.outer = narrow(slices.outer),
                      .rank = narrow(std::ssize(slices.axes)),
                      .inner = narrow(slices.inner),
                      .tuples = narrow(slices.tuples),
                      .wraps = int{slices.wraps}};
  std::ranges::transform(slices.axes, gathering.axes, narrow);
  const Failure failure{format("{}: an index is out of range for an axis of length {}",
                               job.operation(), join(slices.axes, " or "))};
  if (node.input().blocks) return panel_rows(op, failure, job);
  return kernel_step(job.info("gather"), job.kernel({"movement.cl"}, "gather"),
                     node.output().elements(), unit_of(job), job.input(0), type_of(node.input(1)),
                     job.input(1), gathering, failure, job.output());
}

std::unique_ptr<Step> drive(const Select& op, const Job& job) {
  const Node node = job.node();
  const Shape& shape = node.output().shape;
  return kernel_step(job.info("select"), job.kernel({"movement.cl"}, "choose"), product(shape),
                     unit_of(job), job.input(0), broadcast_walk(op.condition_shape(node), shape),
                     job.input(1), broadcast_walk(node.input(1).shape, shape), job.input(2),
                     broadcast_walk(node.input(2).shape, shape), job.output());
}

}  // namespace plait::gpu
