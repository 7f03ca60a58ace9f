#include "backends/gpu/products/choices.h"

#include "base/hash.h"
#include "base/text.h"

namespace plait::gpu {
namespace {

// A file for each device: a line with the format's version, then lines of `key = method`.
constexpr int kChoicesVersion = 1;
constexpr std::string_view kEquals = " = ";

constexpr double kNever = std::numeric_limits<double>::infinity();

// Zero if the first line is damaged.
int64_t version_of(std::string_view text, std::string_view title) {
  if (!text.starts_with(title)) return 0;
  text.remove_prefix(title.size());
  return parse_integer(text.substr(0, text.find('\n'))).value_or(0);
}

std::map<std::string, std::string> parse_choices(std::string_view text, std::string_view title) {
  std::map<std::string, std::string> names;
  if (version_of(text, title) != kChoicesVersion) return names;
  for (const std::string_view line : split(text, "\n")) {
    const size_t end = line.find(kEquals);
    if (end != std::string_view::npos)
      names.emplace(line.substr(0, end), line.substr(end + kEquals.size()));
  }
  return names;
}

Method specialize(Method method) {
  method.specialized = true;
  return method;
}

// A method that the driver refuses counts as infinitely slow.
double time_or_infinity(const Method& method, Choices::Timer time) {
  try {
    return time(method);
  } catch (const Error&) {
    return kNever;
  }
}

// Timings are noisy, so the methods near the lead are timed again. The first method wins unless
// another beats it by a clear margin.
Method fastest(std::span<const Method> methods, Choices::Timer time) {
  constexpr int kTurns = 3;
  constexpr double kHopeless = 2;
  constexpr double kMargin = 0.97;
  std::vector<double> times(methods.size(), kNever);
  for (int turn = 0; turn < kTurns; ++turn) {
    const double limit = kHopeless * std::ranges::min(times);
    for (size_t i = 0; i < methods.size(); ++i) {
      if (times[i] > limit) continue;
      times[i] = std::min(times[i], time_or_infinity(methods[i], time) * (i == 0 ? kMargin : 1));
    }
  }
  const auto least = std::ranges::min_element(times);
  return *least == kNever && !methods[0].pipeline ? Method{} : methods[least - times.begin()];
}

}  // namespace

Choices::Choices(const Capabilities& device, KernelSearch search, const DiskCache& disk)
    : device_(device),
      search_(search),
      disk_(disk),
      file_(format("{}-methods-{}.txt", device.api, fingerprint(device.description))),
      title_(format("plait {} methods ", device.api)) {}

std::map<std::string, std::string>& Choices::names() {
  if (!names_) names_ = parse_choices(disk_.read(file_).value_or(""), title_);
  return *names_;
}

Method Choices::choose(const Problem& problem, Filter is_allowed, Timer time) {
  std::vector<Method> methods = methods_for(problem, device_);
  const std::string key = problem.key();
  if (search_ == KernelSearch::vary) {
    const size_t draw = std::hash<std::string>{}(key);
    std::rotate(methods.begin(),
                methods.begin() + static_cast<ptrdiff_t>(draw / 2 % methods.size()), methods.end());
    if (draw % 2 == 1) std::ranges::transform(methods, methods.begin(), specialize);
    return *std::ranges::find_if(methods, is_allowed);
  }
  if (const auto stored = recall(key, methods); stored && is_allowed(*stored)) return *stored;
  // Local memory and barriers only slow a CPU down.
  if (device_.is_cpu) return {};
  // A pipeline's program knows nothing of the images' size, so specializing it costs little.
  if (search_ == KernelSearch::recall && methods[0].pipeline) return specialize(methods[0]);
  if (search_ == KernelSearch::recall) return *std::ranges::find_if(methods, is_allowed);
  // A device that builds programs side by side is told of them all first.
  if (device_.builds_to_fit) std::ranges::for_each(methods, is_allowed);
  const auto time_if_allowed = [&](const Method& method) {
    return is_allowed(method) ? time(method) : kNever;
  };
  const Method general = fastest(methods, time_if_allowed);
  const Method best = fastest(std::array{general, specialize(general)}, time_if_allowed);
  store(key, best);
  return best;
}

std::optional<Method> Choices::recall(const std::string& key, std::span<const Method> methods) {
  const auto stored = names().find(key);
  if (stored == names().end()) return std::nullopt;
  for (const Method& general : methods) {
    for (const Method& method : {general, specialize(general)}) {
      if (method.name() == stored->second) return method;
    }
  }
  return std::nullopt;
}

void Choices::store(const std::string& key, const Method& method) {
  names()[key] = method.name();
  disk_.update(file_, [&](const std::string& text) {
    if (version_of(text, title_) > kChoicesVersion)
      return text;  // a later release shares the folder
    auto stored = parse_choices(text, title_);
    stored[key] = method.name();
    std::string revised = format("{}{}\n", title_, kChoicesVersion);
    for (const auto& [each, name] : stored) revised += format("{}{}{}\n", each, kEquals, name);
    return revised;
  });
}

}  // namespace plait::gpu
