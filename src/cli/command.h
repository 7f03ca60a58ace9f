// A command of the command line. It states its flags as plain data, so that only main.cpp needs
// the parser. To add one, write its file and list it here and in main.cpp.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "import/external_data.h"
#include "import/package.h"
#include "progress.h"
#include "runtime/options.h"
#include "shapes.h"

namespace plait::cli {

struct Flag {
  std::string name;   // such as "--input"; without dashes, a required positional argument
  std::string value;  // a placeholder for it, such as "FILE"; empty for a switch
  std::string help;
  // Called for each occurrence. An Error that it throws is wrong usage.
  std::function<void(const std::string& value)> set;
  bool repeats = false;
};

using Flags = std::vector<Flag>;

class Command {
 public:
  virtual ~Command() = default;

  virtual const char* name() const = 0;
  virtual const char* summary() const = 0;
  // Appends flags that write into this object.
  virtual void declare(Flags& flags) = 0;
  // Looks at the flags together. An Error that it throws is wrong usage.
  virtual void check_usage() const {}
  virtual void execute() = 0;
};

std::unique_ptr<Command> run_command();
std::unique_ptr<Command> bench_command();
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> tune_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> convert_command();
std::unique_ptr<Command> devices_command();
std::unique_ptr<Command> quantize_command();

// The arguments of every command that compiles a model.
struct ModelArguments {
  std::string path;
  ExternalData external_data = ExternalData::own;
  Options options{.progress = progress_bar()};
  std::vector<std::string> custom_libraries;
  std::vector<ShapeArgument> shapes;
  std::string trace_path;
  SharedBytes tflite_file;  // once loaded, for its metadata; empty if the model has no such file

  void declare(Flags& flags);
  // The model, with the libraries' operators registered, and the shapes given to that signature.
  Package load_package(std::string_view signature = {});
  Model load(std::string_view signature = {}) { return load_package(signature).model; }
};

Flag option_flag(const OptionSpec& spec, Options& options);
Flag switch_flag(std::string name, std::string help, bool& target);
Flag path_flag(std::string name, std::string value, std::string help, std::string& target);

// A finite number, or one above zero. Both throw invalid_argument for anything else.
double parse_number(std::string_view text);
int64_t parse_count(std::string_view text);

}  // namespace plait::cli
