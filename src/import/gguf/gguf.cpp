#include "import/gguf/gguf.h"

#include <cmath>

#include "graph/value.h"
#include "graph/verify.h"
#include "import/gguf/settings.h"

namespace plait::gguf {
namespace {

class Transformer {
 public:
  Transformer(Document& document, Model& model)
      : it_(read_settings(document)),
        tensors_(document.tensors),
        model_(model),
        builder_(model.main()) {}

  void build() {
    const Value tokens = input({.name = "tokens",
                                .dtype = DType::i32,
                                .shape = {1},
                                .open_shape = true,
                                .open_axes = 1,
                                .fixed_axes = 0});
    position_ = input({.name = "position", .dtype = DType::i32, .shape = {1}, .fixed_axes = 1});
    const Value table = matrix("token_embd.weight", {}, it_.hidden);
    Value x = embedded(tokens, table);
    const Value positions = positions_of(tokens);
    const Angles angles = angles_of(positions, it_.rotation);
    const Angles sliding = it_.window > 0 ? angles_of(positions, it_.sliding_rotation) : angles;
    for (int64_t layer = 0; layer < it_.layers; ++layer)
      x = through_layer(x, layer, it_.is_sliding[layer] ? sliding : angles);
    prefix_.clear();
    const TensorId logits = named("logits", logits_of(x, table)).id();
    model_.main().tensors[logits].shape = {1, table.tensor().shape[0]};
    model_.main().outputs = {logits};
    if (!tensors_.empty()) {
      fail(ErrorCode::unsupported, "the tensor '{}' has no place in the architecture '{}'",
           tensors_.begin()->first, it_.architecture.name);
    }
  }

 private:
  struct Angles {
    Value cosines;
    Value sines;
  };

  // ---- Tensors ----

  Value add(Tensor tensor) { return {builder_, model_.main().tensors.add(std::move(tensor))}; }

  Value input(Tensor tensor) {
    const Value value = add(std::move(tensor));
    model_.main().inputs.push_back(value.id());
    return value;
  }

  Value named(std::string_view name, Value value) {
    model_.main().tensors[value.id()].name = prefix_ + std::string(name);
    return value;
  }

  bool has(const std::string& name) const { return tensors_.contains(prefix_ + name); }

  Tensor take(const std::string& name) {
    auto found = tensors_.extract(prefix_ + name);
    if (!found) fail(ErrorCode::invalid_model, "the tensor '{}{}' is missing", prefix_, name);
    return std::move(found.mapped());
  }

  static void expect_shape(const Tensor& tensor, const Shape& shape) {
    expect(tensor.shape == shape, "the tensor '{}' is {}, but the metadata implies {}", tensor.name,
           tensor, shape);
  }

  Value matrix(const std::string& name, std::optional<int64_t> rows, int64_t columns) {
    Tensor tensor = take(name);
    expect_shape(
        tensor,
        {rows.value_or(tensor.rank() == 2 ? std::max<int64_t>(tensor.shape[0], 1) : 1), columns});
    return add(std::move(tensor));
  }

  // A copy, since reading it in the file would keep all the pages around it in memory.
  Value vector(const std::string& name, int64_t length) {
    Tensor tensor = take(name);
    expect_shape(tensor, {length});
    tensor.constant = SharedBytes::copy_of(tensor.constant.data(), tensor.bytes());
    const Value stored = add(std::move(tensor));
    return stored.dtype() == DType::packed ? emit_as(DType::f32, Decode{}, {stored}) : stored;
  }

  // ---- Operators, each of which begins by saying what it is ----

  void begin(const char* name) {
    model_.operators.push_back({static_cast<int>(model_.operators.size()), name});
    builder_.set_origin(model_.operators.back());
  }

  Value embedded(Value tokens, Value table) {
    begin("EMBEDDING");
    const Value rows =
        named("embeddings",
              dequantized(emit_as(table.dtype() == DType::packed ? DType::f32 : table.dtype(),
                                  Gather{}, {table, tokens})));
    return it_.architecture.is_gemma ? rows * std::sqrt(it_.hidden) : rows;
  }

  // As [tokens, 1, 1].
  Value positions_of(Value tokens) {
    begin("ANGLES");
    const Value offsets = cast(counting(squeezed(shape_of(tokens), {0})), DType::f32);
    return named("positions", reshaped(offsets + cast(position_, DType::f32), {-1, 1, 1}));
  }

  Angles angles_of(Value positions, const Rotation& rotation) {
    const Value angles =
        positions * constant(builder_, DType::f32, {std::ssize(rotation.frequencies)},
                             rotation.frequencies.data());
    return {named("cosines", unary(Unary::Kind::cos, angles) * rotation.magnitude),
            named("sines", unary(Unary::Kind::sin, angles) * rotation.magnitude)};
  }

  Value normalized(const std::string& name, Value x, int64_t length) {
    begin("RMS_NORM");
    return named(name, emit(LayerNorm{it_.epsilon, /*centres=*/false},
                            {x, vector(name + ".weight", length)}));
  }

  Value projected(const std::string& name, Value x, int64_t inputs, int64_t outputs) {
    return product(name, x, matrix(name + ".weight", outputs, inputs));
  }

