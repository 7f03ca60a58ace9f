// The simulated libnvrtc.so.13. The host's compiler makes a shared library of the kernels.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <regex>
#include <set>
#include <span>
#include <sstream>

namespace {

constexpr int kCompilationFailed = 6;

struct Program {
  std::string source;
  std::string log;
  std::string image;
};

using Options = std::span<const char* const>;

std::string content_of(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

// With the instructions emulated, and an Entry for each kernel.
std::string for_the_host(std::string source) {
  const size_t start = source.find("#line 1 \"instructions.cu\"");
  source.replace(start, source.find("#line 1", start + 1) - start,
                 "#include \"instructions.cu\"\n");
  source += "#ifndef PARTS\n#define PARTS 1\n#endif\n";
  std::set<std::string> names;
  std::istringstream lines(source);
  static const std::regex kKernel(R"(\w*KERNEL (\w+)\(.*)");
  std::smatch match;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("KERNEL ") != std::string::npos && std::regex_match(line, match, kKernel))
      names.insert(match[1]);
  }
  for (const std::string& name : names) {
    source += R"(extern "C" [[gnu::visibility("default")]] const simulated::Entry )";
    source += name + "_entry = simulated::EntryOf<";
    source += name + ">::in_clusters_of(PARTS);\n";
  }
  return source;
}

std::string command_for(const std::string& stem, Options options) {
  std::string command = PLAIT_KERNEL_COMPILER
      " -std=c++17 -O1 -w -shared -fPIC -fvisibility=hidden "
      "-nostartfiles -ffp-contract=off -fno-strict-aliasing -fno-exceptions "
      "-fsanitize=alignment -fsanitize-undefined-trap-on-error "
      "-I'" PLAIT_SIMULATED_DEVICE "' -include builtins.h";
  for (const std::string_view option : options) {
    if (option.starts_with("-D")) (command += " ") += option;
    if (option.starts_with("--gpu-architecture"))
      command += " -D__CUDA_ARCH__=" + std::string(option.substr(option.find('_') + 1)) + "0";
  }
  return command + " -x c++ '" + stem + "' -lm -o '" + stem + ".so' 2>'" + stem + ".log'";
}

bool compiles_for_the_host(Program& program, Options options) {
  std::string stem = std::filesystem::temp_directory_path() / "kernels-XXXXXX";
  close(mkstemp(stem.data()));
  std::ofstream(stem) << for_the_host(program.source);
  const int status = std::system(command_for(stem, options).c_str());
  program.log = content_of(stem + ".log");
  const std::string library = content_of(stem + ".so");
  const ssize_t size = std::ssize(library);
  program.image = std::string(reinterpret_cast<const char*>(&size), sizeof size) + library;
  for (const char* suffix : {"", ".so", ".log"}) std::filesystem::remove(stem + suffix);
  return status == 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

int nvrtcCreateProgram(Program** program, const char* source) {
  return *program = new Program{source}, 0;
}
int nvrtcDestroyProgram(Program** program) { return delete *program, 0; }

int nvrtcCompileProgram(Program* program, int count, const char* const* list) {
  return compiles_for_the_host(*program, Options(list, count)) ? 0 : kCompilationFailed;
}

int nvrtcGetProgramLogSize(Program* program, size_t* size) {
  return *size = program->log.size(), 0;
}
int nvrtcGetProgramLog(Program* program, char* log) {
  return program->log.copy(log, std::string::npos), 0;
}
int nvrtcGetCUBINSize(Program* program, size_t* size) { return *size = program->image.size(), 0; }
int nvrtcGetCUBIN(Program* program, char* image) {
  return program->image.copy(image, std::string::npos), 0;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
