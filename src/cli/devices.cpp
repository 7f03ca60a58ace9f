// plait devices: each back end with its device, or why it cannot start.
#include "command.h"
#include "runtime/backends.h"
#include "text.h"

namespace plait::cli {
namespace {

std::vector<Row> describe(const std::string& name, const Options& options) {
  try {
    const BackendInfo info = open_backend(name, options)->info();
    std::vector<Row> rows = {{name, info.device}};
    for (const std::string& choice : info.other_choices) rows.push_back({"", "or " + choice});
    return rows;
  } catch (const Error& error) {
    return {{name, error.what()}};
  }
}

class Devices final : public Command {
 public:
  const char* name() const override { return "devices"; }
  const char* summary() const override { return "List the back ends and their devices"; }

  void declare(Flags& flags) override {
    for (const OptionSpec& spec : option_specs()) {
      if (spec.key.ends_with("-device")) flags.push_back(option_flag(spec, options_));
    }
  }

  void execute() override {
    std::vector<Row> rows;
    for (const std::string& backend : backend_names()) {
      std::ranges::move(describe(backend, options_), std::back_inserter(rows));
    }
    print_line("back ends:");
    print_table("<<", std::move(rows));
  }

 private:
  Options options_;
};

}  // namespace

std::unique_ptr<Command> devices_command() { return std::make_unique<Devices>(); }

}  // namespace plait::cli
