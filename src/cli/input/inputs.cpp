#include "input/inputs.h"

#include <optional>
#include <random>

#include "base/extension.h"
#include "import/foreign.h"
#include "input/array_input.h"
#include "input/assignment.h"
#include "input/metadata.h"
#include "input/npy.h"
#include "input/picture/picture.h"
#include "input/picture_input.h"
#include "input/raw_input.h"
#include "input/sound_input.h"
#include "text.h"

namespace plait::cli {
namespace {

std::vector<double> parse_colours(std::string_view list) {
  std::vector<double> values;
  for (size_t start = 0, comma = 0; comma != std::string_view::npos; start = comma + 1) {
    comma = list.find(',', start);
    values.push_back(parse_number(list.substr(start, comma - start)));
  }
  if (values.size() != 1 && values.size() != 3) {
    fail(ErrorCode::invalid_argument, "expected one value or three; got {}", values.size());
  }
  return values;
}

void set_once(std::vector<double>& target, const std::vector<double>& values) {
  if (!target.empty()) {
    fail(ErrorCode::invalid_argument, "expected --normalize, or --mean and --std, but not both");
  }
  target = values;
}

// The content decides, whatever the file's name.
Input read_input(const InputFile& file, size_t index, const Tensor& tensor,
                 const Normalization& given, FunctionRef<const ModelMetadata&()> metadata) {
  const std::string_view content = file.content.text();
  if (is_picture(content)) {
    return picture_input(file.content, tensor, given,
                         [&] { return metadata().normalization(index); });
  }
  if (known_format(content) == kWavFormat) {
    return sound_input(file.content, tensor, metadata().sound(index));
  }
  if (is_npy(content) || (has_extension(file.name, {".npy"}) && known_format(content).empty())) {
    return array_input(parse_npy(file.content), tensor);
  }
  return raw_input(file, tensor);
}

// Floats lie in [-1, 1). Plain wide integers are often indices, so they are 0 or 1.
Input random_input(const Tensor& tensor, uint32_t seed) {
  std::mt19937 generator(seed);
  const bool full_range = tensor.is_quantized() || is_8_bit(tensor.dtype);
  AlignedBytes bytes(tensor.bytes());
  with_type(tensor.dtype, [&]<class T>() {
    for (T& value : std::span(reinterpret_cast<T*>(bytes.data()), tensor.elements())) {
      const auto bits = static_cast<int32_t>(generator());
      value = is_float(tensor.dtype) ? static_cast<T>(static_cast<float>(bits >> 8) * 0x1p-23F)
                                     : static_cast<T>(full_range ? bits : bits & 1);
    }
  });
  return {tensor.shape, std::move(bytes)};
}

void bind_all(Session& session, const std::vector<Input>& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].shape != session.input(i).shape) session.resize_input(i, inputs[i].shape);
    session.bind_input(i, inputs[i].data.data(), inputs[i].data.size());
  }
}

// The bytes of all the outputs, or nothing if the model cannot run on these inputs.
std::optional<std::string> trial_run(Session& session, const std::vector<Input>& inputs) {
  std::optional<std::string> outputs;
  try {
    bind_all(session, inputs);
    session.run();
    outputs.emplace();
    for (size_t i = 0; i < session.output_count(); ++i) {
      const std::span bytes = session.output_bytes(i);
      outputs->append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }
  } catch (const Error&) {
    outputs.reset();
  }
  session.reset_variables();
  return outputs;
}

