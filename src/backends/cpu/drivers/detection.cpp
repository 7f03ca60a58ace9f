#include "backends/host/detection.h"

#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {

std::unique_ptr<Step> drive(const Detect& detect, const Job& job) {
  StepInfo info = job.info("detection");
  info.scratch_bytes = suppression_scratch_bytes(detect, job.node());
  return make_step(std::move(info), [detect, node = job.node()](const Frame& frame, Crew& crew) {
    HostCall call(node, frame, frame.scratch().host, crew.cancellation());
    run_suppression(detect, call);
  });
}

}  // namespace plait::cpu
