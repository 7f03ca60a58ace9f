// plait run: runs a model on files, and prints or saves what comes out.
#include <filesystem>

#include "command.h"
#include "inputs.h"
#include "labels.h"
#include "npy.h"
#include "text.h"
#include "trace.h"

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

class Run final : public Command {
 public:
  const char* name() const override { return "run"; }
  const char* summary() const override { return "Run a model on arrays or pictures"; }

  void declare(Flags& flags) override {
    inputs_.declare(flags);
    flags.push_back(path_flag("--output-dir", "DIR", "Save output_0.npy, output_1.npy, ... here",
                              output_folder_));
    flags.push_back(
        path_flag("--labels", "FILE", "Print the top classes, named by these lines", labels_path_));
    flags.push_back({"--invokes", "N", "Run N times in one session, and report the last",
                     [this](const std::string& count) { invokes_ = parse_count(count); }});
    model_.declare(flags);
  }

  void execute() override {
    const auto program = compile(model_.load(), model_.options);
    Session session(program);
    std::vector<std::string> labels;
    if (!labels_path_.empty()) labels = read_labels(labels_path_);
    const std::vector<Input> inputs = bind_inputs(session, inputs_, MissingInputs::refuse);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].note.empty()) continue;
      print_line("input '{}': {}", session.input(i).name, inputs[i].note);
    }

    for (int64_t i = 1; i < invokes_; ++i) session.run();
    model_.trace_path.empty() ? session.run() : trace_runs(*program, session, 1, model_.trace_path);

    if (!output_folder_.empty()) save_outputs(session, output_folder_);
    labels.empty() ? print_outputs(session) : print_top_classes(session, std::move(labels));
  }

 private:
  ModelArguments model_;
  InputArguments inputs_;
  std::string output_folder_;
  std::string labels_path_;
  int64_t invokes_ = 1;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<Run>(); }

}  // namespace plait::cli
