// plait run: runs a model on files, and prints or saves what comes out.
#include <filesystem>

#include "base/file.h"
#include "command.h"
#include "input/inputs.h"
#include "input/metadata.h"
#include "input/npy.h"
#include "input/picture/picture.h"
#include "results/detections.h"
#include "results/drawing.h"
#include "results/top_classes.h"
#include "text.h"
#include "timing/trace.h"

namespace plait::cli {
namespace {

// The first few elements, as they are stored.
std::string preview(const Tensor& tensor, const std::byte* data) {
  constexpr int64_t kShown = 8;
  std::vector<std::string> values;
  for (int64_t i = 0; i < std::min(tensor.elements(), kShown); ++i) {
    values.push_back(is_float(tensor.dtype)
                         ? format("{:.6g}", element_as<float>(tensor.dtype, data, i))
                         : format("{}", element_as<int64_t>(tensor.dtype, data, i)));
  }
  if (tensor.elements() > kShown) values.emplace_back("...");
  return "[" + join(values) + "]";
}

void print_outputs(const Session& session) {
  for (size_t i = 0; i < session.output_count(); ++i) {
    const Tensor& output = session.output(i);
    print_line("output {} '{}' {}: {}", i, output.name, output,
               preview(output, session.output_bytes(i).data()));
  }
}

void save_outputs(const Session& session, const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail(ErrorCode::io, "cannot make the folder '{}': {}", folder, error.message());
  for (size_t i = 0; i < session.output_count(); ++i) {
    write_npy(format("{}/output_{}.npy", folder, i), session.output(i), session.output_bytes(i));
  }
}

// Null if no input is a picture.
const FedPicture* first_picture(const std::vector<Input>& inputs) {
  for (const Input& input : inputs) {
    if (input.picture) return &*input.picture;
  }
  return nullptr;
}

class Run final : public Command {
 public:
  const char* name() const override { return "run"; }
  const char* summary() const override { return "Run a model on arrays, pictures or sounds"; }

  void declare(Flags& flags) override {
    inputs_.declare(flags, model_);
    flags.push_back(path_flag("--output-dir", "DIR", "Save output_0.npy, output_1.npy, ... here",
                              output_folder_));
    flags.push_back(path_flag(
        "--labels", "FILE", "Name the top classes or the detections by these lines", labels_path_));
    flags.push_back({"--threshold", "SCORE", "Report the detections with at least this score",
                     [this](const std::string& score) { threshold_ = parse_number(score); }});
    flags.push_back(path_flag("--draw", "FILE", "Draw the detections on the picture; PNG or JPEG",
                              drawing_path_));
    flags.push_back({"--invokes", "N", "Run N times in one session, and report the last",
                     [this](const std::string& count) { invokes_ = parse_count(count); }});
    model_.declare(flags);
  }

  void execute() override {
    const Model model = model_.load(inputs_.signature);
    const auto program = compile(model, model_.options);
    Session session(program);
    std::optional<Labels> labels;
    if (!labels_path_.empty()) labels.emplace(map_file(labels_path_).text(), labels_path_);
    session.select_signature(inputs_.signature);
    const ModelMetadata metadata(model_, session);
    const std::vector<Input> inputs = feed(session, metadata);

    for (int64_t i = 1; i < invokes_; ++i) session.run();
    model_.trace_path.empty() ? session.run() : trace_runs(*program, session, 1, model_.trace_path);

    if (!output_folder_.empty()) save_outputs(session, output_folder_);
    if (!labels) print_outputs(session);
    if (const auto detector = find_detector(model, session, metadata.outputs())) {
      report_detections(*detector, session, metadata, labels, first_picture(inputs));
    } else {
      refuse_detection_flags();
      labels ? print_top_classes(session, metadata, *labels)
             : print_labelled_outputs(session, metadata);
    }
  }

 private:
  std::vector<Input> feed(Session& session, const ModelMetadata& metadata) const {
    std::vector<Input> inputs = bind_inputs(session, inputs_, MissingInputs::refuse, &metadata);
    if (!drawing_path_.empty() && first_picture(inputs) == nullptr) {
      fail(ErrorCode::invalid_argument, "--draw needs a picture to draw on, and no input is one");
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].note.empty()) continue;
      print_line("input '{}': {}", session.input(i).name, inputs[i].note);
    }
    return inputs;
  }

  void report_detections(const Detector& detector, const Session& session,
                         const ModelMetadata& metadata, const std::optional<Labels>& labels,
                         const FedPicture* picture) const {
    const ClassNames names =
        labels ? labels->names(detector.class_count) : declared_names(detector, metadata);
    const float threshold =
        threshold_ ? static_cast<float>(*threshold_) : default_threshold(detector, metadata);
    const std::optional<Calibration> calibration = declared_calibration(detector, metadata);
    const auto items = read_detections(detector, session, names, calibration, threshold, picture);
    print_detections(items, threshold, picture);
    if (drawing_path_.empty()) return;
    Picture drawing = decode_picture(picture->file.text());
    if (!items.empty()) draw_detections(drawing, items[0]);
    write_picture(drawing_path_, drawing);
  }

  void refuse_detection_flags() const {
    if (drawing_path_.empty() && !threshold_) return;
    fail(ErrorCode::invalid_argument,
         "--draw and --threshold apply to detections, but the outputs neither come from "
         "TFLite_Detection_PostProcess nor are boxes, classes and scores by the model's metadata");
  }

  ModelArguments model_;
  InputArguments inputs_;
  std::string output_folder_;
  std::string labels_path_;
  std::string drawing_path_;
  std::optional<double> threshold_;
  int64_t invokes_ = 1;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<Run>(); }

}  // namespace plait::cli
