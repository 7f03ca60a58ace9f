#include "range_file.h"

#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "base/file.h"
#include "graph/node.h"

namespace plait::nnfw {
namespace {

// The file is a count of runs, and for each of them a RunHeader and its records.
struct RunHeader {
  uint32_t values = 0;
  uint32_t inputs = 0;  // they are among the values here
};

struct RangeRecord {
  uint32_t model = 0;
  uint32_t subgraph = 0;
  uint32_t index = 0;
  quantize::Range range;
};

struct RangeFileStart {
  uint32_t runs = 0;
  RunHeader first_run;
  RangeRecord first_record;
};

std::string range_file_path(const neurun::Settings& settings) {
  return settings.in_workspace("minmax.bin");
}

size_t start_of_run(size_t run, size_t values) {
  return sizeof(uint32_t) + run * (sizeof(RunHeader) + values * sizeof(RangeRecord));
}

void expect_own_ranges(bool is_own, const std::string& path) {
  expect(is_own,
         "'{}' is damaged, or was recorded for another model or by onert; call "
         "nnfw_odc_delete_minmax_file, or choose another workspace",
         path);
}

bool write_at(int file, size_t position, const void* data, size_t size) {
  return lseek(file, static_cast<off_t>(position), SEEK_SET) >= 0 &&
         write_all(file, {static_cast<const char*>(data), size});
}

}  // namespace

// The count is raised last, so a run that is cut short is overwritten by the next.
size_t append_to_range_file(const neurun::Settings& settings, uint32_t model,
                            const quantize::Ranges& ranges) {
  const RunHeader header{static_cast<uint32_t>(ranges.size())};
  std::vector<RangeRecord> records(ranges.size());
  for (uint32_t i = 0; i < header.values; ++i) records[i] = {model, 0, i, ranges[i]};
  const std::string path = range_file_path(settings);
  RangeFileStart start;
  edit_file(path, [&](int file) {
    if (read_all(file, std::as_writable_bytes(std::span(&start, 1))) < 0) return false;
    const size_t end = start_of_run(start.runs, header.values);
    expect_own_ranges(start.runs == 0 || (start.first_run.values == header.values &&
                                          (ranges.empty() || start.first_record.model == model) &&
                                          std::cmp_less_equal(end, lseek(file, 0, SEEK_END))),
                      path);
    ++start.runs;
    return write_at(file, end, &header, sizeof header) &&
           write_at(file, end + sizeof header, records.data(), std::span(records).size_bytes()) &&
           write_at(file, 0, &start.runs, sizeof start.runs);
  });
  return start.runs;
}

std::vector<quantize::Ranges> read_range_file(const neurun::Settings& settings, uint32_t model) {
  const std::string path = range_file_path(settings);
  if (!std::filesystem::exists(path)) return {};
  const SharedBytes file = map_file(path);
  RangeFileStart start;
  copy_bytes(&start, file.data(), std::min(file.size(), sizeof start));
  const size_t values = start.first_run.values;
  expect_own_ranges(start.runs == 0 || (values < file.size() && start.runs < file.size() &&
                                        start_of_run(start.runs, values) <= file.size()),
                    path);
  std::vector<quantize::Ranges> runs(start.runs);
  for (size_t run = 0; run < runs.size(); ++run) {
    std::vector<RangeRecord> records(values);
    copy_bytes(records.data(), file.data() + start_of_run(run, values) + sizeof(RunHeader),
               std::span(records).size_bytes());
    for (const auto& [owner, subgraph, index, range] : records) {
      expect_own_ranges(
          owner == model && index == runs[run].size() && !std::isnan(range.max - range.min), path);
      runs[run].push_back(range);
    }
  }
  return runs;
}

void delete_range_file(const neurun::Settings& settings) {
  std::filesystem::remove(range_file_path(settings));
}

}  // namespace plait::nnfw
