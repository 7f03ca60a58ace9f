#include "support/packed_layer.h"

#include <cmath>

#include "base/arithmetic.h"
#include "graph/value.h"
#include "graph/verify.h"
#include "runtime/session.h"

namespace plait::test {

class PackedLayer::Maker {
 public:
  Maker(uint64_t seed, PackedLayer& layer) : random_(seed), layer_(layer), builder_(graph()) {}

  void make() {
    Value x = input(exactly_roundable());
    if (random_.percent(20)) {
      x = emit(LayerNorm{1e-5F, random_.percent(50)}, {x, add(reals({depth_}))});
      if (rounds_) layer_.tolerance_ = 0.05;
    }
    const int64_t channels = any_channels();
    switch (random_.between(0, 4)) {
      case 0: return output(unary(Unary::Kind::swish, product(x, channels)) * product(x, channels));
      case 1:
        return output(clamped(product(x, channels) + input(reals({rows_, channels})), {0, 1e6}));
      case 2:
        return output(binary(Binary::Kind::prelu, product(x, channels), add(reals({channels}))));
      case 3: return output(joined({product(x, channels), product(x, any_channels()) * 3}, 1));
      default:
        for (int64_t left = random_.between(1, 4); left > 0; --left)
          output(product(x, any_channels()));
    }
  }

 private:
  Graph& graph() { return layer_.model_.main(); }
  Value add(Tensor tensor) { return {builder_, graph().tensors.add(std::move(tensor))}; }
  void output(Value y) { graph().outputs.push_back(y.id()); }
  int64_t any_channels() { return random_.between(1, is_large_ ? 230 : 70); }

  Value input(const Tensor& array) {
    layer_.inputs_.push_back(array);
    const Value x = add({"x", array.dtype, array.shape});
    graph().inputs.push_back(x.id());
    return x;
  }

  Tensor reals(const Shape& shape, DType dtype = DType::f32, double most = 1) {
    return generate(shape, {dtype}, [&](int64_t /*index*/) { return random_.real(-most, most); });
  }

  // Rounding to 8 bits changes none of these, so it can be checked as closely as any product. Some
  // have the largest sums there can be, and some a value that must not be rounded.
  Tensor exactly_roundable() {
    const bool is_extreme = random_.percent(15);
    const int64_t odd_one = random_.percent(15) ? random_.between(0, rows_ * depth_ - 1) : -1;
    const double odd = random_.pick<double>({NAN, INFINITY, -INFINITY, 1e30});
    return generate({rows_, depth_}, {}, [&](int64_t i) {
      const int64_t column = i % depth_;
      const int64_t code =
          column % kShortestBlock == 0 || is_extreme ? -127 : random_.between(-127, 127);
      return i == odd_one ? odd
                          : std::ldexp(code, -7 - static_cast<int>((i / depth_ + column / 32) % 3));
    });
  }

  AlignedBytes any_bytes(size_t count) {
    AlignedBytes bytes(count);
    const int64_t same = random_.percent(15) ? random_.pick({0, 0x80, 0xff}) : -1;
    std::generate_n(bytes.data(), count,
                    [&] { return std::byte(same >= 0 ? same : random_.between(0, 255)); });
    return bytes;
  }

  Tensor in_records(int64_t channels) {
    using namespace records;
    const RecordType* type = depth_ % 256 == 0
                                 ? random_.pick({&kQ4K, &kQ5K, &kQ6K})
                                 : random_.pick({&kQ40, &kQ41, &kQ50, &kQ51, &kQ80, &kIq4Nl});
    Tensor weights{.name = "w", .shape = {channels, depth_}};
    BlockEncoding encoding = encoding_in(*type, 2);
    encoding.allows_8_bit_inputs = rounds_;
    pack_as(weights, encoding);
    AlignedBytes bytes = any_bytes(weights.bytes());
    for (size_t at = 0; at < bytes.size(); at += type->bytes) {
      const Tensor factors =
          reals({type->has_offsets ? 2 : 1}, DType::f16, type->has_parts() ? 1e-3 : 1e-2);
      copy_bytes(bytes.data() + at + (type == &kQ6K ? type->bytes - 2 : 0), factors.constant.data(),
                 factors.bytes());
    }
    weights.constant = std::move(bytes);
    return weights;
  }

