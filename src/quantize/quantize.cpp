#include "quantize/quantize.h"

#include "base/file.h"
#include "export/tflite_file.h"
#include "import/import.h"
#include "quantize/float_model.h"
#include "quantize/losses.h"
#include "quantize/other_graphs.h"
#include "quantize/reasons.h"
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

std::vector<std::string> other_signatures(const Model& model) {
  std::vector<std::string> keys;
  for (const Signature& signature : model.signatures) {
    if (signature.graph != GraphId::main) keys.push_back(format("'{}'", signature.key));
  }
  return keys;
}

// A blueprint, and the file that follows from it.
struct Candidate {
  Blueprint blueprint;
  Form others;  // the narrowest in the other graphs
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
        others_(narrow_other_graphs(quantized_, request.scheme)),
        judge_(model_, request.options),
        statistics_(model_.main()) {}

  std::pair<SharedBytes, Report> run() {
    const Forms wanted = wanted_forms(model_.main(), request_.scheme);
    expect_work(wanted);
    statistics_ = calibrate(model_, request_);
    const Candidate narrowest = build(wanted);
    expect_work(narrowest.blueprint.forms);
    const std::vector<Loss> losses = losses_of(narrowest);
    Candidate chosen = spared(narrowest, losses);
    if (!meets_limit(chosen)) chosen = widened(chosen, losses);
    if (std::isinf(chosen.error.value_or(0))) {
      fail(ErrorCode::run_failed,
           "in {} the model gives NaN or an infinity where in float it does not; choose a wider "
           "scheme, or set a limit on the error",
           name_of(request_.scheme));
    }
    return {chosen.file, report_on(chosen, losses)};
  }

 private:
  void expect_work(const Forms& forms) const {
    if (count_changed(forms) > 0 || others_ != Form::unchanged || request_.quantizes_ports) return;
    fail(ErrorCode::unsupported, "{} would change nothing in this model: {}",
         name_of(request_.scheme), why_nothing_changes(model_, request_.scheme));
  }

  // The other graphs are among them only if the samples show that they lose something.
  std::vector<Loss> losses_of(const Candidate& narrowest) {
    const Samples some =
        samples_for_ranking(model_.main(), request_.samples, !meets_limit(narrowest));
    std::vector<Loss> losses = rank_losses(model_, statistics_, narrowest.blueprint, some, judge_,
                                           request_.options.progress);
    if (others_ == Form::unchanged || some.count == 0) return losses;
    quantized_.main() = model_.main();
    if (const double error = judge_.error_of(quantized_, some); error > 0) {
      losses.insert(std::ranges::upper_bound(losses, error, std::greater{}, &Loss::error),
                    {std::nullopt, others_, error});
    }
    return losses;
  }

  Model read_back(const SharedBytes& file) const {
    Model model = import_model(file);
    model.custom_ops = model_.custom_ops;
    return model;
  }

  // The other graphs get no narrower form than `least`.
  Candidate build(Forms wanted, Form least = Form::integer) {
    if (std::exchange(least_of_others_, least) != least) {
      quantized_ = model_;
      others_ = narrow_other_graphs(quantized_, request_.scheme, least);
    }
    Candidate candidate{draw_blueprint(model_.main(), statistics_, request_, std::move(wanted)),
                        others_};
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
    const bool are_others_measured =
        std::ranges::any_of(losses, [](const Loss& loss) { return !loss.operation; });
    std::optional<Candidate> found;
    double least_error = start.error.value_or(INFINITY);
    for (size_t failing = 0, passing = steps.size(); failing + 1 < passing;) {
      const size_t middle = (failing + passing) / 2;
      Forms forms = start.blueprint.forms;
      Form least = Form::integer;
      for (const auto& [id, form] : std::span(steps).first(middle))
        (id ? forms[*id] : least) = form;
      Candidate candidate = build(std::move(forms), least);
      const bool passes = meets_limit(candidate);
      (passes ? passing : failing) = middle;
      const bool others_count = are_others_measured && candidate.others != Form::unchanged;
      if (count_changed(candidate.blueprint.forms) == 0 && !others_count) continue;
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
      const Form form = id ? chosen.blueprint.forms[*id] : chosen.others;
      report.layers.push_back(
          {id ? to_string(model_.main().operations[*id]) : "those outside the main graph", error,
           name_of(form, request_.scheme), form != narrowest});
    }
    const Graph& written = quantized_.main();
    for (const TensorId id : written.inputs) report.inputs.push_back(written.tensors[id]);
    report.notes = notes_on(chosen);
    if (request_.measures_speed) measure_speed(chosen, report);
    return report;
  }

  std::vector<std::string> notes_on(const Candidate& chosen) const {
    constexpr double kHardlySmaller = 0.95;
    std::vector<std::string> notes;
    if (chosen.file.size() > kHardlySmaller * source_.model.file_bytes) {
      notes.push_back(
          format("the file {}: {}",
                 chosen.file.size() > source_.model.file_bytes ? "grew" : "hardly shrank",
                 why_no_smaller(source_.model)));
    }
    if (const auto keys = other_signatures(model_); chosen.error && !keys.empty()) {
      notes.push_back(
          format("the error is that of the main signature alone; not measured: {}", join(keys)));
    }
    const bool has_integer_weights =
        request_.scheme == Scheme::weights_int8 || request_.scheme == Scheme::weights_int4;
    if (request_.max_error && has_integer_weights && dialect_ != tflite::Dialect::circle) {
      notes.emplace_back(
          "the limit on the error is met as plait runs the file; LiteRT also rounds the "
          "activations, which often doubles the error");
    }
    return notes;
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
  Model quantized_;                       // the latest candidate's
  Form least_of_others_ = Form::integer;  // what its other graphs were built with
  Form others_;                           // and the narrowest form in them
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
