// The files beside a model that hold its tensors. Nothing outside the model's folder is opened.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/memory.h"

namespace plait::onnx {

class ExternalFiles {
 public:
  // A tensor's `location`, and optionally its `offset` and `length`.
  using Entries = std::map<std::string_view, std::string_view>;

  // A model that was given as bytes has no path.
  explicit ExternalFiles(std::optional<std::string> model_path)
      : model_path_(std::move(model_path)) {}

  SharedBytes read(const Entries& entries);
  // Of the files that were read.
  size_t total_bytes() const { return total_bytes_; }

 private:
  std::string resolve(std::string_view location) const;

  std::optional<std::string> model_path_;
  std::map<std::string, SharedBytes, std::less<>> mapped_;  // by resolved path
  size_t total_bytes_ = 0;
  size_t named_bytes_ = 0;  // by all tensors, which may name the same ones
};

}  // namespace plait::onnx
