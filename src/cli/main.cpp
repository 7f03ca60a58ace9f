// Parses the command line, runs the chosen command, and turns failures into exit statuses.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>

#include "base/error.h"
#include "command.h"
#include "text.h"

namespace plait::cli {
namespace {

enum ExitStatus : int { kSuccess = 0, kFailure = 1, kWrongUsage = 2 };

int complain(ExitStatus status, std::string_view message, const std::string& advice = "") {
  print_note(message);
  std::fputs(advice.c_str(), stderr);
  return status;
}

void add_flag(CLI::App& parser, const Flag& flag) {
  if (flag.value.empty()) {
    parser.add_flag_callback(
        flag.name, [set = flag.set] { set(""); }, flag.help);
    return;
  }
  const auto set_each = [flag](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) flag.set(value);
    } catch (const Error& error) {
      throw CLI::ValidationError(flag.name, error.what());
    }
    return true;
  };
  CLI::Option* option = parser.add_option(flag.name, set_each, flag.help)->type_name(flag.value);
  option->required(!flag.name.starts_with('-'));
  if (flag.repeats) option->take_all();
}

int dispatch(int argc, char** argv) {
  const std::unique_ptr<Command> commands[] = {
      run_command(),     bench_command(),   inspect_command(),  tune_command(),
      compare_command(), convert_command(), quantize_command(), devices_command()};
  CLI::App parser("Runs trained neural networks on this device.", "plait");
  parser.set_version_flag("--version", "plait " PLAIT_VERSION);
  parser.require_subcommand(0, 1);
  for (const auto& command : commands) {
    CLI::App* subparser = parser.add_subcommand(command->name(), command->summary());
    Flags flags;
    command->declare(flags);
    for (const Flag& flag : flags) add_flag(*subparser, flag);
  }

  try {
    parser.parse(argc, argv);
  } catch (const CLI::Success& request) {  // for help or the version
    return parser.exit(request);
  } catch (const CLI::ParseError& error) {
    return complain(kWrongUsage, error.what(), "Try --help.\n");
  }

  for (const auto& command : commands) {
    if (!parser.got_subcommand(command->name())) continue;
    try {
      command->check_usage();
    } catch (const Error& error) {
      return complain(kWrongUsage, error.what(), "Try --help.\n");
    }
    command->execute();
    const bool written = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    return written ? kSuccess : complain(kFailure, "cannot write to standard output");
  }
  return complain(kWrongUsage, "expected a command", parser.help());
}

}  // namespace
}  // namespace plait::cli

int main(int argc, char** argv) {
  using namespace plait::cli;
  try {
    return dispatch(argc, argv);
  } catch (const std::bad_alloc&) {
    return complain(kFailure, "out of memory");
  } catch (const std::exception& error) {
    return complain(kFailure, error.what());
  }
}
