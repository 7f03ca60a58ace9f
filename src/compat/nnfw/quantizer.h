// A session's on-device quantization: its settings, and the recording of its runs.
#pragma once

#include "import/package.h"
#include "ports.h"
#include "quantize/recorder.h"
#include "quantize/scheme.h"
#include "range_file.h"

namespace plait::nnfw {

class Quantizer {
 public:
  std::optional<quantize::Scheme> scheme;
  std::string path;
  size_t runs_wanted = 1;
  bool has_codegen_path = false;

  // These two throw INVALID_STATE if a setting is missing, and `write` for any other failure too.
  void check_settings() const;
  void write(const Package& source, const Ports& ports, const neurun::Settings& settings);

  // Adds the ranges of a run on the present inputs to the file.
  void record(const Package& source, Ports& ports, const neurun::Settings& settings);
  bool has_enough_runs() const { return runs_ >= runs_wanted; }
  void forget_model() { recorder_.reset(); }

 private:
  std::unique_ptr<quantize::Recorder> recorder_;
  std::vector<Shape> shapes_;  // that it is for
  uint32_t fingerprint_ = 0;
  size_t runs_ = 0;
};

}  // namespace plait::nnfw
