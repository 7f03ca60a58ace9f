// The model formats. What loads is compiled and run, on `cpu` and on `reference`.
#include <algorithm>

#include "compat/neurun/options.h"
#include "fuzz/targets.h"
#include "import/gguf/document.h"
#include "import/import.h"
#include "import/nnpackage/nnpackage.h"
#include "import/nnpackage/zip.h"
#include "import/tflite/outline.h"
#include "import/tflite/tflite.h"
#include "runtime/decoder.h"

namespace plait::fuzz {
namespace {

constexpr int64_t kMostElements = 1 << 14;
constexpr int64_t kMostElementsOnReference = 1 << 10;

// Tame values are sound as indices and sizes. Wild ones are any bits.
enum class Values : uint8_t { tame, wild };
// An output's shape and bytes. A run that was refused has none.
using Outputs = std::vector<std::pair<Shape, std::string>>;

template <class Predicate>
bool all_tensors(const Model& model, const Predicate& holds) {
  return std::ranges::all_of(
      model.graphs, [&](const Graph& graph) { return std::ranges::all_of(graph.tensors, holds); });
}

bool is_within(const Model& model, int64_t elements) {
  return all_tensors(model, [&](const Tensor& tensor) { return tensor.elements() <= elements; });
}

// Nothing is rounded in such a model, so all back ends owe the same bytes.
bool is_exact(const Model& model) {
  return all_tensors(model, [](const Tensor& tensor) {
    return !tensor.is_quantized() && (tensor.dtype == DType::i32 || tensor.dtype == DType::i64);
  });
}

AlignedBytes input_for(const Tensor& tensor, Values values) {
  AlignedBytes bytes(tensor.bytes());
  if (values == Values::wild) {
    Dice dice(0);
    std::generate_n(bytes.data(), bytes.size(), [&] { return std::byte(dice.below(256)); });
    return bytes;
  }
  with_type(tensor.dtype, [&]<class T>() {
    std::generate_n(reinterpret_cast<T*>(bytes.data()), tensor.elements(),
                    [i = 0]() mutable { return static_cast<T>(static_cast<float>(++i % 3)); });
  });
  return bytes;
}

Outputs run_once(Session& session, Values values) {
  Outputs outputs;
  succeeds([&] {
    std::vector<AlignedBytes> inputs;
    for (size_t i = 0; i < session.input_count(); ++i) {
      const AlignedBytes& input = inputs.emplace_back(input_for(session.input(i), values));
      session.bind_input(i, input.data(), input.size());
    }
    session.run();
    for (size_t i = 0; i < session.output_count(); ++i) {
      const std::span<const std::byte> bytes = session.output_bytes(i);
      insist(bytes.size() == session.output(i).bytes(), "an output's bytes fit its shape");
      outputs.emplace_back(session.output(i).shape,
                           std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
    }
  });
  return outputs;
}

// Returns the outputs of the first run.
Outputs run_on(const Model& model, const char* backend, bool optimize) {
  Outputs outputs;
  succeeds([&] {
    Session session(compile(model, {.threads = 1,
                                    .backends = {backend},
                                    .optimize = optimize,
                                    .cache_folder = "",
                                    .loop_limit = 16}));
    outputs = run_once(session, Values::tame);
    run_once(session, Values::wild);
    for (const Signature& signature : model.signatures) {
      session.select_signature(signature.key);
      run_once(session, Values::tame);
    }
  });
  return outputs;
}

void exercise(const Model& model) {
  if (!is_within(model, kMostElements)) return;
  const Outputs fast = run_on(model, "cpu", true);
  if (!is_within(model, kMostElementsOnReference)) return;
  const Outputs plain = run_on(model, "reference", false);
  if (fast.empty() || plain.empty()) return;
  insist(!is_exact(model) || fast == plain, "cpu and reference give the same integers");
}

// A package without the zip, whose checksums would stop nearly every mutation. The input is the
// manifest, the settings and a model, with form feeds between them. Any other name gives the model.
class LoosePackage final : public nnpackage::Files {
 public:
  explicit LoosePackage(SharedBytes input) : model_(std::move(input)) {
    for (SharedBytes* part : {&manifest_, &settings_}) {
      const size_t end = std::min(model_.text().find('\f'), model_.size());
      const size_t next = std::min(end + 1, model_.size());
      *part = SharedBytes::copy_of(model_.data(), end);
      model_ = SharedBytes::copy_of(model_.data() + next, model_.size() - next);
    }
  }

  std::optional<SharedBytes> read(const std::string& path) override {
    if (path == nnpackage::kManifestPath) return manifest_;
    return path.ends_with(".cfg") ? settings_ : model_;
  }

 private:
  SharedBytes manifest_;
  SharedBytes settings_;
  SharedBytes model_;
};

}  // namespace

void fuzz_tflite(const SharedBytes& input) {
  if (!tflite::recognizes(input)) return;
  succeeds([&] { tflite::read_outline(input); });
  exercise(import_model(input));
}

// This also reaches the code that names a foreign format.
void fuzz_onnx(const SharedBytes& input) { exercise(import_model(input)); }

void fuzz_gguf(const SharedBytes& input) {
  if (!gguf::recognizes(input)) return;
  for (const auto& [key, value] : gguf::read_metadata(input))
    value.for_each([](const gguf::Item&) {});
  Decoder decoder(compile(import_model(input), {.threads = 1, .cache_folder = ""}), 8);
  for (const std::vector<int32_t>& tokens : {std::vector{0, 1, 2, 1, 0}, {1}}) {
    decoder.feed(tokens);
    insist(decoder.logits().size() == decoder.vocabulary(), "there is a logit for each token");
  }
  decoder.sample({.top_k = 3, .top_p = 0.9F});
}

void fuzz_nnpackage(const SharedBytes& input) {
  const std::unique_ptr<nnpackage::Files> files = nnpackage::starts_as_zip(input)
                                                      ? nnpackage::open_zip(input)
                                                      : std::make_unique<LoosePackage>(input);
  const Package package = nnpackage::read_package(*files, [](const SharedBytes& bytes) {
    expect(tflite::recognizes(bytes), "expected a TFLite or circle model");
    return tflite::read_model(bytes);
  });
  neurun::Settings settings;
  for (const auto& [key, value] : package.settings) {
    settings.set(key, value, neurun::Settings::Source::package);
  }
  succeeds([&] { neurun::options_for(package.model, settings); });
  exercise(package.model);
}

}  // namespace plait::fuzz
