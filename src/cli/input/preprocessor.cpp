#include "input/preprocessor.h"

#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "import/json_document.h"

namespace plait::cli {
namespace {

constexpr const char* kPreprocessorFile = "preprocessor_config.json";
constexpr double kUnitScale = 1.0 / 255;

// A repository keeps its exported models in onnx/, and its settings above that. Links are not
// followed: in a download cache they lead away from the other files.
std::optional<std::string> file_beside(const std::string& model_path, const char* name) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path folder = fs::path(model_path).parent_path();
  if (fs::is_regular_file(folder / name, error)) return folder / name;
  const fs::path whole = fs::absolute(model_path, error).lexically_normal().parent_path();
  const fs::path above = whole.parent_path() / name;
  if (whole.filename() == "onnx" && fs::is_regular_file(above, error)) return above;
  return std::nullopt;
}

template <class Read>
auto read_settings_file(const std::string& path, const Read& read) {
  const SharedBytes file = map_file(path);
  return with_context([&] { return path; }, [&] { return read(JsonDocument(file.text()).root()); });
}

template <class T>
T expect_setting(const std::optional<T>& value, const std::string& key, const char* expected) {
  if (!value) fail(ErrorCode::invalid_argument, "expected {} for '{}'", expected, key);
  return *value;
}

bool switch_at(JsonValue settings, const std::string& key, bool otherwise) {
  if (settings[key].is_null()) return otherwise;
  return expect_setting(settings[key].boolean(), key, "true or false");
}

// They apply to pixels that were multiplied by `scale`; the result applies to the pixels.
std::vector<double> numbers_at(JsonValue settings, const std::string& key, double scale) {
  std::vector<double> numbers;
  for (const JsonValue item : settings[key].list()) {
    numbers.push_back(expect_setting(item.number(), key, "numbers") / scale);
  }
  return numbers;
}

// Not set unless both are there.
Normalization statistics_at(JsonValue settings, const std::string& prefix, double scale) {
  Normalization found{numbers_at(settings, prefix + "mean", scale),
                      numbers_at(settings, prefix + "std", scale)};
  return found.mean.empty() || found.deviation.empty() ? Normalization() : found;
}

double pixel_scale(JsonValue settings) {
  if (!switch_at(settings, "do_rescale", true)) return 1;
  const JsonValue factor = settings["rescale_factor"];
  if (factor.is_null()) return kUnitScale;
  return expect_setting(factor.number(), "rescale_factor", "a number");
}

// What a file leaves out has a default in its processor's class, which only the mean and the std
// differ in.
Normalization from_image_processor(JsonValue settings) {
  for (const char* key : {"rescale_offset", "offset", "include_top"}) {
    if (!settings[key].boolean().value_or(false)) continue;
    fail(ErrorCode::unsupported, "'{}' is not supported; give --mean and --std", key);
  }
  const double scale = pixel_scale(settings);
  // A processor that never normalizes saves its other steps, but no do_normalize.
  const bool lists_steps =
      !settings["do_rescale"].is_null() || !settings["do_flip_channels"].is_null();
  const bool only_rescales = lists_steps && settings["image_mean"].is_null();
  Normalization found = switch_at(settings, "do_normalize", !only_rescales)
                            ? statistics_at(settings, "image_", scale)
                            : Normalization{{0}, {1 / scale}};
  found.is_bgr = switch_at(settings, "do_flip_channel_order", false) ||
                 switch_at(settings, "do_flip_channels", false);
  return found;
}

// Before version 0.8, timm kept these settings at the top.
Normalization from_timm(JsonValue settings) {
  const JsonValue pretrained = settings["pretrained_cfg"];
  if (pretrained.is_object()) return statistics_at(pretrained, "", kUnitScale);
  if (settings["architecture"].is_null()) return {};
  return statistics_at(settings, "", kUnitScale);
}

}  // namespace

std::optional<DeclaredNormalization> normalization_beside(const std::string& model_path) {
  for (const auto& [name, read] :
       {std::pair(kPreprocessorFile, &from_image_processor), {"config.json", &from_timm}}) {
    const std::optional<std::string> path = file_beside(model_path, name);
    if (!path) continue;
    const Normalization found = read_settings_file(*path, read);
    if (found.is_set()) return DeclaredNormalization{found, *path};
  }
  return std::nullopt;
}

DeclaredSound sound_beside(const std::string& model_path) {
  const std::optional<std::string> path = file_beside(model_path, kPreprocessorFile);
  if (!path) return {};
  return read_settings_file(*path, [&](JsonValue settings) {
    const JsonValue rate = settings["sampling_rate"];
    if (rate.is_null()) return DeclaredSound();
    return DeclaredSound{
        .sample_rate = expect_setting(rate.integer(), "sampling_rate", "a whole number"),
        .is_standardized = switch_at(settings, "do_normalize", false),
        .source = *path};
  });
}

}  // namespace plait::cli
