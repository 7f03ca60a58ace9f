#include "quantize/quantize.h"

#include "base/file.h"
#include "export/tflite_file.h"
#include "import/import.h"
#include "quantize/float_model.h"
#include "quantize/losses.h"
#include "quantize/rewrite.h"

namespace plait::quantize {
namespace {

void check_request(const Request& request, tflite::Dialect dialect) {
  const auto require = [](bool condition, const std::string& message) {
    if (!condition) fail(ErrorCode::invalid_argument, "{}", message);
  };
  const std::string_view name = name_of(request.scheme);
  const size_t samples = request.samples.count;
  const bool has_activations = quantizes_activations(request.scheme);
  require(!has_activations || !request.ranges.empty() || samples >= kFewestSamples,
          format("too few samples to calibrate {}: got {}, expected at least {}, and a hundred "
                 "typical ones are better",
                 name, samples, kFewestSamples));
  require(has_activations || !request.quantizes_ports,
          format("{} leaves the activations in float, and so the inputs and outputs too", name));
  require(!request.max_error || samples > 0, "a limit on the error needs samples to measure it on");
  const bool is_circles =
      request.scheme == Scheme::uint8 || request.scheme == Scheme::weights_int16;
  require(!is_circles || dialect == tflite::Dialect::circle,
          format("TFLite has no {} with a scale for each channel; write a .circle file", name));
}

std::vector<Shape> shapes_of(const Samples& samples) {
  std::vector<Shape> shapes;
  if (samples.count == 0) return shapes;
  for (const Array& array : samples.read(0).inputs) shapes.push_back(array.shape);
  return shapes;
}

// Ranking runs the whole model for every layer, so a large model gets only some of the samples,
// and fewer still if the ranks are only to be reported. They are evenly spaced, since a folder is
// often sorted by class.
Samples samples_for_ranking(const Graph& graph, const Samples& all, bool decides) {
  constexpr double kMultiplyAdds = 5e10;
  double cost = 1;
  for (const Operation& operation : graph.operations) {
    if (operation.is_product()) cost += geometry_of(graph, operation).multiply_adds();
  }
  const double affordable = std::clamp(kMultiplyAdds / cost / graph.operations.size(), 2.0, 32.0);
  const size_t count = std::min(static_cast<size_t>(affordable) * (decides ? 4 : 1), all.count);
  return {count, [&all, count](size_t index) { return all.read(index * all.count / count); }};
}

// Zeros would make a mask hide everything, which no run that matters does.
Sample ones_for(const Graph& graph) {
  Sample sample{"ones"};
  for (const TensorId id : graph.inputs) {
    const Tensor& input = graph.tensors[id];
    AlignedBytes bytes(input.bytes());
    with_type(input.dtype, [&]<class T>() {
      std::fill_n(reinterpret_cast<T*>(bytes.data()), input.elements(), static_cast<T>(1.0F));
    });
    sample.inputs.push_back({input.shape, std::move(bytes)});
  }
  return sample;
}

size_t count_changed(const Forms& forms) {
  return forms.size() - std::ranges::count(forms, Form::unchanged);
}

// Samples reach the main graph alone, so in loops, branches and other signatures only weights can
// be quantized. Returns whether any were.
bool narrow_other_graphs(Model& model, Scheme scheme) {
  bool is_changed = false;
  for (const GraphId id : model.graphs.ids()) {
    if (id == GraphId::main) continue;
    Graph& graph = model.graphs[id];
    const auto layer = std::ranges::find_if(graph.operations, &Operation::has_weights);
    if (!quantizes_activations(scheme)) {
      const Blueprint blueprint{wanted_forms(graph, scheme)};
      is_changed |= count_changed(blueprint.forms) > 0;
      graph = quantized_graph(graph, Statistics(graph), blueprint);
    } else if (layer != graph.operations.end()) {
      fail(ErrorCode::unsupported,
           "cannot calibrate {}, which is in a loop, a branch or a second signature; quantize the "
           "weights alone instead",
           *layer);
    }
  }
  return is_changed;
}

// A blueprint, and the file that follows from it.
struct Candidate {
  Blueprint blueprint;
  SharedBytes file;
  std::optional<double> error;
};

class Quantizer {
 public:
  Quantizer(const Package& source, const Request& request, tflite::Dialect dialect)
      : source_(source),
        request_(request),
        dialect_(dialect),
        model_(float_model(source.model, shapes_of(request.samples))),
        quantized_(model_),
        has_other_work_(narrow_other_graphs(quantized_, request.scheme) || request.quantizes_ports),
        judge_(model_, request.options),
        statistics_(model_.main()) {}

