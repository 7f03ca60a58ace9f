#include "export/tflite/subgraph.h"

#include "export/tflite/kernels.h"
#include "export/tflite/types.h"
#include "graph/packed.h"

namespace plait::writer {

namespace {

struct OptionSetter {
  Table& table;
  int slot;

  void operator()(std::monostate /*unused*/) const {}
  void operator()(GraphId graph) const { (*this)(static_cast<int32_t>(graph)); }
  void operator()(const std::string& text) const { table.set(flat::String{slot}, text); }
  template <class T>
  void operator()(const std::vector<T>& values) const {
    table.set(flat::Vector<T>{slot}, values);
  }
  template <class T>
  void operator()(const T& value) const {
    table.set(flat::Scalar<T>{slot}, value);
  }
};

class SubgraphWriter {
 public:
  SubgraphWriter(FileBuilder& file, Graph graph) : file_(file), graph_(std::move(graph)) {}

  Subgraph write(const std::string& name) {
    // The edges keep their names. All other tensors get unique ones.
    Subgraph result{{}, indices_of(graph_.inputs), indices_of(graph_.outputs)};
    edges_are_named_ = true;
    for (const GraphId graph : graph_.initializers) add({"CALL_ONCE", {}, 103, {graph}}, {});
    for (const Operation& operation : graph_.operations) add(operation);
    result.table = file_.table()
                       .set(schema::subgraph::kTensors, tensors_)
                       .set(schema::subgraph::kInputs, result.inputs)
                       .set(schema::subgraph::kOutputs, result.outputs)
                       .set(schema::subgraph::kOperators, operators_)
                       .set(schema::subgraph::kName, name)
                       .finish();
    return result;
  }

 private:
  void add(const Operation& operation) {
    GraphBuilder builder(graph_);
    std::optional<Operator> op = runnable_operator(operation, builder, file_.dialect());
    if (!op) fail(ErrorCode::unsupported, "{} has not been lowered", operation);
    if (operation.is_one_of<ReadVariable, AssignVariable>()) {
      op->inputs[0] = handle_of(graph_.node(operation).integer(0));
    }
    add(*op, operation.outputs);
  }

  void add(const Operator& op, std::span<const TensorId> outputs) {
    Table table = file_.table();
    table.set(schema::op::kCodeIndex, file_.operator_code(op));
    table.set(schema::op::kInputs, indices_of(op.inputs));
    table.set(schema::op::kOutputs, indices_of(outputs));
    if (op.custom_options) table.set(schema::op::kCustomOptions, *op.custom_options);
    if (op.options_tag != 0) {
      Table options = file_.table();
      for (int slot = 0; slot < std::ssize(op.options); ++slot) {
        std::visit(OptionSetter{options, slot}, op.options[slot]);
      }
      table.set(schema::op::kOptionsTag, op.options_tag)
          .set(schema::op::kOptions, options.finish());
    }
    operators_.push_back(table.finish());
  }

  // In the file, an operator makes the handle, and subgraphs share a variable by its name.
  TensorId handle_of(int64_t variable) {
    if (handles_.contains(variable)) return handles_[variable];
    const std::string name = format("variable_{}", variable);
    const TensorId handle = handles_[variable] = graph_.tensors.add({name});
    indices_[handle] = add_tensor(graph_.tensors[handle], find_type_code("resource").value_or(0));
    add({"VAR_HANDLE", {}, 111, {std::string(), name}}, std::array{handle});
    return handle;
  }

  std::vector<int32_t> indices_of(std::span<const TensorId> ids) {
    std::vector<int32_t> indices;
    for (const TensorId id : ids) {
      if (!indices_.contains(id)) {
        indices_[id] = add_tensor(graph_.tensors[id], type_code(graph_.tensors[id]));
      }
      indices.push_back(indices_[id]);
    }
    return indices;
  }

  int32_t add_tensor(const Tensor& tensor, uint8_t type) {
    Table table = file_.table();
    const std::string unique = names_.claim(tensor.name);
    table.set(schema::tensor::kName, edges_are_named_ ? unique : tensor.name);
    table.set(schema::tensor::kShape, in_int32(tensor.shape)).set(schema::tensor::kType, type);
    if (tensor.constant.size() > 0)
      table.set(schema::tensor::kBuffer, file_.buffer(tensor.constant));
    if (tensor.blocks) table.set(schema::tensor::kQuantization, block_scales(tensor));
    if (tensor.is_quantized())
      table.set(schema::tensor::kQuantization, scales(tensor.quantization));
    tensors_.push_back(table.finish());
    return static_cast<int32_t>(tensors_.size() - 1);
  }

  Offset scales(const Quantization& quantization) {
    const auto& [scales, zero_points, axis] = quantization;
    return file_.table()
        .set(schema::quantization::kScales, scales)
        .set(schema::quantization::kZeroPoints,
             std::vector<int64_t>(zero_points.begin(), zero_points.end()))
        .set(schema::quantization::kAxis, quantization.per_channel() ? axis : 0)
        .finish();
  }

  Offset block_scales(const Tensor& packed) {
    const BlockEncoding& blocks = *packed.blocks;
    Tensor scales{packed.name + "/scales", blocks.scale_type, block_counts(packed)};
    scales.constant = blocks.scales.slice(0, scales.bytes());
    const Offset details = file_.table()
                               .set(schema::blocks::kScales, add_tensor(scales, type_code(scales)))
                               .set(schema::blocks::kZeroPoints, -1)
                               .set(schema::blocks::kSize, static_cast<int32_t>(blocks.extents[1]))
                               .finish();
    const bool is_circle = file_.dialect() == Dialect::circle;
    return file_.table()
        .set(schema::quantization::kDetailsTag,
             is_circle ? schema::blocks::kCircleTag : schema::blocks::kTag)
        .set(schema::quantization::kDetails, details)
        .finish();
  }

  FileBuilder& file_;
  Graph graph_;
  std::vector<Offset> tensors_;
  std::vector<Offset> operators_;
  std::map<TensorId, int32_t> indices_{{kAbsent, -1}};
  std::map<int64_t, TensorId> handles_;
  UniqueNames names_;
  bool edges_are_named_ = false;
};

}  // namespace

std::string UniqueNames::claim(const std::string& wanted) {
  std::string name = wanted;
  while (!repeats_.try_emplace(name).second) name = format("{}_{}", wanted, ++repeats_[wanted]);
  return name;
}

Subgraph write_subgraph(FileBuilder& file, Graph graph, const std::string& name) {
  return SubgraphWriter(file, std::move(graph)).write(name);
}

}  // namespace plait::writer
