// The files beside a model that hold its tensors, and the rules on which of them it may read.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "import/external_data.h"
#include "import/package.h"

namespace plait::onnx {

class ExternalFiles {
 public:
  // A tensor's `location`, and optionally its `offset` and `length`.
  using Entries = std::map<std::string_view, std::string_view>;

  // A model that was given as bytes has no path.
  explicit ExternalFiles(std::optional<std::string> model_path = {},
                         ExternalData allowed = ExternalData::own)
      : model_path_(std::move(model_path)), allowed_(allowed) {}

  // `tensor_bytes` serves if the entries give no length.
  SharedBytes read(const Entries& entries, size_t tensor_bytes);
  // Once all tensors are read. Throws if they took a mere part of a file that is not the model's.
  void check_coverage();

  // Those that were read, by their locations.
  const NamedFiles& files() const { return by_location_; }
  size_t total_bytes() const { return total_bytes_; }

 private:
  struct File {
    SharedBytes bytes;
    std::vector<std::pair<size_t, size_t>> ranges;  // the start and the end of each tensor
    std::string foreign_location;                   // one that is not named after the model
  };

  File& open(std::string_view location);

  std::optional<std::string> model_path_;
  ExternalData allowed_;
  std::map<std::string, File> by_path_;  // free of symbolic links
  NamedFiles by_location_;
  size_t total_bytes_ = 0;
  size_t named_bytes_ = 0;  // by all tensors, which may name the same ones
};

}  // namespace plait::onnx
