#include "backends/cpu/processor.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <array>
#include <fstream>
#include <map>

#include "base/format.h"
#include "base/text.h"

namespace plait::cpu {
namespace {

// Only the common designs of Arm's own have a name here. Numbers tell the others apart as well.
std::string core_name(std::string_view maker, std::string_view part) {
  static constexpr std::pair<std::string_view, std::string_view> kDesigns[] = {
      {"0xd03", "Cortex-A53"},  {"0xd04", "Cortex-A35"},   {"0xd05", "Cortex-A55"},
      {"0xd07", "Cortex-A57"},  {"0xd08", "Cortex-A72"},   {"0xd09", "Cortex-A73"},
      {"0xd0b", "Cortex-A76"},  {"0xd0c", "Neoverse N1"},  {"0xd40", "Neoverse V1"},
      {"0xd41", "Cortex-A78"},  {"0xd42", "Cortex-A78AE"}, {"0xd46", "Cortex-A510"},
      {"0xd49", "Neoverse N2"}, {"0xd4f", "Neoverse V2"},  {"0xd80", "Cortex-A520"},
      {"0xd81", "Cortex-A720"}};
  for (const auto& [number, name] : kDesigns) {
    if (maker == "0x41" && part == number) return std::string(name);
  }
  return format("Arm core {}/{}", maker, part);
}

std::string reported_name() {
#if defined(__x86_64__)
  std::array<unsigned, 13> words{};  // twelve of text, and a terminator
  for (size_t part = 0; part < 3; ++part) {
    unsigned* to = &words[4 * part];
    __get_cpuid(0x80000002 + part, to, to + 1, to + 2, to + 3);
  }
  return std::string(trim(reinterpret_cast<const char*>(words.data())));
#else
  std::string cpuinfo;
  std::ifstream file("/proc/cpuinfo");
  std::getline(file, cpuinfo, '\0');
  return arm_cores_in(cpuinfo);
#endif
}

}  // namespace

std::string arm_cores_in(std::string_view cpuinfo) {
  std::map<std::string, int> counts;
  std::string_view maker;
  for (const std::string_view line : split(cpuinfo, "\n")) {
    const std::string_view value = trim(line.substr(line.find(':') + 1));
    if (line.starts_with("CPU implementer")) maker = value;
    if (line.starts_with("CPU part")) ++counts[core_name(maker, value)];
  }
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [name, count] : counts) kinds.push_back(format("{} {}", count, name));
  return join(kinds);
}

std::string processor_name() {
  const std::string name = reported_name();
  return name.empty() ? "host cores" : name;
}

}  // namespace plait::cpu
