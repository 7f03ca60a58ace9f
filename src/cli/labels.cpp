#include "labels.h"

#include <array>
#include <cctype>
#include <cmath>
#include <numeric>

#include "base/file.h"
#include "base/text.h"
#include "text.h"

namespace plait::cli {
namespace {

constexpr size_t kTopClasses = 5;

int64_t batch_of(const Tensor& tensor) { return tensor.rank() > 1 ? tensor.shape[0] : 1; }
int64_t classes_of(const Tensor& tensor) {
  return product(tensor.shape, tensor.rank() > 1 ? 1 : 0);
}

// Judged by its letters alone, so that "__background__" and "0: Background" count.
bool is_background(std::string_view label) {
  constexpr std::array kNames{"background", "bg", "dummy", "none", "unlabeled", "unlabelled"};
  std::string letters;
  for (const unsigned char c : label) {
    if (std::isalpha(c) != 0) letters += static_cast<char>(std::tolower(c));
  }
  return label.ends_with("???") || std::ranges::count(kNames, letters) > 0;
}

size_t find_scores(const Session& session, const std::vector<std::string>& labels) {
  const int64_t count = std::ssize(labels);
  for (const int64_t classes : {count, is_background(labels[0]) ? count - 1 : count + 1}) {
    for (size_t i = 0; i < session.output_count(); ++i) {
      const Tensor& output = session.output(i);
      if (output.elements() > 0 && classes_of(output) == classes) return i;
    }
  }
  std::vector<std::string> outputs;
  for (size_t i = 0; i < session.output_count(); ++i) {
    outputs.push_back(format("{} for {}", classes_of(session.output(i)), session.output(i)));
  }
  fail(ErrorCode::invalid_argument, "there are {} labels; expected {}", count,
       join(outputs, " or "));
}

// The counts differ by one at most.
void align_background(std::vector<std::string>& labels, size_t classes) {
  if (labels.size() > classes) {
    print_note(format("note: {} labels for {} classes; leaving out the first, '{}'", labels.size(),
                      classes, labels[0]));
    labels.erase(labels.begin());
  } else if (labels.size() < classes) {
    print_note(format(
        "note: {} labels for {} classes; taking class 0 for a background and class 1 for '{}'",
        labels.size(), classes, labels[0]));
    labels.insert(labels.begin(), "background");
  }
}

std::vector<double> real_scores(const Tensor& tensor, const std::byte* data, int64_t item) {
  std::vector<double> scores(classes_of(tensor));
  for (size_t i = 0; i < scores.size(); ++i) {
    scores[i] = element_as<double>(tensor.dtype, data, item * scores.size() + i);
    if (tensor.is_quantized()) scores[i] = (scores[i] - tensor.zero_point()) * tensor.scale();
  }
  return scores;
}

void print_best(const std::vector<double>& scores, const std::vector<std::string>& labels) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](size_t i) {
    return std::pair(std::isnan(scores[i]) ? INFINITY : -scores[i], i);
  };
  std::ranges::sort(order, {}, rank);
  order.resize(std::min(order.size(), kTopClasses));
  std::vector<Row> rows;
  rows.reserve(order.size());
  for (const size_t i : order) rows.push_back({format("{:.4f}", scores[i]), labels[i]});
  print_table("><", std::move(rows));
}

}  // namespace

std::vector<std::string> read_labels(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const SharedBytes file = map_file(path);
  std::string_view text = file.text();
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") ||
      text.find('\0') != std::string_view::npos) {
    fail(ErrorCode::invalid_argument, "'{}' is UTF-16, or not text; expected labels in UTF-8",
         path);
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text = text.substr(0, text.find_last_not_of(" \t\r\n\f\v\x1a") + 1);
  if (text.empty()) fail(ErrorCode::invalid_argument, "'{}' is empty; expected labels", path);

  std::vector<std::string> labels;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    labels.emplace_back(trim(line));
    text.remove_prefix(line.size());
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  return labels;
}

void print_top_classes(const Session& session, std::vector<std::string> labels) {
  const size_t index = find_scores(session, labels);
  const Tensor& output = session.output(index);
  align_background(labels, classes_of(output));

  for (int64_t item = 0; item < batch_of(output); ++item) {
    print_line("top classes of '{}'{}:", output.name,
               batch_of(output) > 1 ? format(", item {}", item) : "");
    print_best(real_scores(output, session.output_bytes(index).data(), item), labels);
  }
}

}  // namespace plait::cli
