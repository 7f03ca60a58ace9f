#include "runtime/decoder_ports.h"

#include <cstring>

#include "import/gguf/gguf.h"
#include "runtime/forecast.h"

namespace plait {
namespace {

// Of a cache, which is [1, heads, length, size].
constexpr size_t kLengthAxis = 2;

Shape with_length(Shape cache, int64_t length) {
  cache[kLengthAxis] = length;
  return cache;
}

void check_capacity(const Shape& cache) {
  if (cache[kLengthAxis] > kMaxElements / std::max<int64_t>(product(with_length(cache, 1)), 1)) {
    fail(ErrorCode::invalid_argument,
         "a context of {} tokens is too long: a layer's cache would pass {} elements",
         cache[kLengthAxis], kMaxElements);
  }
}

// A model from GGUF, whose caches are its variables: see import/gguf/gguf.h.
class OwnCache final : public DecoderPorts {
 public:
  OwnCache(const Model& model, Session& session, int64_t wanted) : session_(session) {
    context = wanted > 0 ? wanted : model.variables[0].shape[kLengthAxis];
    vocabulary = model.main().tensors[model.main().outputs[0]].shape.back();
    for (size_t i = 0; i < model.variables.size(); ++i) {
      const Shape shape = with_length(model.variables[i].shape, context);
      check_capacity(shape);
      session.assign_zeros(i, shape);
    }
    session.bind_input(1, &position_, sizeof position_);
  }

  std::span<const float> run(std::span<const int32_t> tokens, int64_t position) override {
    position_ = static_cast<int32_t>(position);
    session_.resize_input(0, {std::ssize(tokens)});
    session_.bind_input(0, tokens.data(), tokens.size_bytes());
    session_.keep_variables();  // a run that failed wrote only beyond its position
    session_.run();
    return {reinterpret_cast<const float*>(session_.output_bytes(0).data()),
            static_cast<size_t>(vocabulary)};
  }

 private:
  Session& session_;
  int32_t position_ = 0;
};

// An ONNX decoder, which gives its cache as `present` outputs and takes them back as `past` inputs.
class FedBackCache final : public DecoderPorts {
 public:
  FedBackCache(const Program& program, Session& session, int64_t wanted) : session_(session) {
    context = wanted > 0 ? wanted : gguf::kUsualContext;
    for (size_t i = 0; i < session.input_count(); ++i) find_role(i);
    if (caches_.empty() || std::ranges::count(lists_, Role::tokens, &List::role) != 1) {
      fail(ErrorCode::unsupported,
           "the model is no decoder: expected GGUF, or ONNX with the inputs 'input_ids' and "
           "'past_key_values...'");
    }
    logits_ = session.find_output("logits");
    allocate(program);
  }

  std::span<const float> run(std::span<const int32_t> tokens, int64_t position) override {
    if (position < length_) cut_to(position);
    for (List& list : lists_) bind(list, tokens, position);
    for (Cache& cache : caches_) {
      session_.resize_input(cache.past, with_length(cache.shape, position));
      session_.bind_input(cache.past, cache.bytes[0].data(), session_.input(cache.past).bytes());
      session_.bind_output(cache.present, cache.bytes[1].data(), cache.bytes[1].size());
    }
    session_.run();
    for (const Cache& cache : caches_) {
      const Tensor& present = session_.output(cache.present);
      if (present.shape == with_length(cache.shape, position + std::ssize(tokens))) continue;
      fail(ErrorCode::unsupported, "after {} tokens, '{}' is {}", position + std::ssize(tokens),
           present.name, present);
    }
    for (Cache& cache : caches_) std::swap(cache.bytes[0], cache.bytes[1]);
    length_ = position + std::ssize(tokens);
    return last_logits();
  }

 private:
  enum class Role : uint8_t { tokens, mask, positions, has_past };

  // An input that is made for each run.
  struct List {
    Role role;
    size_t input;
    std::vector<int64_t> storage;
  };

  struct Cache {
    size_t past;
    size_t present;
    Shape shape;
    std::array<ChargedBytes, 2> bytes;  // the past, and room for the present
  };

