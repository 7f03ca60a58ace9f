// The files that the command reads beside a model. Each parser gets every input.
#include "fuzz/targets.h"
#include "import/tflite/metadata.h"
#include "import/tflite/tflite.h"
#include "input/labels.h"
#include "input/npy.h"
#include "input/picture/decoder.h"
#include "input/picture/exif.h"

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

void read_bmp(std::string_view content) {
  const std::unique_ptr<cli::Decoder> decoder = cli::open_bmp(content);
  if (decoder->size().height == 0) return;  // the file then sets no bound on the width
  std::vector<cli::Pixel> row(decoder->size().width);
  for (int64_t y = 0; y < decoder->size().height; ++y) decoder->read_row(row);
}

}  // namespace

void fuzz_inputs(const SharedBytes& input) {
  cli::orientation_of(input.text());
  if (cli::is_npy(input.text())) {
    cli::parse_npy(input);
  } else if (input.text().starts_with("BM")) {
    read_bmp(input.text());
  } else if (tflite::recognizes(input)) {
    read_packed_labels(input);
  } else {
    read_labels(input.text());
  }
}

}  // namespace plait::fuzz
