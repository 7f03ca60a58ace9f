#include "input/inputs.h"

#include <unistd.h>

#include <optional>
#include <random>

#include "base/file.h"
#include "input/array_input.h"
#include "input/extension.h"
#include "input/npy.h"
#include "input/picture.h"
#include "input/picture_input.h"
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

std::string list_inputs(const Session& session) {
  std::vector<std::string> inputs;
  for (size_t i = 0; i < session.input_count(); ++i) {
    inputs.push_back(format("'{}' {}", session.input(i).name, session.input(i)));
  }
  return inputs.empty() ? "none" : join(inputs);
}

// Names and paths may both hold '=', so this looks for the longest name that the argument opens
// with.
std::optional<std::string> input_name(const Session& session, const std::string& argument) {
  std::optional<std::string> found;
  const auto consider = [&](const std::string& name) {
    if ((!found || name.size() > found->size()) && argument.starts_with(name + "=")) found = name;
  };
  for (size_t i = 0; i < session.input_count(); ++i) consider(session.input(i).name);
  if (const Signature* signature = session.signature()) {
    for (const auto& [name, position] : signature->inputs) consider(name);
  }
  const size_t equals = argument.find('=');
  if (!found && equals != std::string::npos && access(argument.c_str(), F_OK) != 0) {
    fail(ErrorCode::invalid_argument, "there is no input '{}' and no file '{}'; the inputs are: {}",
         argument.substr(0, equals), argument, list_inputs(session));
  }
  return found;
}

using Paths = std::vector<std::optional<std::string>>;

// A file for each input: those with a name first, then the others, in order, for what remains.
Paths assign_files(const Session& session, const std::vector<std::string>& arguments) {
  Paths paths(session.input_count());
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const std::optional<std::string> name = input_name(session, argument);
    if (!name) {
      unnamed.push_back(argument);
      continue;
    }
    std::optional<std::string>& path = paths[session.find_input(*name)];
    if (path) fail(ErrorCode::invalid_argument, "the input '{}' is given twice", *name);
    path = argument.substr(name->size() + 1);
  }
  auto next = paths.begin();
  for (const std::string& path : unnamed) {
    next = std::find(next, paths.end(), std::nullopt);
    if (next == paths.end()) {
      fail(ErrorCode::invalid_argument, "too many inputs: got {}, expected {}: {}",
           arguments.size(), paths.size(), list_inputs(session));
    }
    *next = path;
  }
  return paths;
}

Input raw_input(const SharedBytes& file, const Tensor& tensor) {
  if (file.size() != tensor.bytes()) {
    fail(ErrorCode::invalid_argument,
         "expected {} raw bytes for {}, an .npy file, or a JPEG, PNG or BMP picture, but the file "
         "is {} bytes of something else",
         tensor.bytes(), tensor, file.size());
  }
  return {tensor.shape, SharedBytes::copy_of(file.data(), file.size())};
}

// Content decides; but a file that is named as an array or a picture is never taken as raw bytes.
Input read_input(const std::string& path, const Tensor& tensor, const Normalization& given,
                 const Normalization& declared) {
  const SharedBytes file = map_file(path);
  return with_context(
      [&] { return format("'{}' as input '{}'", path, tensor.name); },
      [&] {
        if (is_npy(file.text()) || has_extension(path, {".npy"})) {
          return array_input(parse_npy(file), tensor);
        }
        if (is_picture(file.text()) || has_extension(path, {".jpg", ".jpeg", ".png", ".bmp"})) {
          return picture_input(file, tensor, given, declared);
        }
        return raw_input(file, tensor);
      });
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

void InputArguments::declare(Flags& flags) {
  flags.push_back({"--signature", "KEY", "Run this signature of the model",
                   [this](const std::string& key) { signature = key; }});
  flags.push_back({"--input", "[NAME=]FILE",
                   "An .npy file, a JPEG, PNG or BMP picture, or raw bytes; once for each input",
                   [this](const std::string& file) { files.push_back(file); }, /*repeats=*/true});
  flags.push_back({"--mean", "M|R,G,B", "Subtract this from a picture's pixels (0 to 255)",
                   [this](const std::string& list) { normalization.mean = parse_colours(list); }});
  flags.push_back({"--std", "S|R,G,B", "Then divide them by this", [this](const std::string& list) {
                     normalization.deviation = parse_colours(list);
                     if (std::ranges::count(normalization.deviation, 0.0) > 0) {
                       fail(ErrorCode::invalid_argument, "expected a number other than 0");
                     }
                   }});
}

std::vector<Input> bind_inputs(Session& session, const InputArguments& arguments,
                               MissingInputs missing, std::span<const Normalization> declared) {
  session.select_signature(arguments.signature);
  const Paths paths = assign_files(session, arguments.files);
  std::vector<Input> inputs;
  for (size_t i = 0; i < paths.size(); ++i) {
    const Tensor& tensor = session.input(i);
    const std::optional<std::string>& path = paths[i];
    if (!path && missing == MissingInputs::refuse) {
      fail(ErrorCode::invalid_argument,
           "the input '{}' is missing; expected --input for each of: {}", tensor.name,
           list_inputs(session));
    }
    inputs.push_back(path ? read_input(*path, tensor, arguments.normalization,
                                       declared.empty() ? Normalization() : declared[i])
                          : random_input(tensor, i));
  }
  const auto came_from_picture = [](const Input& input) { return input.picture.has_value(); };
  if (arguments.normalization.is_set() && std::ranges::none_of(inputs, came_from_picture)) {
    fail(ErrorCode::invalid_argument, "--mean and --std apply to pictures, and no input is one");
  }
  settle_shapes(session, inputs);
  bind_all(session, inputs);
  return inputs;
}

}  // namespace plait::cli