  std::pair<SharedBytes, Report> run() {
    const Forms wanted = wanted_forms(model_.main(), request_.scheme);
    expect_work(wanted);
    statistics_ = calibrate(model_, request_);
    const Candidate narrowest = build(wanted);
    expect_work(narrowest.blueprint.forms);
    const Samples some =
        samples_for_ranking(model_.main(), request_.samples, !meets_limit(narrowest));
    const std::vector<Loss> losses = rank_losses(model_, statistics_, narrowest.blueprint, some,
                                                 judge_, request_.options.progress);
    Candidate chosen = spared(narrowest, losses);
    if (!meets_limit(chosen)) chosen = widened(chosen, losses);
    return {chosen.file, report_on(chosen, losses)};
  }

 private:
  void expect_work(const Forms& forms) const {
    expect_supported(count_changed(forms) > 0 || has_other_work_,
                     "the model has no float weights that {} would make smaller; it may be "
                     "quantized already",
                     name_of(request_.scheme));
  }

  Model read_back(const SharedBytes& file) const {
    Model model = import_model(file);
    model.custom_ops = model_.custom_ops;
    return model;
  }

  Candidate build(Forms wanted) {
    Candidate candidate{draw_blueprint(model_.main(), statistics_, request_, std::move(wanted))};
    quantized_.main() = quantized_graph(model_.main(), statistics_, candidate.blueprint);
    candidate.file = tflite_file(quantized_, dialect_, source_.tflite_file);
    if (request_.samples.count > 0) {
      candidate.error =
          judge_.error_of(read_back(candidate.file), request_.samples, request_.options.progress);
    }
    return candidate;
  }

  bool meets_limit(const Candidate& candidate) const {
    return !request_.max_error || candidate.error <= request_.max_error;
  }

  // Whoever asks for integer inputs and outputs may have no floats to compute with.
  Candidate spared(const Candidate& narrowest, std::span<const Loss> losses) {
    if (request_.scheme != Scheme::int8 || request_.quantizes_ports) return narrowest;
    const Forms& all = narrowest.blueprint.forms;
    Forms forms = with_lossy_layers_spared(model_.main(), all, losses);
    const bool is_useful =
        std::ranges::count(forms, Form::integer) > 0 && !std::ranges::equal(forms, all);
    if (!is_useful) return narrowest;
    const Candidate candidate = build(std::move(forms));
    return candidate.error < narrowest.error ? candidate : narrowest;
  }

  // Bisects for the fewest steps that meet the limit. The last would leave nothing quantized.
  Candidate widened(const Candidate& start, std::span<const Loss> losses) {
    const std::vector<Widening> steps = widenings(model_.main(), start.blueprint.forms, losses);
    std::optional<Candidate> found;
    double least_error = start.error.value_or(INFINITY);
    for (size_t failing = 0, passing = steps.size(); failing + 1 < passing;) {
      const size_t middle = (failing + passing) / 2;
      Forms forms = start.blueprint.forms;
      for (const auto& [id, form] : std::span(steps).first(middle)) forms[id] = form;
      Candidate candidate = build(std::move(forms));
      const bool passes = meets_limit(candidate);
      (passes ? passing : failing) = middle;
      if (count_changed(candidate.blueprint.forms) == 0) continue;
      least_error = std::min(least_error, candidate.error.value_or(INFINITY));
      if (passes) found = std::move(candidate);
    }
    if (found) return std::move(*found);
    fail(ErrorCode::run_failed,
         "cannot meet an error of {} with any layer quantized; the least found is {:.3g}",
         request_.max_error.value_or(0), least_error);
  }

  Report report_on(const Candidate& chosen, std::span<const Loss> losses) const {
    Report report{.before = {source_.model.file_bytes},
                  .after = {chosen.file.size()},
                  .samples = request_.samples.count,
                  .error = chosen.error};
    for (const auto& [id, narrowest, error] : losses) {
      const Form form = chosen.blueprint.forms[id];
      report.layers.push_back({to_string(model_.main().operations[id]), error,
                               name_of(form, request_.scheme), form != narrowest});
    }
    if (request_.measures_speed) measure_speed(chosen, report);
    return report;
  }

  void measure_speed(const Candidate& chosen, Report& report) const {
    const Graph& graph = model_.main();
    const Sample sample = report.samples > 0 ? request_.samples.read(0) : ones_for(graph);
    const Model written = read_back(chosen.file);
    try {
      std::tie(report.before.median_ms, report.after.median_ms) =
          race(source_.model, written, graph, sample, request_.options);
    } catch (const Error&) {
      if (report.samples > 0) throw;  // otherwise the made-up input is at fault
    }
  }

  const Package& source_;
  const Request& request_;
  tflite::Dialect dialect_;
  Model model_;
  Model quantized_;      // with the latest candidate's main graph
  bool has_other_work_;  // than on the main graph's operations
  Judge judge_;
  Statistics statistics_;
};

}  // namespace

Report quantize_file(const Package& source, const Request& request, const std::string& path) {
  const auto dialect = request.writes_circle ? tflite::Dialect::circle : dialect_for(path);
  check_request(request, dialect);
  auto [file, report] = Quantizer(source, request, dialect).run();
  source.model.check_files();
  write_file(path, file.text());
  return std::move(report);
}

}  // namespace plait::quantize
