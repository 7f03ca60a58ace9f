// The two ways in which a language model takes its tokens and keeps its cache.
#pragma once

#include "runtime/session.h"

namespace plait {

class DecoderPorts {
 public:
  virtual ~DecoderPorts() = default;

  // Runs on tokens that follow the first `position` ones. The cache must hold at least so many, and
  // those stay as they are even if it throws. Gives the last token's logits, valid until the next
  // run.
  virtual std::span<const float> run(std::span<const int32_t> tokens, int64_t position) = 0;

  int64_t context = 0;  // the most tokens that the cache holds
  int64_t vocabulary = 0;
};

// A context of 0 is the model's usual one. Throws if the model is no decoder.
std::unique_ptr<DecoderPorts> open_ports(const Program& program, Session& session, int64_t context);

}  // namespace plait
