#include "progress.h"

#include <unistd.h>

#include <cstdio>

namespace plait::cli {
namespace {

std::string bar(std::string_view what, size_t done, size_t total) {
  constexpr size_t kWidth = 30;
  const std::string filled(done * kWidth / total, '#');
  return format("{} [{:<{}}] {}/{}", what, filled, kWidth, done, total);
}

}  // namespace

Progress progress_bar() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [widest = size_t{0}](std::string_view what, size_t done, size_t total) mutable {
    const std::string line = done < total ? bar(what, done, total) : "";
    widest = std::max(widest, line.size());
    // The cursor returns to the start, so that whatever comes next writes over the bar.
    std::fputs(format("{:<{}}\r", line, widest).c_str(), stderr);
  };
}

}  // namespace plait::cli
