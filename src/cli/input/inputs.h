// From the --input flags to arrays that are bound to a session.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "command.h"
#include "runtime/session.h"

namespace plait::cli {

// A pixel becomes (pixel - mean) / deviation. Each has no value, one, or one for each colour.
struct Normalization {
  std::vector<double> mean;
  std::vector<double> deviation;

  bool is_set() const { return !mean.empty() || !deviation.empty(); }
};

struct InputArguments {
  std::string signature;
  std::vector<std::string> files;  // each [NAME=]FILE
  Normalization normalization;

  void declare(Flags& flags);
};

struct PictureSize {
  int64_t width;
  int64_t height;
};

struct FedPicture {
  SharedBytes file;
  PictureSize size;  // when upright
  PictureSize fed_size;
};

struct Input {
  Shape shape;
  SharedBytes data;  // aligned
  std::string note;  // for a picture, what was done to it
  std::optional<FedPicture> picture;
};

enum class MissingInputs : uint8_t { refuse, randomize };

// Selects the signature, then resizes and binds each of the session's inputs. The result must
// outlive its runs. `declared` has the model's own normalization for each input, or is empty.
[[nodiscard]] std::vector<Input> bind_inputs(Session& session, const InputArguments& arguments,
                                             MissingInputs missing,
                                             std::span<const Normalization> declared = {});

}  // namespace plait::cli