  Value product(const std::string& name, Value x, Value weights) {
    begin("PRODUCT");
    const Value bias =
        has(name + ".bias") ? vector(name + ".bias", weights.tensor().shape[0]) : Value();
    return named(name, emit(FullyConnected{}, {x, weights, bias}));
  }

  // As [1, tokens, heads, size].
  Value in_heads(const std::string& name, Value x, int64_t heads, int64_t size) {
    const Value rows = projected(name, x, it_.hidden, heads * size);
    return reshaped(rows, {1, -1, heads, size});
  }

  Value rotated_heads(const std::string& name, Value x, int64_t heads, const Angles& angles) {
    Value rows = in_heads(name, x, heads, it_.key_size);
    if (it_.architecture.normalizes_heads) rows = normalized(name + "_norm", rows, it_.key_size);
    begin("ROTARY");
    return emit(Rotary{it_.architecture.rotates_neighbours}, {rows, angles.cosines, angles.sines});
  }

  Value cached(const std::string& name, Value rows, int64_t size) {
    begin("APPEND");
    Tensor cache{prefix_ + name,
                 DType::f16,
                 {1, it_.cache_heads, std::min(it_.context, kUsualContext), size}};
    check_shape(cache.shape);
    const Value before = add(cache);
    const TensorId handle = builder_.integers({static_cast<int32_t>(model_.variables.size())});
    cache.starts_as_zeros = true;
    model_.variables.push_back(std::move(cache));
    builder_.add(ReadVariable{}, {handle}, {before.id()});
    const Value after = emit(Append{}, {before, rows, position_});
    builder_.add(AssignVariable{}, {handle, after.id()}, {});
    return after;
  }

  Value added(Value x, Value change, const std::string& norm) {
    if (it_.architecture.is_gemma) change = normalized(norm, change, it_.hidden);
    begin("ADD");
    return change + x;
  }

  // ---- Blocks ----

  Value attention(Value x, bool is_sliding, const Angles& angles) {
    const Value queries = rotated_heads("attn_q", x, it_.heads, angles);
    const Value keys =
        cached("keys", rotated_heads("attn_k", x, it_.cache_heads, angles), it_.key_size);
    const Value values =
        cached("values", in_heads("attn_v", x, it_.cache_heads, it_.value_size), it_.value_size);
    begin("ATTENTION");
    Attention op{.scale = it_.score_scale, .ahead = 0, .groups_heads = true};
    if (is_sliding) op.back = narrow(it_.window - 1);
    const Value heads =
        named("attention",
              emit(op, {transposed(queries, {0, 2, 1, 3}), keys, values, Value(), position_}));
    return reshaped(transposed(heads, {0, 2, 1, 3}), {-1, it_.heads * it_.value_size});
  }

  Value feed_forward(Value x) {
    const Value gate = projected("ffn_gate", x, it_.hidden, it_.feed_forward);
    const Value up = projected("ffn_up", x, it_.hidden, it_.feed_forward);
    begin("GATE");
    const Value gated =
        unary(it_.architecture.is_gemma ? Unary::Kind::gelu_tanh : Unary::Kind::swish, gate) * up;
    return projected("ffn_down", gated, it_.feed_forward, it_.hidden);
  }

  // Once the last layer has cached its keys and values, only the last token matters.
  Value through_layer(Value x, int64_t layer, const Angles& angles) {
    prefix_ = format("blk.{}.", layer);
    Value attended =
        attention(normalized("attn_norm", x, it_.hidden), it_.is_sliding[layer], angles);
    if (layer + 1 == it_.layers) {
      begin("LAST_TOKEN");
      x = sliced(x, 0, -1);
      attended = sliced(attended, 0, -1);
    }
    x = added(x, projected("attn_output", attended, it_.heads * it_.value_size, it_.hidden),
              "post_attention_norm");
    return added(x, feed_forward(normalized("ffn_norm", x, it_.hidden)), "post_ffw_norm");
  }

  // Without weights of its own, it is tied to the embeddings.
  Value logits_of(Value x, Value table) {
    const Value weights =
        has("output.weight") ? matrix("output.weight", table.tensor().shape[0], it_.hidden) : table;
    const Value logits = product("output", normalized("output_norm", x, it_.hidden), weights);
    return it_.logit_cap > 0 ? unary(Unary::Kind::tanh, logits / it_.logit_cap) * it_.logit_cap
                             : logits;
  }

  const Settings it_;
  decltype(Document::tensors)& tensors_;  // those not yet used
  Model& model_;
  GraphBuilder builder_;
  std::string prefix_;  // of the layer's tensors
  Value position_;
};

}  // namespace

Model read_model(const SharedBytes& bytes) {
  Document document = read_document(bytes);
  Model model{.format = kFormat, .file_bytes = bytes.size()};
  for (const auto& [key, value] : document.metadata) {
    if (value.is_array) continue;
    value.for_each([&, name = std::string(key)](const Item& item) {
      model.metadata[name] = std::visit([](auto each) { return format("{}", each); }, item);
    });
  }
  Transformer(document, model).build();
  bytes.release_pages();  // of the vocabulary, above all
  return verified(std::move(model));
}

}  // namespace plait::gguf
