#include "compat/neurun/exec_time.h"

#include <cmath>

#include "compat/neurun/names.h"
#include "schedule/heft.h"

namespace plait::neurun {
namespace {

bool is_unsupported(const Series& series) {
  return std::ranges::count(series, kUnsupportedTime, &Series::value_type::second) > 0;
}

// On the line through the two neighbouring sizes or, outside their range, the two nearest.
double time_at(const Series& series, int64_t size) {
  if (is_unsupported(series)) return heft::kImpossible;
  const auto found = series.size() == 1 ? series.begin() : series.find(size);
  if (found != series.end()) return static_cast<double>(found->second);
  auto upper = series.upper_bound(size);
  if (upper == series.end()) --upper;
  if (upper == series.begin()) ++upper;
  const auto lower = std::prev(upper);
  const auto lower_time = static_cast<double>(lower->second);
  const double time = std::lerp(
      lower_time, static_cast<double>(upper->second),
      static_cast<double>(size - lower->first) / static_cast<double>(upper->first - lower->first));
  return time < 0 && size > upper->first ? lower_time : std::max(time, 1.0);
}

}  // namespace

ExecTime::Key ExecTime::Key::of(const Unit& unit, const std::string& backend) {
  const Graph& graph = unit.part.graph;
  Key key{.backend = backend, .size = unit.size};
  if (const auto& origins = graph.operations[OperationId{}].origins; !origins.empty()) {
    key.names = {operation_name(origins[0].name), family_name(origins[0].name)};
  }
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.is_constant()) key.size += static_cast<int64_t>(tensor.bytes());
  }
  key.is_quantized = std::ranges::any_of(
      graph.inputs, [&](TensorId id) { return graph.tensors[id].is_quantized(); });
  return key;
}

// Its operands are the original and the copy.
ExecTime::Key ExecTime::Key::of(const std::string& backend, Direction direction, int64_t bytes) {
  const bool is_upload = direction == Direction::upload;
  return {is_upload ? "cpu" : backend, {is_upload ? backend : "cpu"}, false, 2 * bytes};
}

ExecTime::ExecTime(std::string path, bool is_profiling)
    : path_(std::move(path)), is_profiling_(is_profiling), times_(read_times(path_)) {}

// A record under plait's name for the back end beats one under a name of neurun's.
const Series* ExecTime::find(const Key& key) const {
  const Series* best = nullptr;
  for (const auto& [backend, operations] : times_) {
    if (backend_for(backend) != key.backend) continue;
    for (const auto& [name, columns] : operations) {
      const auto column = columns.find(key.column());
      if (column == columns.end() || column->second.empty()) continue;
      if (backend == key.backend && !key.names.empty() && name == key.names[0]) {
        return &column->second;
      }
      if (best == nullptr && std::ranges::count(key.names, backend_for(name)) > 0) {
        best = &column->second;
      }
    }
  }
  return best;
}

std::optional<double> ExecTime::estimate(const Key& key) const {
  const Series* series = is_profiling_ ? nullptr : find(key);
  return series != nullptr ? std::optional(time_at(*series, key.size)) : std::nullopt;
}

void ExecTime::record(const Key& key, double time) {
  if (!is_profiling_ || key.names.empty()) return;
  Series& series = times_[key.backend][key.names[0]][key.column()];
  if (is_unsupported(series)) return;
  const int64_t whole = std::clamp<int64_t>(std::llround(time), 1, kUnsupportedTime - 1);
  const auto [entry, is_new] = series.emplace(key.size, whole);
  if (!is_new) entry->second = (entry->second + whole) / 2;
}

std::optional<double> ExecTime::price(const Unit& unit, const std::string& backend) const {
  return estimate(Key::of(unit, backend));
}

std::optional<double> ExecTime::price(const std::string& backend, Direction direction,
                                      int64_t bytes) const {
  return estimate(Key::of(backend, direction, bytes));
}

void ExecTime::measured(const Unit& unit, const std::string& backend, double time) {
  record(Key::of(unit, backend), time);
}

void ExecTime::measured(const std::string& backend, Direction direction, int64_t bytes,
                        double time) {
  record(Key::of(backend, direction, bytes), time);
}

void ExecTime::save() const {
  if (is_profiling_) write_times(path_, times_);
}

}  // namespace plait::neurun
