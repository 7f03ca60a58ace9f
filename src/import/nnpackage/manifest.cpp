#include "import/nnpackage/manifest.h"

#include <filesystem>

#include "base/text.h"
#include "import/json_document.h"
#include "import/nnpackage/files.h"

namespace plait::nnpackage {
namespace {

using nlohmann::json;

// Each is read anew, even if all are one file.
constexpr size_t kMaxModels = 256;

// `saved` starts with its byte-order mark.
std::string from_utf16(std::string_view saved) {
  expect(saved.size() % 2 == 0, "the file is damaged UTF-16");
  const size_t high = saved[0] == '\xff' ? 1 : 0;
  std::u16string units;
  for (size_t i = 2; i < saved.size(); i += 2) {
    units += char16_t(uint8_t(saved[i + high]) << 8 | uint8_t(saved[i + 1 - high]));
  }
  try {
    return std::filesystem::path(units);  // the library's one converter that is not deprecated
  } catch (const std::system_error&) {
    fail(ErrorCode::invalid_model, "the file is damaged UTF-16");
  }
}

// In UTF-8, without a byte-order mark. Windows PowerShell saves UTF-16.
std::string text_of(std::string_view saved) {
  constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
  if (saved.starts_with(kUtf8Mark)) saved.remove_prefix(kUtf8Mark.size());
  const bool is_utf16 = saved.starts_with("\xff\xfe") || saved.starts_with("\xfe\xff");
  std::string text = is_utf16 ? from_utf16(saved) : std::string(saved);
  expect(text.find('\0') == std::string::npos, "the file is no text; save it as UTF-8");
  return text;
}

JsonDocument parse_json(std::string_view text) {
  try {
    return {text, /*allows_comments=*/true};
  } catch (const json::exception& error) {
    const std::string_view message = error.what();  // opens with the exception's id in brackets
    fail(ErrorCode::invalid_model, "the file is not valid JSON: {}",
         message.substr(message.find(' ') + 1));
  }
}

// A key matches in any letter case. A lone value counts as a list of one, and none as an empty one.
std::span<const json> list_at(const json& object, std::string_view key) {
  expect(object.is_object(), "expected an object with the key '{}'", key);
  std::vector<std::string> keys;
  for (const auto& member : object.items()) keys.push_back(member.key());
  const std::optional<size_t> found = find_name(keys, key);
  if (!found) return {};
  const json& value = object[keys[*found]];
  if (value.is_array()) return value.get_ref<const json::array_t&>();
  return {&value, value.is_null() ? 0U : 1U};
}

std::vector<std::string_view> strings_at(const json& object, std::string_view key) {
  std::vector<std::string_view> strings;
  for (const json& item : list_at(object, key)) {
    expect(item.is_string(), "'{}' must list strings", key);
    strings.push_back(trim(item.get_ref<const std::string&>()));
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

std::vector<Port> ports_at(const json& object, std::string_view key) {
  std::vector<Port> ports;
  for (const std::string_view text : strings_at(object, key)) ports.push_back(parse_port(text));
  return ports;
}

std::vector<Connection> connections_of(const json& root) {
  std::vector<Connection> connections;
  for (const json& entry : list_at(root, "model-connect")) {
    const std::vector<Port> from = ports_at(entry, "from");
    expect(from.size() == 1, "each entry of 'model-connect' needs one 'from'");
    for (const Port& to : ports_at(entry, "to")) connections.push_back({from[0], to});
  }
  return connections;
}

// A model is recognized by its content, so its type serves only to explain a refusal.
void check_model_types(const json& root) {
  for (const std::string_view type : strings_at(root, "model-types")) {
    const std::string upper = in_upper_case(type);
    expect_supported(upper == "TFLITE" || upper == "CIRCLE",
                     "the model type '{}' is not supported; expected tflite or circle", type);
  }
}

std::string settings_path(const json& root) {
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
  const JsonDocument document = parse_json(text_of(saved));
  const json& root = document.root();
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
  const std::string text = text_of(saved);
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
