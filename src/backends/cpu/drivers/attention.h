// Attention as one step, whose scores exist only a few rows at a time.
#pragma once

#include "backends/cpu/drivers/fused_attention.h"
#include "backends/cpu/job.h"

namespace plait::cpu {

// `job` is that of any of its operations.
std::unique_ptr<Step> drive(const FusedAttention& attention, const Job& job);
std::unique_ptr<Step> cached_attention(const FusedAttention& attention, const Job& job);

}  // namespace plait::cpu
