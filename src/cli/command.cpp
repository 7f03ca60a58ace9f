#include "command.h"

#include <charconv>
#include <cmath>
#include <set>

#include "base/error.h"
#include "import/import.h"
#include "text.h"

namespace plait::cli {
namespace {

template <class T>
bool parse_whole(std::string_view text, T& value) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end;
}

const std::string& parse_path(const std::string& text) {
  if (text.empty()) fail(ErrorCode::invalid_argument, "expected a path; got nothing");
  return text;
}

// A rule for a kind of operator that the model lacks is no error, since one list of rules may serve
// several models. But it may be a slip, such as TFLite's name for an operator of an ONNX model.
void note_idle_rules(const Model& model, const Rules& rules) {
  std::set<std::string> names;
  for (const Origin& origin : model.operators) names.insert(origin.name);
  for (const Rule& rule : rules.list) {
    if (!is_operator_name(rule.name) || names.contains(rule.name)) continue;
    print_note(format("the rule '{}' matches no operator; this model has {}", rule.text,
                      names.empty() ? "none" : join(names)));
  }
}

}  // namespace

void ModelArguments::declare(Flags& flags) {
  flags.push_back(path_flag("MODEL", "FILE", "The model file", path));
  for (const OptionSpec& spec : option_specs()) flags.push_back(option_flag(spec, options));
  flags.push_back(
      {"--custom-ops", "LIBRARY", "A shared library of custom operators; may repeat",
       [this](const std::string& text) { custom_libraries.push_back(parse_path(text)); },
       /*repeats=*/true});
  flags.push_back({"--external-data", "own|folder",
                   "The files that an ONNX model may read (default: its own)",
                   [this](const std::string& text) { external_data = parse_external_data(text); }});
  flags.push_back(
      {"--shape", "[NAME=]1x3x224x224",
       "The shape of an input, or the length of a named dimension; may repeat",
       [this](const std::string& text) { shapes.push_back(parse_shape_argument(text)); },
       /*repeats=*/true});
  flags.push_back(path_flag("--trace", "FILE", "Write a Chrome trace of the steps", trace_path));
}

Package ModelArguments::load_package(std::string_view signature) {
  Package package = import_package(path, external_data);
  tflite_file = package.tflite_file;
  Model& model = package.model;
  for (const std::string& library : custom_libraries) model.custom_ops.load(library);
  note_idle_rules(model, options.rules);
  model = with_shapes(std::move(model), shapes, signature);
  return package;
}

Flag option_flag(const OptionSpec& spec, Options& options) {
  return {
      format("--{}", spec.key), std::string(spec.value), std::string(spec.help),
      [&options, key = spec.key](const std::string& value) { set_option(options, key, value); }};
}

Flag switch_flag(std::string name, std::string help, bool& target) {
  return {std::move(name), "", std::move(help), [&target](const std::string&) { target = true; }};
}

Flag path_flag(std::string name, std::string value, std::string help, std::string& target) {
  return {std::move(name), std::move(value), std::move(help),
          [&target](const std::string& text) { target = parse_path(text); }};
}

double parse_number(std::string_view text) {
  double number = 0;
  if (!parse_whole(text, number) || !std::isfinite(number)) {
    fail(ErrorCode::invalid_argument, "expected a number; got '{}'", text);
  }
  return number;
}

int64_t parse_count(std::string_view text) {
  int64_t count = 0;
  if (!parse_whole(text, count) || count < 1) {
    fail(ErrorCode::invalid_argument, "expected a whole number of at least 1; got '{}'", text);
  }
  return count;
}

}  // namespace plait::cli
