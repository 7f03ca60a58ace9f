#include "backends/gpu/programs.h"

#include "backends/gpu/sources.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/thread_pool.h"

namespace plait::gpu {
namespace {

// A cached program is one line of text and then the driver's binary. The line has this format's
// version, the key, and a checksum, because drivers crash on damaged binaries.
constexpr int kFormatVersion = 1;

Source source_of(const Variant& variant, const Device& device) {
  std::string text = format("{}{}", device.prelude(), variant.shapes);
  const std::string files =
      format("arguments.h common.cl storage.cl {} {}", variant.shares, variant.file);
  for (const std::string_view file : split(files, " ")) text += kernel_source(file);
  return {std::string(variant.file), std::move(text),
          format("-DQUANTIZED={:d} -DGROUP={} -DTEAM={}{}", variant.quantized,
                 variant.group_on(device.capabilities()), variant.team, variant.definitions)};
}

}  // namespace

std::string type_definition(const char* macro, DType dtype) {
  if (!is_16_bit_float(dtype)) return "";
  return format(" -D{}={}", macro, dtype == DType::f16 ? "kF16" : "kBF16");
}

std::unique_ptr<Program> Programs::load_or_compile(const Variant& variant, const DiskCache& disk) {
  const Device& device = *device_;
  const Source source = source_of(variant, device);
  const Capabilities& facts = device.capabilities();
  const std::string key =
      fingerprint(format("{}\n{}\n{}", facts.description, source.definitions, source.text));
  const std::string name = format("{}-{}.bin", facts.api, key);
  const auto header_for = [&](std::string_view binary) {
    return format("plait {} program {} {} {}\n", facts.api, kFormatVersion, key,
                  fingerprint(binary));
  };

  const std::string file = disk.read_private(name).value_or("");
  const std::string_view stored = std::string_view(file).substr(file.find('\n') + 1);
  if (file.starts_with(header_for(stored))) {
    if (auto program = device.load(source, stored)) return program;
  }
  auto program = device.compile(source);
  ++compiled_;
  const std::string binary = disk.folder().empty() ? "" : program->binary();
  if (!binary.empty()) disk.write(name, header_for(binary) + binary);
  return program;
}

std::shared_ptr<Build> Programs::get(const Variant& variant, const DiskCache& disk) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Build>& build = builds_[variant];
  if (!build) {
    build = std::make_shared<Build>([=, this] { return load_or_compile(variant, disk); });
    if (device_->capabilities().builds_to_fit) pending_.push_back(build);
  }
  return build;
}

void Programs::build_all() {
  constexpr std::string_view kWhat = "compiling kernels";
  std::vector<std::shared_ptr<Build>> builds;
  {
    const std::lock_guard lock(mutex_);
    builds.swap(pending_);
  }
  if (builds.empty()) return;
  const size_t compiled_before = compiled_;
  const auto is_slow = [&] { return progress_ && compiled_ != compiled_before; };
  std::vector<std::exception_ptr> failures(builds.size());
  std::atomic<size_t> done = 0;
  ThreadPool pool(std::min(default_threads({}), static_cast<int>(builds.size())));
  Crew(pool).for_each(builds.size(), [&](size_t i, int thread) {
    try {
      builds[i]->program();
      const size_t so_far = ++done;
      if (thread == 0 && is_slow() && so_far < builds.size())
        progress_(kWhat, so_far, builds.size());
    } catch (...) {
      failures[i] = std::current_exception();
    }
  });
  if (is_slow()) progress_(kWhat, builds.size(), builds.size());
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace plait::gpu
