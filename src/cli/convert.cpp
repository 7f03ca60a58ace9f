// plait convert: writes a model as a TFLite or circle file at fixed shapes.
#include "export/convert.h"

#include "command.h"
#include "import/import.h"
#include "text.h"

namespace plait::cli {
namespace {

void print_edges(const Graph& graph) {
  std::vector<Row> rows;
  for (const auto& [role, ids] : {std::pair("input", graph.inputs), {"output", graph.outputs}}) {
    for (const TensorId id : ids) {
      rows.push_back({role, graph.tensors[id].name, to_string(graph.tensors[id])});
    }
  }
  print_table("<<<", std::move(rows));
}

class ConvertModel final : public Command {
 public:
  const char* name() const override { return "convert"; }
  const char* summary() const override { return "Write a model as a TFLite or circle file"; }

  // Nothing is compiled, so only the flags about the file apply.
  void declare(Flags& flags) override {
    model_.declare(flags);
    std::erase_if(flags, [](const Flag& flag) {
      return flag.name != "MODEL" && flag.name != "--shape" && flag.name != "--custom-ops" &&
             flag.name != "--external-data";
    });
    flags.push_back(
        path_flag("--output", "FILE", "Where to write: NAME.tflite or NAME.circle", output_));
  }

  void check_usage() const override {
    if (output_.empty()) fail(ErrorCode::invalid_argument, "--output is required");
  }

  void execute() override {
    Package source = import_package(model_.path, model_.external_data);
    for (const std::string& library : model_.custom_libraries)
      source.model.custom_ops.load(library);
    const Converted result = convert(std::move(source), model_.path, model_.shapes, output_);
    for (const std::string& input : result.batches_of_one) {
      print_note(
          format("note: the batch of '{}' is fixed at 1; choose another with --shape", input));
    }
    if (is_same_file(output_, "/dev/stdout")) return;
    print_line("wrote {} ({})", output_, in_bytes(result.bytes));
    print_edges(result.model.main());
  }

 private:
  ModelArguments model_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> convert_command() { return std::make_unique<ConvertModel>(); }

}  // namespace plait::cli
