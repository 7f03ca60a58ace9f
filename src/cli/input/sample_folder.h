// --calibrate: the samples in a folder and its subfolders, or in one file.
#pragma once

#include <optional>

#include "input/inputs.h"
#include "input/metadata.h"
#include "quantize/samples.h"

namespace plait::cli {

// A picture or a sound is one sample. An .npy file, or an .npz file with an array for each input,
// is one or a stack of them. An open first axis is taken for a stack only if the model treats it
// as a batch. Hidden files are passed over in silence, and any other with a note.
class SampleFolder {
 public:
  // Throws if there is no sample. `arguments` give the model's path and the normalization.
  // `model` must outlive this.
  SampleFolder(const std::string& path, const Model& model, InputArguments arguments);

  // Valid while this lives.
  quantize::Samples samples();
  // Whether samples are read from that file, under any name.
  bool has_file(const std::string& path) const;

 private:
  struct Entry {
    size_t file;
    int64_t row;  // within its stack
  };

  void add_file(const std::string& path, bool holds_arrays);
  const std::vector<Input>& inputs_of(size_t file);
  void judge_open_axis(size_t file);
  Shape shape_of_sample(const Input& input, size_t index) const;
  void check_fit(const Input& input, size_t index);
  int64_t stack_height(size_t file);
  quantize::Sample read(Entry entry);

  const Model& model_;
  Session session_;  // never run: it tells the readers of the inputs
  InputArguments arguments_;
  ModelMetadata metadata_;
  std::vector<std::string> files_;
  std::vector<Entry> entries_;
  std::optional<size_t> loaded_file_;
  std::vector<Input> loaded_;
  std::optional<bool> is_open_axis_a_batch_;  // unknown until an array is long on one
  std::optional<Shape> picture_shape_;        // that of the first
};

}  // namespace plait::cli
