#include "results/top_classes.h"

#include <cmath>
#include <numeric>

#include "results/real_values.h"
#include "text.h"

namespace plait::cli {
namespace {

constexpr size_t kTopClasses = 5;

int64_t batch_of(const Tensor& tensor) { return tensor.rank() > 1 ? tensor.shape[0] : 1; }
int64_t classes_of(const Tensor& tensor) {
  return product(tensor.shape, tensor.rank() > 1 ? 1 : 0);
}

size_t find_scores(const Session& session, const Labels& labels) {
  std::vector<std::pair<int64_t, size_t>> candidates;
  std::vector<std::string> expected;
  for (size_t i = 0; i < session.output_count(); ++i) {
    const Tensor& output = session.output(i);
    const std::optional<int64_t> misfit = labels.misfit(classes_of(output));
    if (misfit && output.elements() > 0) candidates.emplace_back(*misfit, i);
    expected.push_back(format("{} for {}", classes_of(output), output));
  }
  if (candidates.empty()) {
    fail(ErrorCode::invalid_argument, "{}; expected {}", labels.extent(), join(expected, " or "));
  }
  return std::ranges::min(candidates).second;
}

void print_best(std::span<const double> scores, const ClassNames& names) {
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](int64_t i) {
    return std::pair(std::isnan(scores[i]) ? INFINITY : -scores[i], i);
  };
  std::ranges::sort(order, {}, rank);
  order.resize(std::min(order.size(), kTopClasses));
  std::vector<Row> rows;
  rows.reserve(order.size());
  for (const int64_t i : order)
    rows.push_back({format("{:.4f}", scores[i]), name_of_class(names, i)});
  print_table("><", std::move(rows));
}

void print_classes_of(const Session& session, const ModelMetadata& metadata, size_t index,
                      const ClassNames& names) {
  const Tensor& output = session.output(index);
  std::vector<double> scores = real_values(session, index);
  if (const auto calibration = metadata.calibration(index, classes_of(output))) {
    for (int64_t i = 0; i < std::ssize(scores); ++i) {
      scores[i] = calibration->apply(i % classes_of(output), scores[i]);
    }
  }
  for (int64_t item = 0; item < batch_of(output); ++item) {
    print_line("top classes of '{}'{}:", output.name,
               batch_of(output) > 1 ? format(", item {}", item) : "");
    print_best(std::span(scores).subspan(item * classes_of(output), classes_of(output)), names);
  }
}

// Labels may also name the channels of a segmentation, or the classes of each of many boxes.
bool is_one_score_a_class(const Tensor& output) {
  return output.elements() > 0 && std::ranges::count(output.shape, classes_of(output)) > 0;
}

}  // namespace

void print_top_classes(const Session& session, const ModelMetadata& metadata,
                       const Labels& labels) {
  const size_t index = find_scores(session, labels);
  print_classes_of(session, metadata, index, labels.names(classes_of(session.output(index))));
}

void print_labelled_outputs(const Session& session, const ModelMetadata& metadata) {
  for (size_t i = 0; i < metadata.outputs().size(); ++i) {
    if (!is_one_score_a_class(session.output(i))) continue;
    const std::string& file = metadata.outputs()[i].axis_labels;
    const std::optional<ClassNames> names =
        file.empty() ? std::nullopt : metadata.class_names(file, classes_of(session.output(i)));
    if (names || metadata.outputs()[i].calibration) {
      print_classes_of(session, metadata, i, names.value_or(ClassNames()));
    }
  }
}

}  // namespace plait::cli
