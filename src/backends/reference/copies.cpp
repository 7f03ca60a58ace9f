// The one kernel of all operations that are strided copies.

#include "backends/reference/families.h"

namespace plait::reference {
namespace {

void copy_along(std::span<const CopyAxis> axes, std::byte* to, const std::byte* from,
                int64_t size) {
  if (axes.empty() || (axes.size() == 1 && axes[0].from == 1 && axes[0].to == 1)) {
    // The core may have made the output the input itself.
    if (to != from) copy_bytes(to, from, size * (axes.empty() ? 1 : axes[0].length));
    return;
  }
  for (int64_t i = 0; i < axes[0].length; ++i) {
    copy_along(axes.subspan(1), to + i * axes[0].to * size, from + i * axes[0].from * size, size);
  }
}

void carry_out(const StridedCopy& copy, const Call& call) {
  if (copy.elements() == 0) return;
  const auto size = static_cast<int64_t>(size_of(call.output().dtype));
  copy_along({copy.axes.data(), copy.axes.size()}, call.out(copy.output) + copy.to * size,
             call.in(copy.input) + copy.from * size, size);
}

template <Copying Op>
void compute(const Op& op, const Call& call) {
  op.copies(call, [&](const StridedCopy& copy) { carry_out(copy, call); });
}

void compute(const UpdateSlice& /*op*/, const Call& call) {
  StridedCopy update = UpdateSlice::update(call);
  update.to = UpdateSlice::offset(call, call.in(2));
  if (call.out() != call.in()) carry_out(StridedCopy::whole(call), call);
  carry_out(update, call);
}

}  // namespace

void evaluate(const OneOf<ViewOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

void evaluate(const OneOf<BlockOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
