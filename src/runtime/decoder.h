// A Decoder: one sequence of tokens on a language model, with its cache. Like a Session it belongs
// to one thread, and any number share one Program's weights. The methods mean what their namesakes
// in plait.h do, and throw where those return a status.
#pragma once

#include <atomic>

#include "runtime/decoder_ports.h"
#include "runtime/sampler.h"

namespace plait {

class Decoder {
 public:
  // A context of 0 is the model's usual one.
  Decoder(const std::shared_ptr<const Program>& program, size_t context);

  size_t context() const { return ports_->context; }
  size_t vocabulary() const { return ports_->vocabulary; }
  size_t position() const { return position_; }

  void feed(std::span<const int32_t> tokens);
  // Empty before the first token, and after a rewind.
  std::span<const float> logits() const { return logits_; }
  void rewind(size_t position);
  void cancel();

  void seed(uint64_t seed) { sampler_.seed(seed); }
  int32_t sample(const Sampling& sampling);

 private:
  void check(std::span<const int32_t> tokens) const;

  Session session_;
  std::unique_ptr<DecoderPorts> ports_;
  size_t position_ = 0;
  std::vector<float> logits_;
  Sampler sampler_;
  std::atomic<bool> is_cancelled_ = false;  // the Session forgets between two runs
};

}  // namespace plait
