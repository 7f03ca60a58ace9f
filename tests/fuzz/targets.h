// What is fuzzed. A target takes any bytes, and returns or throws an Error; all else is a finding.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/memory.h"
#include "fuzz/dice.h"

namespace plait::fuzz {

void fuzz_tflite(const SharedBytes& input);
void fuzz_onnx(const SharedBytes& input);
void fuzz_gguf(const SharedBytes& input);
void fuzz_nnpackage(const SharedBytes& input);
void fuzz_inputs(const SharedBytes& input);
void fuzz_tables(const SharedBytes& input);
void fuzz_nnapi(const SharedBytes& input);

// Each changes one shape, index or attribute, and leaves the container valid. It throws if the file
// is damaged, or lacks what the dice chose to change.
std::string mutate_tflite(std::string file, Dice& dice);
std::string mutate_onnx(std::string file, Dice& dice);

struct Target {
  std::string_view name;
  void (*function)(const SharedBytes& input);
  std::string (*mutate)(std::string file, Dice& dice) = nullptr;

  void run(std::string_view input) const;
};

std::span<const Target> targets();

// Calls `work`, and returns whether it got by without an Error.
template <class Work>
bool succeeds(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// Throws what no target catches, unless the promise holds.
void insist(bool promise, std::string_view what);

}  // namespace plait::fuzz
