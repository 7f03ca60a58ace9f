#include "backends/gpu/programs.h"

#include "backends/gpu/sources.h"
#include "base/hash.h"
#include "base/text.h"

namespace plait::gpu {
namespace {

// A cached program is one line of text and then the driver's binary. The line has this format's
// version, the key, and a checksum, because drivers crash on damaged binaries.
constexpr int kFormatVersion = 1;

Source source_of(const Variant& variant, const Device& device) {
  std::string text = format("{}{}", device.prelude(), variant.shapes);
  const std::string files = format("arguments.h common.cl {} {}", variant.shares, variant.file);
  for (const std::string_view file : split(files, " ")) text += kernel_source(file);
  return {std::string(variant.file), std::move(text),
          format("-DQUANTIZED={:d} -DGROUP={} -DTEAM={}{}", variant.quantized,
                 variant.group_on(device.capabilities()), variant.team, variant.definitions)};
}

std::unique_ptr<Program> load_or_compile(const Source& source, const Device& device,
                                         const DiskCache& disk) {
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
  const std::string binary = disk.folder().empty() ? "" : program->binary();
  if (!binary.empty()) disk.write(name, header_for(binary) + binary);
  return program;
}

}  // namespace

std::shared_ptr<const Program> Programs::get(const Variant& variant, const DiskCache& disk) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const Program>& program = built_[variant];
  if (!program) program = load_or_compile(source_of(variant, device_), device_, disk);
  return program;
}

}  // namespace plait::gpu
