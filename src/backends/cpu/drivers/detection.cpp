#include "backends/host/detection.h"

#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {
namespace {

template <class Op>
std::unique_ptr<Step> host_suppression(const Op& op, const Job& job, std::string_view name) {
  StepInfo info = job.info(name);
  info.scratch_bytes = suppression_scratch_bytes(op, job.node());
  return make_step(std::move(info), [op, node = job.node()](const Frame& frame, Crew& crew) {
    HostCall call(node, frame, frame.scratch().host, crew.cancellation());
    run_suppression(op, call);
  });
}

}  // namespace

std::unique_ptr<Step> drive(const Detect& detect, const Job& job) {
  return host_suppression(detect, job, "detection");
}

std::unique_ptr<Step> drive(const SuppressBoxes& op, const Job& job) {
  return host_suppression(op, job, "suppression");
}

}  // namespace plait::cpu
