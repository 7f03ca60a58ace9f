// The files that the command reads beside a model. Each parser gets every input.
#include "fuzz/targets.h"
#include "import/tflite/metadata.h"
#include "import/tflite/tflite.h"
#include "input/exif.h"
#include "input/labels.h"
#include "input/npy.h"

namespace plait::fuzz {
namespace {

void read_labels(std::string_view text) {
  const cli::Labels labels(text, "labels.txt");
  labels.extent();
  succeeds([&] { labels.names(std::nullopt); });
  for (const int64_t classes : {1, 2, 3, 4, 6, 10, 90}) {
    if (labels.misfit(classes)) succeeds([&] { labels.names(classes); });
  }
}

void read_packed_labels(const SharedBytes& model) {
  for (const tflite::TensorMetadata& output : tflite::read_metadata(model).outputs) {
    for (const std::string& name : {output.axis_labels, output.value_labels}) {
      succeeds([&] { read_labels(tflite::read_associated_file(model, name).text()); });
    }
  }
}

}  // namespace

void fuzz_inputs(const SharedBytes& input) {
  cli::orientation_of(input.text());
  if (cli::is_npy(input.text())) {
    cli::parse_npy(input);
  } else if (tflite::recognizes(input)) {
    read_packed_labels(input);
  } else {
    read_labels(input.text());
  }
}

}  // namespace plait::fuzz
