#include "import/gguf/settings.h"

#include <cmath>
#include <numbers>

#include "graph/node.h"

namespace plait::gguf {
namespace {

constexpr Architecture kArchitectures[] = {
    {.name = "llama", .rotates_neighbours = true},
    {.name = "qwen2"},
    {.name = "qwen3", .normalizes_heads = true},
    {.name = "gemma3", .normalizes_heads = true, .is_gemma = true},
};

constexpr int64_t kLargestHead = 4096;
constexpr double kUsualBase = 10000;

Architecture architecture_of(const Metadata& metadata) {
  const std::optional<std::string_view> name = text_at(metadata, "general.architecture");
  if (!name) fail(ErrorCode::invalid_model, "the key 'general.architecture' is missing");
  std::vector<std::string_view> known;
  for (const Architecture& each : kArchitectures) {
    if (each.name == *name) return each;
    known.push_back(each.name);
  }
  fail(ErrorCode::unsupported, "the architecture '{:.200}' is not supported; expected one of {}",
       *name, join(known));
}

// The keys that begin with the architecture's name. One without a default must be there.
class Keys {
 public:
  Keys(const Metadata& metadata, std::string_view prefix) : metadata_(metadata), prefix_(prefix) {}

  std::string full(std::string_view key) const { return format("{}.{}", prefix_, key); }
  const MetadataValue* find(std::string_view key) const {
    const auto found = metadata_.find(full(key));
    return found != metadata_.end() ? &found->second : nullptr;
  }

  int64_t count(std::string_view key, std::optional<int64_t> otherwise = {},
                int64_t most = INT32_MAX) const {
    const int64_t value = required(key, integer_at(metadata_, full(key)), otherwise);
    expect(value > 0 && value <= most, "the key '{}' is {}; expected 1 to {}", full(key), value,
           most);
    return value;
  }
  // Zero stands for the default.
  double positive(std::string_view key, std::optional<double> otherwise = {}) const {
    const double value = required(key, real_at(metadata_, full(key)), otherwise);
    expect(value >= 0 && value <= std::numeric_limits<float>::max(), "the key '{}' is {}",
           full(key), value);
    return value > 0 ? value : otherwise.value_or(0);
  }
  std::optional<std::string_view> text(std::string_view key) const {
    return text_at(metadata_, full(key));
  }

 private:
  template <class T>
  T required(std::string_view key, std::optional<T> found, std::optional<T> otherwise) const {
    if (!found && !otherwise) fail(ErrorCode::invalid_model, "the key '{}' is missing", full(key));
    return found ? *found : *otherwise;
  }

