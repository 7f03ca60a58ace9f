// Chooses the next token from a decoder's logits.
#pragma once

#include <random>
#include <span>
#include <vector>

namespace plait {

// In this order: the logits are divided by the temperature, the `top_k` likeliest tokens are kept,
// and of those the fewest that together have `top_p` of the probability.
struct Sampling {
  float temperature = 1;  // 0 takes the likeliest token
  size_t top_k = 0;       // 0 keeps all
  float top_p = 1;
};

class Sampler {
 public:
  // A seed gives the same tokens from the same logits on every machine. Without one it is 0.
  void seed(uint64_t seed) { engine_.seed(seed); }
  int32_t sample(std::span<const float> logits, const Sampling& sampling);

 private:
  struct Candidate {
    double weight;
    int32_t token;

    // The likelier comes first.
    bool operator<(const Candidate& other) const {
      return weight != other.weight ? weight > other.weight : token < other.token;
    }
  };

  double total() const;
  void keep_nucleus(double share);

  std::mt19937_64 engine_{0};  // NOLINT(cert-msc51-cpp): repeatable on purpose
  std::vector<Candidate> candidates_;
};

}  // namespace plait