// An array with fewer axes than its input most likely lacks the batch. Many models run without it,
// and take each row for an item, so it resizes the input only where that does no such harm.
void settle_shapes(Session& session, std::vector<Input>& inputs) {
  std::vector<Input> completed = inputs;
  std::vector<size_t> lacking;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const auto shape = with_missing_axes(inputs[i].shape, session.input(i).shape)) {
      completed[i].shape = *shape;
      lacking.push_back(i);
    }
  }
  if (lacking.empty()) return;
  const auto as_given = trial_run(session, inputs);
  const bool resizes = as_given && trial_run(session, completed).value_or(*as_given) == *as_given;
  for (const size_t i : lacking) {
    const std::string& name = session.input(i).name;
    const Shape &given = inputs[i].shape, &whole = completed[i].shape;
    print_note(resizes ? format("note: resizing '{}' to the array's {}; if that only lacks axes of "
                                "length 1, save it as {}",
                                name, given, whole)
                       : format("note: feeding the {} array for '{}' as {}", given, name, whole));
  }
  if (!resizes) inputs = std::move(completed);
}

}  // namespace

void InputArguments::declare(Flags& flags, const ModelArguments& for_model) {
  model = &for_model;
  flags.push_back({"--signature", "KEY", "Run this signature of the model",
                   [this](const std::string& key) { signature = key; }});
  flags.push_back({"--input", "[NAME=]FILE",
                   "An .npy or .npz file, a JPEG, PNG, WebP or BMP picture, a WAV sound, or raw "
                   "bytes; once for each input",
                   [this](const std::string& file) { files.push_back(file); }, /*repeats=*/true});
  declare_normalization(flags);
}

void InputArguments::declare_normalization(Flags& flags) {
  flags.push_back({"--normalize", "imagenet|unit|signed|none",
                   "Scale a picture's pixels by ImageNet's mean and std, to [0, 1], to [-1, 1], or "
                   "not at all",
                   [this](const std::string& name) {
                     const Normalization named = named_normalization(name);
                     set_once(normalization.mean, named.mean);
                     set_once(normalization.deviation, named.deviation);
                   }});
  flags.push_back(
      {"--mean", "M|R,G,B", "Instead, subtract this from the pixels (0 to 255)",
       [this](const std::string& list) { set_once(normalization.mean, parse_colours(list)); }});
  flags.push_back({"--std", "S|R,G,B", "Then divide them by this", [this](const std::string& list) {
                     set_once(normalization.deviation, parse_colours(list));
                     if (std::ranges::count(normalization.deviation, 0.0) > 0) {
                       fail(ErrorCode::invalid_argument, "expected a number other than 0");
                     }
                   }});
}

std::vector<Input> read_inputs(const Session& session, const InputArguments& arguments,
                               MissingInputs missing, const ModelMetadata* metadata) {
  std::optional<ModelMetadata> read_here;
  const auto get_metadata = [&]() -> const ModelMetadata& {
    if (metadata == nullptr) metadata = &read_here.emplace(*arguments.model, session);
    return *metadata;
  };
  std::vector<Input> inputs;
  for (const std::optional<InputFile>& file : assign_files(session, arguments.files)) {
    const size_t index = inputs.size();
    const Tensor& tensor = session.input(index);
    if (file) {
      const InputFile& given = *file;
      inputs.push_back(with_context(
          [&] { return format("'{}' as input '{}'", given.name, tensor.name); },
          [&] { return read_input(given, index, tensor, arguments.normalization, get_metadata); }));
    } else if (missing == MissingInputs::randomize) {
      note_placeholder(tensor);
      inputs.push_back(random_input(tensor, index));
    } else {
      fail(ErrorCode::invalid_argument,
           "the input '{}' is missing; expected --input for each of: {}", tensor.name,
           list_inputs(session));
    }
  }
  return inputs;
}

std::vector<Input> bind_inputs(Session& session, const InputArguments& arguments,
                               MissingInputs missing, const ModelMetadata* metadata) {
  session.select_signature(arguments.signature);
  std::vector<Input> inputs = read_inputs(session, arguments, missing, metadata);
  const auto came_from_picture = [](const Input& input) { return input.picture.has_value(); };
  if (arguments.normalization.is_set() && std::ranges::none_of(inputs, came_from_picture)) {
    fail(ErrorCode::invalid_argument,
         "--normalize, --mean and --std apply to pictures, and no input is one");
  }
  settle_shapes(session, inputs);
  bind_all(session, inputs);
  return inputs;
}

}  // namespace plait::cli
