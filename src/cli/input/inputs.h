// From the --input flags to arrays that are bound to a session.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command.h"
#include "input/normalization.h"
#include "input/picture/decoder.h"
#include "runtime/session.h"

namespace plait::cli {

class ModelMetadata;

struct InputArguments {
  std::string signature;
  std::vector<std::string> files;  // each [NAME=]FILE
  Normalization normalization;
  const ModelArguments* model = nullptr;  // set along with the flags

  // `for_model` must outlive this.
  void declare(Flags& flags, const ModelArguments& for_model);
  void declare_normalization(Flags& flags);  // those flags alone
};

struct FedPicture {
  SharedBytes file;
  PictureSize size;  // when upright
  PictureSize fed_size;
};

struct Input {
  Shape shape;
  SharedBytes data;  // aligned
  std::string note;  // for a picture or a sound, what was done to it
  std::optional<FedPicture> picture;
};

enum class MissingInputs : uint8_t { refuse, randomize };

// One for each of the session's inputs, in the shape that its file has.
std::vector<Input> read_inputs(const Session& session, const InputArguments& arguments,
                               MissingInputs missing, const ModelMetadata* metadata = nullptr);

// Selects the signature, then resizes and binds each of the session's inputs. The result must
// outlive its runs. Unless the caller has the `metadata`, it is read when a file needs it.
[[nodiscard]] std::vector<Input> bind_inputs(Session& session, const InputArguments& arguments,
                                             MissingInputs missing,
                                             const ModelMetadata* metadata = nullptr);

}  // namespace plait::cli
