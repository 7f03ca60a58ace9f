#include "import/nnpackage/manifest.h"

#include <algorithm>

#include "base/text.h"
#include "graph/node.h"
#include "import/json_document.h"
#include "import/nnpackage/files.h"
#include "import/saved_text.h"

namespace plait::nnpackage {
namespace {

// Each is read anew, even if all are one file.
constexpr size_t kMaxModels = 256;

// A key matches in any letter case.
std::vector<JsonValue> list_at(JsonValue object, std::string_view key) {
  expect(object.is_object(), "expected an object with the key '{}'", key);
  const std::vector<std::string> keys = object.keys();
  const std::optional<size_t> found = find_name(keys, key);
  return found ? object[keys[*found]].list() : std::vector<JsonValue>();
}

std::vector<std::string_view> strings_at(JsonValue object, std::string_view key) {
  std::vector<std::string_view> strings;
  for (const JsonValue item : list_at(object, key)) {
    const std::optional<std::string_view> text = item.string();
    if (!text) fail(ErrorCode::invalid_model, "'{}' must list strings", key);
    strings.push_back(trim(*text));
  }
  return strings;
}

Port parse_port(std::string_view text) {
  std::vector<size_t> numbers;
  for (const std::string_view part : split(text, ":")) {
    const int64_t number = parse_integer(part).value_or(-1);
    if (number >= 0) numbers.push_back(number);
  }
  expect(numbers.size() == 3 && std::ranges::count(text, ':') == 2,
         "expected three numbers, as model:subgraph:index; got '{}'", text);
  expect_supported(numbers[1] == 0, "'{}' names subgraph {}; only 0 can be connected", text,
                   numbers[1]);
  return {numbers[0], numbers[2]};
}

std::vector<Port> ports_at(JsonValue object, std::string_view key) {
  std::vector<Port> ports;
  for (const std::string_view text : strings_at(object, key)) ports.push_back(parse_port(text));
  return ports;
}

std::vector<Connection> connections_of(JsonValue root) {
  std::vector<Connection> connections;
  for (const JsonValue entry : list_at(root, "model-connect")) {
    const std::vector<Port> from = ports_at(entry, "from");
    expect(from.size() == 1, "each entry of 'model-connect' needs one 'from'");
    for (const Port& to : ports_at(entry, "to")) connections.push_back({from[0], to});
  }
  return connections;
}

// A model is recognized by its content, so its type serves only to explain a refusal.
void check_model_types(JsonValue root) {
  for (const std::string_view type : strings_at(root, "model-types")) {
    const std::string upper = in_upper_case(type);
    expect_supported(upper == "TFLITE" || upper == "CIRCLE",
                     "the model type '{}' is not supported; expected tflite or circle", type);
  }
}

std::string settings_path(JsonValue root) {
  const std::vector<std::string_view> names = strings_at(root, "configs");
  if (names.empty() || names[0].empty()) return {};
  return path_within(names[0], "metadata");
}

std::string_view unquoted(std::string_view value) {
  const bool is_quoted =
      value.size() >= 2 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

}  // namespace

std::string to_string(const Port& port) { return format("{}:0:{}", port.model, port.index); }

// The version fields are not read: later versions have only added keys.
Manifest parse_manifest(std::string_view saved) {
  const JsonDocument document(saved);
  const JsonValue root = document.root();
  std::vector<std::string> models;
  for (const std::string_view path : strings_at(root, "models")) {
    models.push_back(path_within(path));
  }
  expect(!models.empty(), "'models' is missing or empty");
  expect_supported(models.size() <= kMaxModels, "there are over {} models", kMaxModels);
  check_model_types(root);
  return {std::move(models), settings_path(root), ports_at(root, "pkg-inputs"),
          ports_at(root, "pkg-outputs"), connections_of(root)};
}

PackageSettings parse_settings(std::string_view saved) {
  PackageSettings settings;
  const std::string text = decode_text(saved);
  for (const std::string_view whole_line : split(text, "\r\n")) {
    const std::string_view line = trim(whole_line.substr(0, whole_line.find('#')));
    if (line.empty()) continue;
    const size_t equals = line.find('=');
    expect(equals != std::string_view::npos && equals > 0, "expected KEY=value; got '{}'", line);
    settings.emplace_back(in_upper_case(trim(line.substr(0, equals))),
                          unquoted(trim(line.substr(equals + 1))));
  }
  return settings;
}

}  // namespace plait::nnpackage
