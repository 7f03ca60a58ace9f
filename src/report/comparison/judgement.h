// Whether an error is a fault, or only rounding.
//
// Where terms cancel, or a function is steep or jumps, correct float32 arithmetic can miss by any
// relative error. So a result beyond the tolerance gets a second hearing: the reference computes it
// again from operands that are nudged at random. What moves that far by itself is no fault.
#pragma once

#include <random>

#include "base/function_ref.h"
#include "report/comparison/deviation.h"

namespace plait {

// From best to worst.
enum class Finding : uint8_t { good, unjudged, bad };

std::string to_string(Finding finding);

struct Judgement {
  Finding finding = Finding::good;
  Deviation deviation;
  double allowed = 0;  // in the deviation's unit
  std::string excuse;  // why it is unjudged

  // Good or bad. With no limit to what is allowed, unjudged.
  static Judgement of(Deviation deviation, double allowed);
  // Makes a bad one unjudged.
  void excuse_because(std::string reason);
  bool is_worse_than(const Judgement& other) const;
};

// The relative error that is always allowed: `tolerance`, or a few steps of a coarser float.
double tolerance_for(DType dtype, double tolerance);

// Multiplies each float of an array by its own random factor, within half the tolerance of 1.
class Nudge {
 public:
  static constexpr int kTrials = 4;

  // An odd trial mirrors the one before it, so that one of the two crosses any jump close by.
  Nudge(int trial, double tolerance)
      : engine_(trial / 2), tolerance_(tolerance), sign_(trial % 2 == 0 ? 1 : -1) {}

  Tensor operator()(Tensor array);
  // Moves each float32 up or down by the most that rounding its block to 8 bits can.
  Tensor by_blocks(Tensor array);

 private:
  std::mt19937 engine_;
  double tolerance_;
  double sign_;
};

// The error that the second hearing allows, given what each trial makes of `expected`.
double allowance_by_nudging(const Tensor& expected, FunctionRef<Tensor(int trial)> nudged);

}  // namespace plait