  const Metadata& metadata_;
  std::string_view prefix_;
};

Rotation plain_rotation(int64_t pairs, double base) {
  Rotation rotation;
  for (int64_t i = 0; i < pairs; ++i) {
    rotation.frequencies.push_back(
        static_cast<float>(std::pow(base, -static_cast<double>(i) / static_cast<double>(pairs))));
  }
  return rotation;
}

// YaRN slows only the pairs that turn few times within the original context, with a ramp between.
void apply_yarn(const Keys& keys, double base, double factor, Rotation& rotation) {
  expect_supported(keys.positive("rope.scaling.yarn_log_multiplier", 0) == 0,
                   "its YaRN has a log multiplier, which is not supported");
  const auto context = static_cast<double>(
      keys.count("rope.scaling.original_context_length", keys.count("context_length")));
  const auto pairs = static_cast<double>(rotation.frequencies.size());
  const auto pair_that_turns = [&](double times) {
    return pairs * std::log(context / (times * 2 * std::numbers::pi)) / std::log(base);
  };
  const double first =
      std::max(0.0, std::floor(pair_that_turns(keys.positive("rope.scaling.yarn_beta_fast", 32))));
  const double last = std::min(
      2 * pairs - 1, std::ceil(pair_that_turns(keys.positive("rope.scaling.yarn_beta_slow", 1))));
  for (size_t i = 0; i < rotation.frequencies.size(); ++i) {
    const double slowed =
        std::clamp((static_cast<double>(i) - first) / std::max(0.001, last - first), 0.0, 1.0);
    rotation.frequencies[i] *= static_cast<float>(1 - slowed + slowed / factor);
  }
  if (factor > 1) rotation.magnitude *= static_cast<float>(1 + 0.1 * std::log(factor));
}

// Llama 3's scaling is stored as a divisor for each pair.
void apply_divisors(const Tensor& divisors, Rotation& rotation) {
  expect(is_float(divisors.dtype) && divisors.elements() == std::ssize(rotation.frequencies),
         "the tensor '{}' is {}; expected {} floats", divisors.name, divisors,
         rotation.frequencies.size());
  for (int64_t i = 0; i < divisors.elements(); ++i) {
    rotation.frequencies[i] /= element_as<float>(divisors.dtype, divisors.constant.data(), i);
  }
}

Rotation scaled_rotation(const Keys& keys, int64_t pairs, Document& document) {
  const double base = keys.positive("rope.freq_base", kUsualBase);
  Rotation rotation = plain_rotation(pairs, base);
  rotation.magnitude = static_cast<float>(keys.positive("rope.scaling.attn_factor", 1));
  if (const auto divisors = document.tensors.extract("rope_freqs.weight"))
    apply_divisors(divisors.mapped(), rotation);
  const std::string_view kind = keys.text("rope.scaling.type").value_or("linear");
  const double factor = keys.positive("rope.scaling.factor", keys.positive("rope.scale_linear", 1));
  if (kind == "linear") {
    for (float& frequency : rotation.frequencies) frequency /= static_cast<float>(factor);
  } else if (kind == "yarn") {
    apply_yarn(keys, base, factor, rotation);
  } else {
    expect_supported(kind == "none",
                     "its rotary scaling is '{:.200}'; expected none, linear or yarn", kind);
  }
  return rotation;
}

// The pattern is a flag for each layer, or else how often one sees everything.
std::vector<bool> sliding_layers(const Keys& keys, int64_t layers) {
  constexpr std::string_view kPattern = "attention.sliding_window_pattern";
  std::vector<bool> flags;
  if (const MetadataValue* listed = keys.find(kPattern); listed != nullptr && listed->is_array) {
    expect(listed->count == layers, "the key '{}' needs a flag for each layer",
           keys.full(kPattern));
    listed->for_each(
        [&](const Item& item) { flags.push_back(item == Item(true) || item == Item(int64_t{1})); });
    return flags;
  }
  const int64_t period = keys.count(kPattern, 6);
  for (int64_t layer = 1; layer <= layers; ++layer) flags.push_back(layer % period != 0);
  return flags;
}

void read_gemma(const Keys& keys, Settings& settings) {
  // The format has no key for the scale. The deepest Gemma 3 takes it from the hidden size.
  constexpr int64_t kDeepest = 62;
  if (settings.layers == kDeepest)
    settings.score_scale =
        std::sqrt(static_cast<float>(settings.heads) / static_cast<float>(settings.hidden));
  settings.logit_cap = static_cast<float>(keys.positive("final_logit_softcapping", 0));
  if (settings.window == 0) return;
  settings.is_sliding = sliding_layers(keys, settings.layers);
  settings.sliding_rotation = plain_rotation(std::ssize(settings.rotation.frequencies),
                                             keys.positive("rope.freq_base_swa", kUsualBase));
}

// Keys that would change the answer, unless they are zero.
void refuse_variants(const Keys& keys) {
  for (const char* key : {"expert_count", "pooling_type", "attn_logit_softcapping",
                          "attention.clamp_kqv", "attention.max_alibi_bias"}) {
    expect_supported(keys.positive(key, 0) == 0, "the key '{}' is not supported", keys.full(key));
  }
  if (const MetadataValue* causal = keys.find("attention.causal")) {
    causal->for_each([](const Item& item) {
      expect_supported(item != Item(false), "its attention is not causal, so it is no decoder");
    });
  }
}

}  // namespace

Settings read_settings(Document& document) {
  expect_supported(integer_at(document.metadata, "split.count").value_or(1) <= 1,
                   "the file is one part of a model; join them with `llama-gguf-split --merge`");
  Settings it{architecture_of(document.metadata)};
  const Keys keys(document.metadata, it.architecture.name);
  refuse_variants(keys);
  it.layers = keys.count("block_count", {}, Settings::kMostLayers);
  it.context = keys.count("context_length");
  it.hidden = keys.count("embedding_length");
  it.feed_forward = keys.count("feed_forward_length");
  it.heads = keys.count("attention.head_count");
  it.cache_heads = keys.count("attention.head_count_kv", it.heads);
  expect(it.heads % it.cache_heads == 0, "{} heads of queries do not divide among {} of keys",
         it.heads, it.cache_heads);
  it.key_size = keys.count("attention.key_length", it.hidden / it.heads, kLargestHead);
  it.value_size = keys.count("attention.value_length", it.hidden / it.heads, kLargestHead);
  it.epsilon = static_cast<float>(keys.positive("attention.layer_norm_rms_epsilon"));
  it.score_scale = static_cast<float>(keys.positive("attention.scale", 1 / std::sqrt(it.key_size)));
  const int64_t turned = keys.count("rope.dimension_count", it.key_size, it.key_size);
  expect(turned % 2 == 0, "it rotates {} elements of each head, which do not form pairs", turned);
  it.sliding_rotation = it.rotation = scaled_rotation(keys, turned / 2, document);
  expect(
      std::ranges::all_of(it.rotation.frequencies, [](float each) { return std::isfinite(each); }),
      "its rotary frequencies are not finite");
  if (keys.positive("attention.sliding_window", 0) > 0)
    it.window = keys.count("attention.sliding_window");
  it.is_sliding.assign(it.layers, it.window > 0);
  if (it.architecture.is_gemma) read_gemma(keys, it);
  return it;
}

}  // namespace plait::gguf
