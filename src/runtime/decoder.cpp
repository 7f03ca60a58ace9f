#include "runtime/decoder.h"

namespace plait {
namespace {

// Enough to pay for reading the weights, and few enough for the activations to stay in the cache.
constexpr size_t kMostTokensInRun = 144;

int64_t checked_context(size_t context) {
  if (context > kMaxElements)
    fail(ErrorCode::invalid_argument, "a context of {} tokens is too long", context);
  return static_cast<int64_t>(context);
}

}  // namespace

Decoder::Decoder(const std::shared_ptr<const Program>& program, size_t context)
    : session_(program), ports_(open_ports(*program, session_, checked_context(context))) {
  logits_.reserve(vocabulary());
}

void Decoder::check(std::span<const int32_t> tokens) const {
  if (tokens.empty()) fail(ErrorCode::invalid_argument, "there are no tokens to feed");
  if (tokens.size() > context() - position_) {
    fail(ErrorCode::invalid_argument,
         "the context is full: it holds {} of {} tokens, and has no room for {} more; rewind, or "
         "ask for a longer one",
         position_, context(), tokens.size());
  }
  for (const int32_t token : tokens) {
    if (token >= 0 && token < vocabulary()) continue;
    fail(ErrorCode::invalid_argument, "the token {} is out of range for a vocabulary of {}", token,
         vocabulary());
  }
}

void Decoder::feed(std::span<const int32_t> tokens) {
  check(tokens);
  is_cancelled_ = false;
  std::span<const float> last;
  for (size_t done = 0; done < tokens.size(); done += kMostTokensInRun) {
    if (is_cancelled_) fail(ErrorCode::cancelled, "the run was cancelled");
    last = ports_->run(tokens.subspan(done, std::min(kMostTokensInRun, tokens.size() - done)),
                       static_cast<int64_t>(position_ + done));
  }
  logits_.assign(last.begin(), last.end());
  position_ += tokens.size();
}

void Decoder::rewind(size_t position) {
  if (position > position_) {
    fail(ErrorCode::invalid_argument, "cannot rewind to position {}: there are only {} tokens",
         position, position_);
  }
  if (position < position_) logits_.clear();
  position_ = position;
}

void Decoder::cancel() {
  is_cancelled_ = true;
  session_.cancel();
}

int32_t Decoder::sample(const Sampling& sampling) {
  if (logits_.empty())
    fail(ErrorCode::invalid_argument, "there are no logits to sample from; feed a token first");
  return sampler_.sample(logits_, sampling);
}

}  // namespace plait
