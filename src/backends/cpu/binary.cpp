// The driver for broadcasting binary operations.

#include "backends/cpu/drivers.h"

namespace plait::cpu {
namespace {

// The output and the inputs' strides, with as few axes as can express the broadcast, but two at
// least: the kernel takes the last two as rows and columns.
struct Broadcast {
  Shape shape;
  Coordinates a;
  Coordinates b;
};

Broadcast simplified(const Node& node) {
  const Shape& shape = node.output().shape;
  const Coordinates a = broadcast_strides(node.input(0).shape, shape);
  const Coordinates b = broadcast_strides(node.input(1).shape, shape);
  Broadcast merged;
  const auto append = [&](int64_t length, int64_t a_stride, int64_t b_stride) {
    merged.shape.push_back(length);
    merged.a.push_back(a_stride);
    merged.b.push_back(b_stride);
  };
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (!merged.shape.empty() && a[axis] == merged.a.back() * merged.shape.back() &&
        b[axis] == merged.b.back() * merged.shape.back()) {
      merged.shape.back() *= shape[axis];
    } else {
      append(shape[axis], a[axis], b[axis]);
    }
  }
  while (merged.shape.size() < 2) append(1, 0, 0);
  for (Shape* list : {&merged.shape, &merged.a, &merged.b}) std::ranges::reverse(*list);
  return merged;
}

BinaryKind kernel_kind(Binary::Kind kind) {
  switch (kind) {
    case Binary::Kind::add: return BinaryKind::add;
    case Binary::Kind::subtract: return BinaryKind::subtract;
    case Binary::Kind::multiply: return BinaryKind::multiply;
    case Binary::Kind::maximum: return BinaryKind::maximum;
    case Binary::Kind::minimum: return BinaryKind::minimum;
    case Binary::Kind::prelu: break;
  }
  return BinaryKind::prelu;
}

class BinaryStep final : public HostStep {
 public:
  BinaryStep(const Binary& binary, const Job& job)
      : node_(job.node()),
        view_(simplified(node_)),
        kernel_(job.typed().binary),
        elements_(job.split(node_.output().elements(), 2 * node_.output().elements())) {
    const auto multipliers =
        job.is_quantized() ? Binary::multipliers(node_) : Binary::Multipliers{};
    const size_t rows = view_.shape.size() - 2;
    common_ = {
        kernel_kind(binary.kind),
        {nullptr, view_.a[rows], view_.a.back() == 0, node_.input(0).zero_point(), multipliers.a},
        {nullptr, view_.b[rows], view_.b.back() == 0, node_.input(1).zero_point(), multipliers.b},
        multipliers.product,
        limits_for(node_.output(), binary.activation)};
    info = job.info("binary");
    info.overwritable = info.inputs;
    std::erase_if(info.overwritable, [&](TensorId input) {
      return job.graph.tensors[input].elements() != node_.output().elements();
    });
  }

  void run(const Frame& frame, Crew& crew) const override {
    elements_.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      while (begin < end) begin += run_block(begin, end - begin, frame);
    });
  }

 private:
  // Runs as many whole rows as it can from element `first`, or else part of one. Returns how much.
  int64_t run_block(int64_t first, int64_t most, const Frame& frame) const {
    const size_t bytes = size_of(node_.output().dtype);
    const Coordinates position = position_of(first, view_.shape);
    const size_t rows = view_.shape.size() - 2;
    BinaryArgs args = common_;
    args.columns = std::min(most, view_.shape.back() - position.back());
    args.rows = args.columns < view_.shape.back()
                    ? 1
                    : std::min(most / args.columns, view_.shape[rows] - position[rows]);
    args.a.data = frame.data(node_.input_id(0)) + offset_of(position, view_.a) * bytes;
    args.b.data = frame.data(node_.input_id(1)) + offset_of(position, view_.b) * bytes;
    args.output = frame.data(node_.output_id()) + first * bytes;
    kernel_(args);
    return args.rows * args.columns;
  }

  Node node_;
  Broadcast view_;
  void (*kernel_)(const BinaryArgs&);
  Split elements_;
  BinaryArgs common_{};
};

}  // namespace

std::unique_ptr<Step> drive(const Binary& binary, const Job& job) {
  return std::make_unique<BinaryStep>(binary, job);
}

}  // namespace plait::cpu
