// A depthwise convolution, run a few rows at a time together with the products around it.
//
// The tensors between them are the widest of a mobile network. In a chain they exist only as a few
// rows in one thread's cache, and the threads meet once rather than three times. The price: where
// two threads' shares meet, both compute the expansion's rows that their windows reach.
#pragma once

#include "backends/cpu/job.h"

namespace plait::cpu {

// Each band passes over all the weights. That takes more pixels to pay for if they outgrow the
// cache.
inline constexpr int64_t kPixelsForResidentWeights = 24;
inline constexpr int64_t kPixelsForStreamedWeights = 96;

struct Chain {
  const Job* expansion = nullptr;   // any dense convolution
  const Job* depthwise = nullptr;   // or, with no expansion, one that is spread (spreading.h)
  const Job* projection = nullptr;  // a pointwise one

  const Job& first() const { return expansion != nullptr ? *expansion : *depthwise; }
  const Job& last() const { return projection != nullptr ? *projection : *depthwise; }
};

std::unique_ptr<Step> drive(const Chain& chain);

// For one small image, whose producer will have shared it among the threads by channels too.
std::unique_ptr<Step> depthwise_by_channels(const Job& job);

}  // namespace plait::cpu
