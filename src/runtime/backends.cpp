#include "runtime/backends.h"

#include <unistd.h>

#include <array>
#include <atomic>

#include "backends/cpu/cpu.h"
#include "backends/plugin.h"
#include "backends/reference/reference.h"
#include "base/shared_library.h"

namespace plait {
namespace {

// The process that started a driver, or 0. A child of fork() inherits the driver without its
// threads, and would wait for them for ever.
struct Driver {
  const char* name;
  std::atomic<pid_t> process = 0;
};

Driver opencl_driver{"OpenCL"};
Driver cuda_driver{"CUDA"};

struct Plugin {
  const char* name;
  const char* needs;  // for when the system cannot load it
  Driver* driver;
  // They are stated here so that they can be listed and checked without loading it.
  std::span<const BackendOption> options = {};

  bool has_chosen_device(const BackendOptions& chosen) const {
    return std::ranges::any_of(options, [&](const BackendOption& option) {
      return option.key.ends_with("-device") && !value_of(chosen, option.key).empty();
    });
  }
};

constexpr std::array kCudaOptions{
    BackendOption{"cuda-device", "N", "the NVIDIA GPU, by CUDA's number for it (default: 0)"},
    kPrecisionOption};
constexpr std::array kOpenclOptions{
    BackendOption{"opencl-device", "N|NAME",
                  "by number or part of the name (default: the first GPU)"},
    kPrecisionOption};
constexpr std::array kAclOptions{
    BackendOption{"acl-layout", "nhwc|nchw", "how acl_neon and acl_cl store images (default: nhwc)",
                  "nhwc,nchw"}};

constexpr std::array kPlugins{
    Plugin{"cuda", "build plait again on this system", &cuda_driver, kCudaOptions},
    Plugin{"opencl", "build plait again on this system", &opencl_driver, kOpenclOptions},
    Plugin{"acl_neon", "build plait again on this system", nullptr, kAclOptions},
    Plugin{"acl_cl", "build plait again on this system", &opencl_driver, kAclOptions},
};

// Beside the library or the folder that it is in or, for a program, in the library folder beside
// its own.
std::string find_plugin(const Plugin& plugin) {
  const std::string folder = own_folder();
  for (const char* relative : {"", "/" PLAIT_LIBRARIES_FROM_PROGRAMS, "/../lib", "/.."}) {
    std::string path = format("{}{}/libplait_{}.so", folder, relative, plugin.name);
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  fail(ErrorCode::unsupported, "libplait_{}.so was not built, or is not beside plait's library",
       plugin.name);
}

std::shared_ptr<const Backend> open_plugin(const Plugin& plugin, const Options& options) {
  if (const Driver* driver = plugin.driver) {
    expect_supported(driver->process == 0 || driver->process == getpid(),
                     "{} was started before this process forked, and its driver cannot follow; "
                     "fork first, or start a new process (in Python, the 'spawn' method)",
                     driver->name);
  }
  const std::string path = find_plugin(plugin);
  PluginEntry entry = nullptr;
  try {
    entry = reinterpret_cast<PluginEntry>(load_symbol(path, kPluginEntryName));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::io) throw;
    fail(ErrorCode::unsupported, "{}; {}", error.what(), plugin.needs);
  }
  PluginRequest request{{options.backend_options, options.kernel_search, options.progress}};
  expect_supported(entry(build_id(), &request),
                   "'{}' is of another version or build of plait; install the two together", path);
  expect_supported(request.backend != nullptr, "{}", request.failure);
  if (plugin.driver != nullptr) plugin.driver->process = getpid();
  return request.backend;
}

// `cpu` comes first, so that it wins a tie and is the choice when nothing can be timed.
Backends all_that_start(const Options& options) {
  Backends backends;
  backends.add(open_backend("cpu", options));
  for (const Plugin& plugin : kPlugins) {
    try {
      backends.add(open_backend(plugin.name, options));
    } catch (const Error&) {
      if (plugin.has_chosen_device(options.backend_options)) throw;
    }
  }
  return backends;
}

}  // namespace

std::vector<std::string> backend_names() {
  std::vector<std::string> names = {"cpu", "reference"};
  for (const Plugin& plugin : kPlugins) names.emplace_back(plugin.name);
  return names;
}

std::vector<BackendOption> backend_options() {
  std::vector<BackendOption> all(cpu::kOptions.begin(), cpu::kOptions.end());
  for (const Plugin& plugin : kPlugins) {
    for (const BackendOption& option : plugin.options) {
      if (std::ranges::count(all, option.key, &BackendOption::key) == 0) all.push_back(option);
    }
  }
  return all;
}

std::shared_ptr<const Backend> open_backend(const std::string& name, const Options& options) {
  if (name == "cpu") return cpu::open_backend(options.backend_options);
  if (name == "reference") return reference::make_backend();
  for (const Plugin& plugin : kPlugins) {
    if (name != plugin.name) continue;
    return with_context([&] { return format("the back end {} cannot start", name); },
                        [&] { return open_plugin(plugin, options); });
  }
  fail(ErrorCode::invalid_argument, "there is no back end '{}'; expected one of {}", name,
       join(backend_names()));
}

Lineup open_lineup(const Options& options, const Backends& listed) {
  Lineup lineup{listed};
  const auto open = [&](const std::string& name) {
    if (!lineup.find(name)) lineup.all.add(open_backend(name, options));
    return lineup.find(name).value();
  };
  if (listed.size() == 0 && options.wants_tuning()) {
    lineup.all = all_that_start(options);
  } else if (listed.size() == 0) {
    std::ranges::for_each(options.backends, open);
  }
  lineup.listed = lineup.all.size();
  lineup.host = open("cpu");
  lineup.universal = open("reference");
  for (const Rule& rule : options.rules.list) {
    with_context([&] { return format("the rule '{}'", rule.text); }, [&] { open(rule.backend); });
  }
  return lineup;
}

}  // namespace plait
