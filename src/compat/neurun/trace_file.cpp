#include "compat/neurun/trace_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

namespace plait::neurun {
namespace {

// The file ends with this, the number of its traces and a brace, so one more can be appended.
constexpr std::string_view kTraceFooter = "\n], \"traces\": ";

timespec wall_time() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return now;
}

const timespec kLoadTime = wall_time();

struct TraceFooter {
  off_t start = 0;
  int traces = 0;
};

// Zeros unless the file holds traces of this program, or of one that runs beside it.
TraceFooter find_footer(int file, const struct stat& status) {
  const timespec& written = status.st_mtim;
  if (std::tie(written.tv_sec, written.tv_nsec) < std::tie(kLoadTime.tv_sec, kLoadTime.tv_nsec)) {
    return {};
  }
  std::string tail(std::min<off_t>(status.st_size, 32), '\0');
  const off_t tail_start = status.st_size - std::ssize(tail);
  if (pread(file, tail.data(), tail.size(), tail_start) != std::ssize(tail)) return {};
  const size_t start = tail.rfind(kTraceFooter);
  if (start == std::string::npos || !tail.ends_with("}\n")) return {};
  tail.resize(tail.size() - 2);
  const std::optional<int64_t> traces = parse_integer(tail.substr(start + kTraceFooter.size()));
  if (!traces || *traces < 1 || *traces >= INT32_MAX) return {};
  return {tail_start + static_cast<off_t>(start), static_cast<int>(*traces)};
}

bool append_trace(const Trace& trace, int file) {
  struct stat status {};
  if (fstat(file, &status) != 0) return false;
  const auto [start, traces] = find_footer(file, status);
  const std::string text = format("{}\n{}{}{}}}\n", traces > 0 ? "," : "{\"traceEvents\": [",
                                  join(trace.records(traces + 1), ",\n"), kTraceFooter, traces + 1);
  if (!S_ISREG(status.st_mode)) return write_all(file, text);
  if (ftruncate(file, start) != 0 || lseek(file, start, SEEK_SET) < 0) return false;
  if (!write_all(file, text)) return false;
  // The system's own stamp is coarse, and may lie before the load time.
  const timespec times[] = {{.tv_nsec = UTIME_OMIT}, wall_time()};
  futimens(file, times);
  return true;
}

}  // namespace

void add_to_trace_file(const Trace& trace, const std::string& path) {
  edit_file(path, [&](int file) { return append_trace(trace, file); });
}

}  // namespace plait::neurun
