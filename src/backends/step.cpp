#include "backends/step.h"

namespace plait {
namespace {

class HostTask final : public Task {
 public:
  HostTask(const HostStep& step, const Frame& frame) : step_(step), frame_(frame) {}
  void run(Crew& crew) override { step_.run(frame_, crew); }

 private:
  const HostStep& step_;
  Frame frame_;
};

std::vector<Piece> concat_pieces(const Concat& concat, const Node& node) {
  const Tensor& output = node.output();
  const size_t axis = resolve_axis(concat.axis, output.rank());
  const AxisSplit joined = split_at(output.shape, axis);
  if (joined.outer > 1 && axis + 1 < output.rank()) return {};

  const size_t slice_bytes = joined.inner * size_of(output.dtype);
  std::vector<Piece> pieces;
  for (size_t i = 0, offset = 0; i < node.input_count(); ++i) {
    // An empty one is no piece. It would keep the step running where the output has become a view
    // of the only other input, and that may be the caller's.
    const int64_t length = node.input(i).shape[axis];
    if (length == 0) continue;
    const bool interleaved = joined.outer > 1 && length < joined.length;
    pieces.push_back({node.input_id(i), offset, interleaved ? joined.length * slice_bytes : 0});
    offset += length * slice_bytes;
  }
  return pieces;
}

bool moves_nothing(const std::vector<StridedCopy>& copies, const Node& node) {
  if (copies.size() != 1 || node.output_count() != 1) return false;
  const StridedCopy& copy = copies[0];
  return copy.input == 0 && copy.is_contiguous() && copy.elements() == node.input().elements();
}

}  // namespace

StepInfo StepInfo::of(const Graph& graph, OperationId operation, std::string kernel) {
  StepInfo info{std::move(kernel), {operation}};
  info.inputs = graph.operations[operation].inputs;
  info.outputs = graph.operations[operation].outputs;
  std::erase(info.inputs, kAbsent);
  return info;
}

std::unique_ptr<Task> HostStep::bind(const Frame& frame, Queue& /*queue*/) const {
  return std::make_unique<HostTask>(*this, frame);
}

std::vector<StridedCopy> copies_of(const Graph& graph, const Operation& operation) {
  std::vector<StridedCopy> copies;
  const auto keep = [&](const StridedCopy& copy) {
    if (copy.elements() > 0) copies.push_back(copy);
  };
  const auto list = [&]<class Op>(const Op& op) {
    if constexpr (Copying<Op>) op.copies(graph.node(operation), keep);
  };
  std::visit(list, operation.attributes);
  return copies;
}

std::vector<Piece> pieces_of(const Graph& graph, const Operation& operation) {
  if (operation.as<Reshape>() != nullptr) return {{operation.inputs[0]}};
  if (const auto* concat = operation.as<Concat>()) {
    return concat_pieces(*concat, graph.node(operation));
  }
  if (moves_nothing(copies_of(graph, operation), graph.node(operation))) {
    return {{operation.inputs[0]}};
  }
  return {};
}

}  // namespace plait
