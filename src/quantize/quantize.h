// From a float model to a quantized TFLite or circle file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "import/package.h"
#include "quantize/range.h"
#include "quantize/samples.h"
#include "quantize/scheme.h"
#include "runtime/options.h"

namespace plait::quantize {

inline constexpr size_t kFewestSamples = 4;

struct Request {
  Scheme scheme = Scheme::int8;
  // A scheme that quantizes activations needs one of these two. The others use samples, if there
  // are any, to correct biases and to measure the error.
  Samples samples;
  Ranges ranges;  // from a Recorder of the same model
  // Whether float inputs and outputs get the type of the activations too.
  bool quantizes_ports = false;
  // The layers that lose most get more precision until the error is no more than this.
  std::optional<double> max_error;
  // The file is circle if this is set, or if its name ends in ".circle". Otherwise it is TFLite.
  bool writes_circle = false;
  bool measures_speed = true;
  Options options;  // for the runs, and their progress
};

// An error is the norm of the difference from the float model's output over the norm of that
// output, across all samples. For integers it is the share that differ. Of several outputs, the
// worst counts.
struct LayerLoss {
  std::string layer;        // such as "operator 3 (CONV_2D)"
  double error = 0;         // with it alone quantized; without samples, that of its weights
  std::string_view form;    // in the file: a scheme's name, or "float32"
  bool is_widened = false;  // beyond the scheme, since it loses so much
};

struct Report {
  struct Side {
    size_t bytes = 0;
    std::optional<double> median_ms;
  };

  Side before;
  Side after;  // of the file as it was written
  size_t samples = 0;
  std::optional<double> error;
  std::vector<LayerLoss> layers;   // the worst first
  std::vector<Tensor> inputs;      // of the file
  std::vector<std::string> notes;  // what the figures do not tell
};

// The file has the input shapes of the samples, or else those that the model declares. It is
// written whole or not at all.
Report quantize_file(const Package& source, const Request& request, const std::string& path);

}  // namespace plait::quantize