  void find_role(size_t index) {
    constexpr std::string_view kNames[] = {"input_ids", "attention_mask", "position_ids",
                                           "use_cache_branch"};
    const Tensor& input = session_.input(index);
    if (const auto* name = std::ranges::find(kNames, input.name); name != std::end(kNames)) {
      return lists_.push_back({static_cast<Role>(name - kNames), index});
    }
    if (!input.name.starts_with("past") || input.rank() != 4) {
      fail(ErrorCode::unsupported,
           "the model is no decoder: expected GGUF, or ONNX whose inputs are {} and "
           "'past_key_values...', but it has '{}'",
           join(kNames), input.name);
    }
    const size_t prefix =
        input.name.starts_with("past_key_values") ? sizeof "past_key_values" : sizeof "past";
    caches_.push_back({index, session_.find_output("present" + input.name.substr(prefix - 1)),
                       with_length(input.shape, 0)});
  }

  static Shape shape_for(Role role, int64_t tokens, int64_t position) {
    return role == Role::has_past ? Shape{1}
                                  : Shape{1, role == Role::mask ? position + tokens : tokens};
  }

  // A file may leave the size of a head open. What one token would give tells it.
  void allocate(const Program& program) {
    Forecast inputs(session_.input_count());
    for (const List& list : lists_) inputs[list.input] = shape_for(list.role, 1, 0);
    for (const Cache& cache : caches_) inputs[cache.past] = cache.shape;
    const Forecast outputs = forecast_outputs(program, GraphId::main, inputs);
    const Graph& graph = program.graph();
    const auto shape_of = [&](size_t output) {
      return outputs[output].value_or(graph.tensors[graph.outputs[output]].shape);
    };
    vocabulary = shape_of(logits_).empty() ? 0 : shape_of(logits_).back();
    for (Cache& cache : caches_) {
      if (outputs[cache.present] && shape_of(cache.present).size() == 4)
        cache.shape = shape_of(cache.present);
      const Shape full = with_length(cache.shape, context);
      check_capacity(full);
      for (ChargedBytes& bytes : cache.bytes) {
        bytes = program.context().memory.zeros(
            product(full) * size_of(session_.input(cache.past).dtype), "a decoder's cache");
      }
    }
  }

  // The heads lie one after another, so each but the first moves up.
  void cut_to(int64_t length) {
    for (const Cache& cache : caches_) {
      const size_t row = cache.shape.back() * size_of(session_.input(cache.past).dtype);
      std::byte* const all = cache.bytes[0].data();
      for (int64_t head = 1; head < product(cache.shape, 0, kLengthAxis); ++head) {
        std::memmove(all + head * length * row, all + head * length_ * row, length * row);
      }
    }
    length_ = length;
  }

  void bind(List& list, std::span<const int32_t> tokens, int64_t position) {
    session_.resize_input(list.input, shape_for(list.role, std::ssize(tokens), position));
    const Tensor& input = session_.input(list.input);
    const auto value_at = [&](int64_t i) -> int64_t {
      if (list.role == Role::tokens) return tokens[i];
      return list.role == Role::positions ? position + i
                                          : int{list.role == Role::mask || position > 0};
    };
    list.storage.resize(input.elements());  // whose items are as wide as any type
    with_type(input.dtype, [&]<class T>() {
      for (int64_t i = 0; i < input.elements(); ++i) {
        const auto value = static_cast<T>(static_cast<double>(value_at(i)));
        copy_bytes(reinterpret_cast<std::byte*>(list.storage.data()) + i * sizeof value, &value,
                   sizeof value);
      }
    });
    session_.bind_input(list.input, list.storage.data(), input.bytes());
  }

  std::span<const float> last_logits() {
    const Tensor& all = session_.output(logits_);
    if (all.elements() == 0 || all.rank() == 0 || all.shape.back() != vocabulary) {
      fail(ErrorCode::unsupported, "the logits are {}; expected rows of {}", all, vocabulary);
    }
    const std::byte* const last =
        session_.output_bytes(logits_).last(vocabulary * size_of(all.dtype)).data();
    if (all.dtype == DType::f32)
      return {reinterpret_cast<const float*>(last), static_cast<size_t>(vocabulary)};
    widened_.resize(vocabulary);
    for (int64_t i = 0; i < vocabulary; ++i) widened_[i] = element_as<float>(all.dtype, last, i);
    return widened_;
  }

  Session& session_;
  std::vector<List> lists_;
  std::vector<Cache> caches_;
  size_t logits_ = 0;
  int64_t length_ = 0;  // of the past
  std::vector<float> widened_;
};

}  // namespace

std::unique_ptr<DecoderPorts> open_ports(const Program& program, Session& session,
                                         int64_t context) {
  if (program.model().format == gguf::kFormat)
    return std::make_unique<OwnCache>(program.model(), session, context);
  return std::make_unique<FedBackCache>(program, session, context);
}

}  // namespace plait
