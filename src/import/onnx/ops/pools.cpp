// Pools over one to three spatial axes.

#include "import/onnx/ops/windows.h"
#include "import/onnx/quantization/encodings.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

class Pooling {
 public:
  Pooling(Context& op, Pool3D::Kind kind)
      : spatial_(spatial_axes(op, {op.input()})),
        pool_{kind, per_axis(op, "kernel_shape", spatial_, 1), read_window(op, spatial_)} {
    expect(!op.integers("kernel_shape").empty(), "the attribute 'kernel_shape' is missing");
    pool_.window.rounds_up = op.flag("ceil_mode");
    const auto is_dilated = [](const WindowAxis& axis) { return axis.dilation > 1; };
    expect_supported(kind != Pool3D::Kind::padded_average || !pool_.window.rounds_up ||
                         std::ranges::none_of(pool_.window.axes, is_dilated),
                     "has dilations, ceil_mode and count_include_pad, whose divisor ONNX's tests "
                     "and ONNX Runtime disagree on");
    if (kind == Pool3D::Kind::max) pool_.column_major = op.flag("storage_order");
  }

  Value pooled(Value x) const {
    if (pool_.kind == Pool3D::Kind::max && is_8_bit(x.dtype()) && !x.tensor().is_quantized()) {
      return relabelled(pooled(relabelled(x, {{1}, {0}})), {});  // any scale keeps their order
    }
    return suits_images(x)
               ? channels_first(emit(image_pool(), {channels_last(x, spatial_)}), spatial_)
               : in_general(x, {x.dtype()})[0];
  }

  Values in_general(Value x, const std::vector<DType>& outputs) const {
    const Integers added = spatial_ == 1   ? Integers{2, 3}
                           : spatial_ == 2 ? Integers{2}
                                           : Integers{};
    Values results = emit_all(pool_, {unsqueezed(x, added)}, outputs);
    for (Value& result : results) result = squeezed(result, added);
    return results;
  }

 private:
  bool suits_images(Value x) const {
    for (size_t i = 0; i < 3; ++i) {
      const WindowAxis& axis = pool_.window.axes[i];
      if (axis.dilation != 1 || std::max(axis.pad_before, axis.pad_after) >= pool_.size[i])
        return false;
    }
    return spatial_ < 3 && pool_.kind != Pool3D::Kind::sum &&
           is_numeric(x.tensor(), kFloat32 | kFloat16 | kAnyQuantized);
  }

  Pool image_pool() const {
    const auto pads = [](const WindowAxis& axis) {
      return axis.pad_before > 0 || axis.pad_after > 0;
    };
    const bool has_padding = pool_.window.same || std::ranges::any_of(pool_.window.axes, pads);
    return {.kind = pool_.kind == Pool3D::Kind::max ? Pool::Kind::max : Pool::Kind::average,
            .height = pool_.size[1],
            .width = pool_.size[2],
            .window = planar(pool_.window),
            .counts_padding = has_padding && pool_.kind == Pool3D::Kind::padded_average};
  }

  size_t spatial_;
  Pool3D pool_;
};

void max_pool(Context& op) {
  const Pooling pooling(op, Pool3D::Kind::max);
  if (!op.wants(1)) return op.give(pooling.pooled(op.input()));
  const Values results = pooling.in_general(op.input(), {op.input().dtype(), DType::i64});
  for (const size_t i : {0, 1}) op.give(results[i], i);
}

void average_pool(Context& op) {
  const Pooling pooling(
      op, op.flag("count_include_pad") ? Pool3D::Kind::padded_average : Pool3D::Kind::average);
  op.give(pooling.pooled(op.input()));
}

Value lp_norm(Context& op, FunctionRef<Value(Value)> sum) {
  const Value x = op.input();
  const auto p = op.opset() < 2 ? op.real("p", 2) : static_cast<double>(op.integer("p", 2));
  expect(p >= 1, "p is {}; expected 1 or more", p);
  const Value powers = binary(Binary::Kind::power, unary(Unary::Kind::abs, x), x.like(p));
  return binary(Binary::Kind::power, sum(powers), x.like(1 / p));
}

void lp_pool(Context& op) {
  const Pooling pooling(op, Pool3D::Kind::sum);
  op.give(lp_norm(op, [&](Value powers) { return pooling.pooled(powers); }));
}

Value pooled_whole(Reduce::Kind kind, Value x) {
  if (x.rank() == size_t{4}) return channels_first(reduced(kind, channels_last(x, 2), {1, 2}), 2);
  if (x.rank() == size_t{3}) return reduced(kind, x, {2});
  const Value axes = emit(Arange{.may_lead_away = true}, {x.index(2), rank_of(x), x.index(1)});
  return emit(Reduce{kind, true}, {x, axes});
}

template <Reduce::Kind Kind>
void global_pool(Context& op) {
  op.give(pooled_whole(Kind, op.input()));
}

void global_lp_pool(Context& op) {
  op.give(lp_norm(op, [](Value powers) { return pooled_whole(Reduce::Kind::sum, powers); }));
}

// What the pool's input was, but for what the windows left over at its ends.
Value unpooled_shape(Context& op) {
  const Integers sizes = op.integers("kernel_shape");
  Integers strides = op.integers("strides");
  Integers pads = op.integers("pads");
  if (strides.empty()) strides.assign(sizes.size(), 1);
  if (pads.empty()) pads.assign(2 * sizes.size(), 0);
  expect(!sizes.empty() && strides.size() == sizes.size() && pads.size() == 2 * sizes.size(),
         "its kernel_shape, strides and pads do not fit each other");
  Integers factors{1, 1};
  Integers added{0, 0};
  for (size_t i = 0; i < sizes.size(); ++i) {
    factors.push_back(narrow(strides[i]));
    added.push_back(narrow(sizes[i]) - factors.back() - narrow(pads[i]) -
                    narrow(pads[sizes.size() + i]));
  }
  const Value x = op.input();
  return shape_of(x) * x.list(factors) + x.list(added);
}

// The indices count through the whole result.
void max_unpool(Context& op) {
  op.ignore({"kernel_shape", "strides", "pads"});
  const Value x = op.input();
  const Value shape = op.optional_input(2) ? op.input(2) : unpooled_shape(op);
  const Value elements = emit(Scatter{Scatter::Kind::set_elements},
                              {flattened(x), flattened(op.input(1)),
                               reduced(Reduce::Kind::product, shape, {0}), x.like(0)});
  op.give(with_rank(reshaped(elements, shape), x.rank()));
}

constexpr Translator kPools[] = {
    {"AveragePool", average_pool},
    {"GlobalAveragePool", global_pool<Reduce::Kind::mean>},
    {"GlobalLpPool", global_lp_pool},
    {"GlobalMaxPool", global_pool<Reduce::Kind::max>},
    {"LpPool", lp_pool},
    {"MaxPool", max_pool},
    {"MaxUnpool", max_unpool},
};

}  // namespace

Translators pool_translators() { return kPools; }

}  // namespace plait::onnx
