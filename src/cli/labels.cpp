#include "labels.h"

#include <cmath>
#include <numeric>

#include "base/file.h"
#include "text.h"

namespace plait::cli {
namespace {

constexpr size_t kTopClasses = 5;

int64_t batch_of(const Tensor& tensor) { return tensor.rank() > 1 ? tensor.shape[0] : 1; }
int64_t classes_of(const Tensor& tensor) {
  return product(tensor.shape, tensor.rank() > 1 ? 1 : 0);
}

size_t find_scores(const Session& session, int64_t labels) {
  for (const int64_t surplus : {0, 1, -1}) {
    for (size_t i = 0; i < session.output_count(); ++i) {
      const Tensor& output = session.output(i);
      if (output.elements() > 0 && classes_of(output) + surplus == labels) return i;
    }
  }
  std::vector<std::string> outputs;
  for (size_t i = 0; i < session.output_count(); ++i) {
    outputs.push_back(format("{} for {}", classes_of(session.output(i)), session.output(i)));
  }
  fail(ErrorCode::invalid_argument, "there are {} labels; expected {}", labels,
       join(outputs, " or "));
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
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  if (text.empty()) fail(ErrorCode::invalid_argument, "'{}' is empty; expected labels", path);

  std::vector<std::string> labels;
  for (size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = text.find('\n', start);
    const std::string_view line = text.substr(start, end - start);
    labels.emplace_back(line.substr(0, line.find_last_not_of('\r') + 1));
  }
  return labels;
}

void print_top_classes(const Session& session, std::vector<std::string> labels) {
  const size_t index = find_scores(session, std::ssize(labels));
  const Tensor& output = session.output(index);
  if (labels.size() > classes_of(output)) labels.erase(labels.begin());
  if (labels.size() < classes_of(output)) labels.insert(labels.begin(), "background");

  for (int64_t item = 0; item < batch_of(output); ++item) {
    print_line("top classes of '{}'{}:", output.name,
               batch_of(output) > 1 ? format(", item {}", item) : "");
    print_best(real_scores(output, session.output_bytes(index).data(), item), labels);
  }
}

}  // namespace plait::cli
