#include "backends/cpu/selection/chain_match.h"

#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/tiling.h"

namespace plait::cpu {
namespace {

// Whole rows are the least that a chain gives a thread. Some idle threads cost less than the
// meeting and the exchange between cores that a link saves.
constexpr int64_t kMostIdlePercent = 25;
// Not so where the threads could have shared out large weights instead.
constexpr int64_t kMostIdlePercentIfDeep = 12;

bool rows_divide(const Job& depthwise, bool is_deep) {
  const ConvGeometry conv = depthwise.conv();
  const int64_t rows = conv.batch * conv.height.output;
  const int64_t idle = round_up<int64_t>(rows, depthwise.context.threads) - rows;
  return 100 * idle <= (is_deep ? kMostIdlePercentIfDeep : kMostIdlePercent) * rows;
}

// In a chain every thread reads all the weights, and needs the pixels to pay for large ones.
bool is_worth_linking(const Job& dense, const Job& depthwise) {
  const int threads = dense.context.threads;
  const bool is_deep = dense.node().input(1).bytes() > kResidentWeightBytes;
  const bool pays = depthwise.conv().output_pixels() >= threads * kPixelsForStreamedWeights;
  return threads == 1 || (rows_divide(depthwise, is_deep) && (!is_deep || pays));
}

// Repeating rows must cost less than sending the expansion through memory, or than fetching those
// same rows from another core.
bool is_worth_repeating(const Job& expansion, const ConvGeometry& depthwise) {
  constexpr int64_t kCyclesToMove = 5;  // for a vector
  const int threads = expansion.context.threads;
  const ConvGeometry conv = expansion.conv();
  const ProductKernels& kernels = expansion.products(conv.group_outputs());
  const int64_t cycles = conv.taps() * conv.group_inputs() / kernels.depth / 2;
  const int64_t repeated = (threads - 1) * (depthwise.height.extent() - depthwise.height.stride);
  const auto vector_bytes =
      kernels.lanes * static_cast<int64_t>(size_of(expansion.node().input().dtype));
  return repeated * cycles <= kCyclesToMove * conv.batch * conv.height.output ||
         cycles <= vector_bytes / kFetchedBytesPerCycle;
}

// Finds the dense convolutions whose image goes straight into another job, or comes from one.
class Neighbours {
 public:
  void add(const Job& dense, const Uses& uses) {
    if (uses.sole_reader(dense.result())) writers_[dense.result()] = &dense;
    if (uses.sole_reader(dense.node().input_id())) readers_[dense.node().input_id()] = &dense;
  }

  const Job* before(const Job& job) const { return find(writers_, job.node().input_id()); }
  const Job* after(const Job& job) const { return find(readers_, job.result()); }

 private:
  using Jobs = std::map<TensorId, const Job*>;

  static const Job* find(const Jobs& jobs, TensorId tensor) {
    const auto found = jobs.find(tensor);
    return found == jobs.end() ? nullptr : found->second;
  }

  Jobs writers_;
  Jobs readers_;
};

}  // namespace

// A convolution between two depthwise ones joins the first, where none of its rows is repeated.
Chains::Chains(std::span<const Job> jobs, const Uses& uses) {
  Neighbours neighbours;
  for (const Job& job : jobs) {
    if (link_of(job) == Link::dense) neighbours.add(job, uses);
  }
  for (const Job& job : jobs) {
    if (link_of(job) != Link::depthwise) continue;
    const ConvGeometry conv = job.conv();
    Chain chain{.depthwise = &job};
    const Job* before = conv.is_depthwise() ? neighbours.before(job) : nullptr;
    if (before != nullptr && !members_.contains(before) && is_worth_linking(*before, job) &&
        is_worth_repeating(*before, conv)) {
      chain.expansion = before;
    }
    const Job* after = neighbours.after(job);
    if (after != nullptr && after->conv().is_pointwise() && is_worth_linking(*after, job))
      chain.projection = after;
    const bool is_deep = is_shared_by_channels(conv.output_pixels(), conv.output_channels);
    if (&chain.first() == &chain.last() && !rows_divide(job, is_deep)) continue;
    chains_.push_back(chain);
    for (const Job* member : {&chain.first(), &job, &chain.last()})
      members_[member] = &chains_.back();
  }
}

const Chain* Chains::containing(const Job& job) const {
  const auto found = members_.find(&job);
  return found == members_.end() ? nullptr : found->second;
}

}  // namespace plait::cpu