  Tensor in_planes(const Shape& shape, bool is_transposed) {
    BlockEncoding encoding{
        random_.pick({2, 4, 8}),
        random_.percent(50),
        {random_.pick({1, 1, 3}), random_.pick<int64_t>({16, 32, 48, 128, depth_})}};
    if (is_transposed) std::swap(encoding.extents[0], encoding.extents[1]);
    Tensor weights{.name = "w", .shape = shape};
    pack_as(weights, encoding);
    const Shape counts = block_counts(weights);
    encoding.scale_type = random_.pick({DType::f32, DType::f16, DType::bf16});
    encoding.scales = reals(counts, encoding.scale_type, 1e-2).constant;
    encoding.allows_8_bit_inputs = rounds_;
    if (random_.percent(30)) encoding.code_pitch = round_up<int64_t>(shape[1], 64);
    if (!encoding.is_signed && random_.percent(70)) encoding.zero_point = 1 << (encoding.bits - 1);
    switch (random_.between(0, 3)) {
      case 1: encoding.zero_points = any_bytes(encoding.bytes_of(plait::product(counts))); break;
      case 2:
        encoding.zero_points = reals(counts, *(encoding.zero_point_type = DType::f32), 3).constant;
        break;
      default: break;
    }
    pack_as(weights, encoding);
    weights.constant = any_bytes(weights.bytes());
    return weights;
  }

  Tensor in_int8(const Shape& shape, int64_t channels, bool is_transposed) {
    Quantization quantization{.axis = int{is_transposed}};
    const bool has_zero_points = random_.percent(30);
    for (int64_t left = random_.pick<int64_t>({1, channels}); left > 0; --left) {
      quantization.scales.push_back(static_cast<float>(random_.real(1e-3, 1e-2)));
      quantization.zero_points.push_back(has_zero_points ? narrow(random_.between(-128, 127)) : 0);
    }
    return {"w", DType::i8, shape, quantization, any_bytes(plait::product(shape))};
  }

  Value product(Value x, int64_t channels) {
    const bool is_in_records = depth_ % 32 == 0 && random_.percent(70);
    const bool is_transposed = !is_in_records && random_.percent(30);
    const Shape shape = is_transposed ? Shape{depth_, channels} : Shape{channels, depth_};
    const Value weights =
        add(is_in_records         ? in_records(channels)
            : random_.percent(70) ? in_planes(shape, is_transposed)
            : random_.percent(50) ? in_int8(shape, channels, is_transposed)
                                  : reals(shape, random_.pick({DType::f16, DType::bf16})));
    if (!is_transposed && random_.percent(25)) look_up(weights, channels);
    const Value bias = random_.percent(60)   ? Value()
                       : random_.percent(70) ? add(reals({channels}))
                                             : input(reals({channels}));
    return emit(FullyConnected{.transposed = is_transposed}, {x, weights, bias});
  }

  // As tied embeddings do.
  void look_up(Value table, int64_t rows) {
    const Value indices = input(generate(
        {5}, {DType::i32}, [&](int64_t /*index*/) { return random_.between(0, rows - 1); }));
    output(emit_as(is_16_bit_float(table.dtype()) ? table.dtype() : DType::f32, Gather{},
                   {table, indices}));
  }

  Random random_;
  PackedLayer& layer_;
  GraphBuilder builder_;
  bool is_large_ = random_.percent(8);
  bool rounds_ = random_.percent(65);
  int64_t rows_ = is_large_ ? random_.pick({1, 67}) : random_.pick({1, 1, 2, 5, 6, 7, 13});
  int64_t depth_ = random_.pick<int64_t>(
      {32, 64, 96, 256, 256, 512, random_.between(2, 150), random_.between(2, 150)});
};

PackedLayer::PackedLayer(uint64_t seed) {
  Maker(seed, *this).make();
  model_ = verified(std::move(model_));
  expected_ = outputs({.threads = 1, .backends = {"reference"}, .optimize = false}, {});
}

std::vector<Tensor> PackedLayer::outputs(const Options& options, const Backends& listed) const {
  Session session(compile(model_, options, listed));
  for (size_t i = 0; i < inputs_.size(); ++i)
    session.bind_input(i, inputs_[i].constant.data(), inputs_[i].bytes());
  session.run();
  std::vector<Tensor> results;
  for (size_t i = 0; i < session.output_count(); ++i) {
    Tensor& result = results.emplace_back(session.output(i));
    result.constant = SharedBytes::copy_of(session.output_bytes(i).data(), result.bytes());
  }
  return results;
}

// Each row answers for itself, so that a huge value in one hides nothing in the others.
std::string PackedLayer::faults(const Options& options, const Backends& listed) const {
  const std::vector<Tensor> results = outputs(options, listed);
  for (size_t i = 0; i < results.size(); ++i) {
    const Values values = values_of(expected_[i]);
    const int64_t length = expected_[i].shape.back();
    Values tolerances;
    for (auto row = values.begin(); row != values.end(); row += length) {
      const double largest = magnitude_of(array({length}, {row, row + length}));
      tolerances.insert(tolerances.end(), length, tolerance_ * (largest + 4));
    }
    const std::string fault = difference(results[i], expected_[i], tolerances);
    if (!fault.empty()) return format("output {}: {}", i, fault);
  }
  return "";
}

}  // namespace plait::test
