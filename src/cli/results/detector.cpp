#include "results/detector.h"

#include <array>

#include "base/text.h"

namespace plait::cli {
namespace {

// The tensor whose values `id` holds, maybe in another shape or type.
TensorId unconverted(const Graph& graph, TensorId id) {
  for (size_t i = graph.operations.size(); i-- > 0;) {
    const Operation& operation = graph.operations[OperationId(i)];
    const bool keeps_values = operation.is_one_of<Reshape, Convert, Cast>();
    if (keeps_values && operation.outputs[0] == id) id = operation.inputs[0];
  }
  return id;
}

std::optional<Detector> detector_by_operator(const Graph& graph, const Session& session) {
  for (const Operation& operation : graph.operations) {
    const auto* detect = operation.as<Detect>();
    if (detect == nullptr) continue;
    std::array<std::optional<size_t>, 4> positions;
    for (size_t i = 0; i < session.output_count(); ++i) {
      const auto found = std::ranges::find(operation.outputs, unconverted(graph, graph.outputs[i]));
      if (found != operation.outputs.end()) positions[found - operation.outputs.begin()] = i;
    }
    const auto& [boxes, classes, scores, count] = positions;
    if (!boxes || !classes || !scores) continue;
    const bool counts_slots = detect->by_class || detect->packed;
    return Detector{.boxes = *boxes,
                    .classes = *classes,
                    .scores = *scores,
                    .count = count,
                    .format = {.positions = {1, 0, 3, 2}},  // y comes before x
                    .class_count = detect->classes,
                    .slots_per_count = counts_slots ? 1 : detect->classes_per_detection};
  }
  return std::nullopt;
}

// The format marks boxes, and classes that have labels. The other roles show only in the names
// that its writers give, and in the sizes.
std::optional<Detector> detector_by_metadata(const Session& session,
                                             std::span<const tflite::TensorMetadata> described) {
  std::vector<bool> is_taken(described.size());
  const auto take = [&](const auto& suits) -> std::optional<size_t> {
    std::optional<size_t> found;
    for (size_t i = 0; i < described.size(); ++i) {
      if (is_taken[i] || !suits(i)) continue;
      if (found) return std::nullopt;
      found = i;
    }
    if (found) is_taken[*found] = true;
    return found;
  };
  const auto is_named = [&](size_t i, std::string_view word) {
    return in_upper_case(described[i].name).find(word) != std::string::npos;
  };

  const auto boxes = take([&](size_t i) { return described[i].box.has_value(); });
  if (!boxes) return std::nullopt;
  const auto has_slots = [&](size_t i) {
    return 4 * session.output(i).elements() == session.output(*boxes).elements();
  };
  const auto count = take([&](size_t i) { return is_named(i, "NUM"); });
  auto scores = take([&](size_t i) { return is_named(i, "SCORE"); });
  const auto classes = take([&](size_t i) {
    return !described[i].value_labels.empty() || is_named(i, "CATEGOR") || is_named(i, "CLASS");
  });
  if (!scores) scores = take(has_slots);
  if (!classes || !scores) return std::nullopt;
  return Detector{*boxes, *classes, *scores, count,
                  described[*boxes].box.value_or(tflite::BoxFormat())};
}

bool has_consistent_shapes(const Detector& detector, const Session& session) {
  const Tensor& boxes = session.output(detector.boxes);
  const int64_t slots = boxes.elements() / 4;
  const int64_t items = items_of(detector, session);
  return boxes.rank() > 0 && boxes.shape.back() == 4 && (slots > 0 || items <= 1) &&
         session.output(detector.classes).elements() == slots &&
         session.output(detector.scores).elements() == slots &&
         (!detector.count || session.output(*detector.count).elements() == items);
}

}  // namespace

std::optional<Detector> find_detector(const Model& model, const Session& session,
                                      std::span<const tflite::TensorMetadata> described) {
  const Signature* signature = session.signature();
  const Graph& graph = signature != nullptr ? model.graphs[signature->graph] : model.main();
  std::optional<Detector> detector = detector_by_operator(graph, session);
  if (!detector) detector = detector_by_metadata(session, described);
  return detector && has_consistent_shapes(*detector, session) ? detector : std::nullopt;
}

int64_t items_of(const Detector& detector, const Session& session) {
  const Tensor& boxes = session.output(detector.boxes);
  return boxes.rank() > 2 ? boxes.shape[0] : 1;
}

}  // namespace plait::cli
