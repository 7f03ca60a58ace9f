// plait tune: races the placements that `--backends auto` chooses from, and shows the result.
#include "command.h"
#include "runtime/compile.h"
#include "text.h"
#include "timing/trace.h"

namespace plait::cli {
namespace {

std::string in_ms(std::optional<double> microseconds) {
  return microseconds ? format("{:.4f}", *microseconds / 1000) : "-";
}

// Such as "60 on cpu, 4 on opencl".
std::string shares_of(const Verdict& verdict) {
  std::map<std::string, int> counts;
  for (const auto& [index, backend] : verdict.backends) ++counts[backend];
  std::vector<std::string> shares;
  shares.reserve(counts.size());
  for (const auto& [backend, count] : counts) shares.push_back(format("{} on {}", count, backend));
  return join(shares);
}

void print_contestants(const std::vector<Contestant>& contestants) {
  std::vector<Row> rows = {{"placement", "predicted ms", "measured ms", "operators"}};
  for (const auto& [name, verdict, predicted_us, measured_us, failure] : contestants) {
    rows.push_back({name, in_ms(predicted_us), in_ms(measured_us),
                    failure.empty() ? shares_of(verdict) : "failed: " + failure});
  }
  print_line("contestants:");
  print_table("<>><", std::move(rows));
}

class Tune final : public Command {
 public:
  Tune() { model_.options.backends = {"auto"}; }

  const char* name() const override { return "tune"; }
  const char* summary() const override {
    return "Find and remember the best placement; --backends defaults to auto";
  }

  void declare(Flags& flags) override { model_.declare(flags); }

  void execute() override {
    const Model model = model_.load();
    for (const TensorId input : model.main().inputs) note_placeholder(model.main().tensors[input]);
    const Tuning tuning = tune(model, model_.options);
    print_contestants(tuning.contestants);
    const Contestant& winner = tuning.contestants[tuning.winner];
    if (!winner.measured_us) {
      fail(ErrorCode::run_failed, "no placement could run on inputs of zeros: {}", winner.failure);
    }
    print_line();
    print_line("winner: {}", winner.name);
    print_line(whereabouts(tuning));
    if (!model_.trace_path.empty()) trace_random_run(tuning.program, model_.trace_path);
  }

 private:
  std::string whereabouts(const Tuning& tuning) const {
    if (tuning.cache_folder.empty()) {
      return "not remembered: there is no cache folder that can be written (see --cache-dir)";
    }
    return format("remembered in {}, for --backends auto{}", tuning.cache_folder,
                  model_.options.wants_tuning() ? "" : " when it finds just these back ends");
  }

  ModelArguments model_;
};

}  // namespace

std::unique_ptr<Command> tune_command() { return std::make_unique<Tune>(); }

}  // namespace plait::cli
