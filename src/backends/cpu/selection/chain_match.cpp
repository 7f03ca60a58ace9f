#include "backends/cpu/selection/chain_match.h"

#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/tiling.h"

namespace plait::cpu {
namespace {

// Whole rows are the least that a chain gives a thread.
bool rows_divide_well(const ConvGeometry& conv, int threads) {
  const int64_t rows = conv.batch * conv.height.output;
  constexpr int64_t kMostIdlePercent = 12;
  return 100 * (round_up<int64_t>(rows, threads) - rows) <= kMostIdlePercent * rows;
}

// Repeating rows must cost less than sending the expansion through memory and between cores.
bool is_worth_repeating(const Job& expansion, const ConvGeometry& depthwise) {
  constexpr int64_t kCyclesToMove = 10;  // for a vector
  const int threads = expansion.context.threads;
  const ConvGeometry conv = expansion.conv();
  const int64_t words =
      conv.taps() * conv.group_inputs() / expansion.products(conv.group_outputs()).depth;
  const int64_t repeated = (threads - 1) * (depthwise.height.extent() - depthwise.height.stride);
  return repeated * words <= kCyclesToMove * conv.batch * conv.height.output;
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
    const Link link = link_of(job);
    if (link == Link::dense) neighbours.add(job, uses);
    if (link == Link::depthwise && rows_divide_well(job.conv(), job.context.threads))
      chains_.push_back({.depthwise = &job});
  }
  for (Chain& chain : chains_) {
    const Job& job = *chain.depthwise;
    const Job* before = neighbours.before(job);
    if (before != nullptr && !members_.contains(before) &&
        is_worth_repeating(*before, job.conv())) {
      chain.expansion = before;
    }
    const Job* after = neighbours.after(job);
    if (after != nullptr && after->conv().is_pointwise()) chain.projection = after;
    for (const Job* member : {&chain.first(), &job, &chain.last()}) members_[member] = &chain;
  }
}

const Chain* Chains::containing(const Job& job) const {
  const auto found = members_.find(&job);
  return found == members_.end() ? nullptr : found->second;
}

}  // namespace plait::cpu
