#include "backends/opencl/methods.h"

#include "base/hash.h"
#include "base/text.h"

namespace plait::opencl {
namespace {

// On an H200, seven more gained under 1% over the layers of three classifiers.
constexpr std::array kTilings{
    Tiling{4, 1, 4, 4, 16, 2}, Tiling{4, 1, 4, 8, 8, 2},  Tiling{4, 1, 8, 8, 1, 4},
    Tiling{4, 1, 8, 8, 4, 4},  Tiling{4, 1, 16, 8, 2, 4}, Tiling{4, 1, 16, 16, 1, 4},
    Tiling{8, 1, 8, 16, 1, 4}, Tiling{8, 2, 8, 8, 2, 4},  Tiling{8, 2, 4, 8, 4, 2},
};

// Every item loads as many vectors as every other, and always of the same quad and block.
constexpr bool loads_evenly(const Tiling& t) {
  return t.pixels * t.step % t.columns == 0 && 4 * t.step * t.blocks % t.lines == 0 &&
         t.group() % (t.slices * t.step) == 0 && t.group() % (t.columns * t.blocks) == 0;
}
static_assert(std::ranges::all_of(kTilings, loads_evenly));

constexpr int64_t kMostPartBytes = 16 << 20;

int64_t inputs_of(const ConvGeometry& conv) { return conv.taps() * conv.input_channels; }

// In nanoseconds, as fitted to those layers. Its choices take 7% longer than the best there. On
// another device only the proportions count, and fewer compute units lead to larger tiles.
double estimate(const Method& method, const ConvGeometry& conv, const Device& device) {
  constexpr double kPerRound = 116;
  constexpr double kPerProduct = 0.0039;
  constexpr double kPerLoad = 0.015;
  constexpr double kPerSum = 0.044;
  constexpr double kSecondLaunch = 5400;
  if (method.tiling == nullptr) return std::numeric_limits<double>::infinity();
  const Tiling& tiling = *method.tiling;
  const auto rounds = static_cast<double>(method.rounds(conv));
  const auto groups = static_cast<double>(
      divide_up<int64_t>(method.tiles(conv) * method.parts, device.compute_units()));
  const auto area = static_cast<double>(tiling.tile_pixels() * tiling.tile_channels());
  const auto edges = static_cast<double>(tiling.tile_pixels() + tiling.tile_channels());
  const double inputs = rounds * static_cast<double>(tiling.round());
  const double group =
      inputs * (kPerProduct * area + kPerLoad * edges) + kPerSum * area * tiling.slices;
  return kPerRound * rounds + groups * group + (method.parts > 1 ? kSecondLaunch : 0);
}

std::string key_of(const ConvGeometry& conv, std::string_view kind) {
  return format("{} {}x{}x{} {}x{}/{}x{} {}>{}", kind, conv.batch, conv.height.output,
                conv.width.output, conv.height.size, conv.width.size, conv.height.stride,
                conv.width.stride, conv.input_channels, conv.output_channels);
}

// A file for each device: a line with the format's version, then lines of `key = method`.
class StoredChoices {
 public:
  StoredChoices(const Device& device, const DiskCache& disk)
      : disk_(disk), file_(format("opencl-methods-{}.txt", fingerprint(device.description()))) {}

  // Empty if there is none.
  std::string find(const std::string& key) const {
    const std::string text = disk_.read(file_).value_or("");
    const std::string start = format("\n{} = ", key);
    const size_t found = text.starts_with(kHeader) ? text.find(start) : std::string::npos;
    if (found == std::string::npos) return "";
    const size_t begin = found + start.size();
    return text.substr(begin, text.find('\n', begin) - begin);
  }

  void store(const std::string& key, const std::string& method) const {
    disk_.update(file_, [&](const std::string& text) {
      std::string kept = kHeader;
      const std::string_view lines =
          text.starts_with(kHeader) ? std::string_view(text).substr(kept.size()) : "";
      for (const std::string_view line : split(lines, "\n")) {
        if (!line.starts_with(key + " = ")) kept += format("{}\n", line);
      }
      return format("{}{} = {}\n", kept, key, method);
    });
  }

 private:
  static constexpr const char* kHeader = "plait opencl methods 1\n";

  const DiskCache& disk_;
  std::string file_;
};

// The first has to be beaten by more than noise. One that the driver turns down has lost.
Method fastest(std::span<const Method> methods, FunctionRef<double(const Method&)> time) {
  constexpr double kMargin = 0.97;
  Method best;
  double least = std::numeric_limits<double>::infinity();
  for (const Method& method : methods) {
    try {
      const double own = time(method) * (&method == methods.data() ? kMargin : 1);
      if (own < least) std::tie(best, least) = std::pair(method, own);
    } catch (const Error&) {
      continue;
    }
  }
  return best;
}

}  // namespace

size_t Tiling::local_bytes() const {
  const int64_t operands = tile_pixels() * (round() + 4) + round() * tile_channels();
  return sizeof(float) * std::max(operands, slices * tile_pixels() * tile_channels());
}

std::string Tiling::definitions() const {
  return format(" -DPIXELS={} -DBLOCKS={} -DLINES={} -DCOLUMNS={} -DSLICES={} -DSTEP={}", pixels,
                blocks, lines, columns, slices, step);
}

int64_t Method::tiles(const ConvGeometry& conv) const {
  return divide_up(conv.output_pixels(), tiling->tile_pixels()) *
         divide_up(conv.output_channels, tiling->tile_channels());
}

int64_t Method::rounds(const ConvGeometry& conv) const {
  return divide_up(inputs_of(conv), tiling->round() * parts);
}

std::string Method::name() const {
  if (tiling == nullptr) return "dense";
  return format("{}x{}x{} by {}x{}{}", tiling->tile_pixels(), tiling->tile_channels(),
                tiling->round(), tiling->pixels, 4 * tiling->blocks,
                parts > 1 ? format(", {} parts", parts) : "");
}

std::vector<Method> methods_for(const ConvGeometry& conv, const Device& device) {
  const int64_t part_bytes = conv.output_pixels() * conv.output_channels * int64_t{sizeof(float)};
  std::vector<Method> methods{{}};
  for (const Tiling& tiling : kTilings) {
    if (tiling.group() > device.largest_group() || tiling.local_bytes() > device.local_bytes())
      continue;
    for (const int parts : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32}) {
      const Method method{&tiling, parts};
      const bool has_idle_part =
          (parts - 1) * method.rounds(conv) * tiling.round() >= inputs_of(conv);
      const bool is_too_many = parts * method.tiles(conv) > int64_t{8} * device.compute_units() ||
                               parts * part_bytes > kMostPartBytes;
      if (parts == 1 || (!has_idle_part && !is_too_many)) methods.push_back(method);
    }
  }
  std::ranges::stable_sort(methods, {},
                           [&](const Method& each) { return estimate(each, conv, device); });
  return methods;
}

Method choose_method(const ConvGeometry& conv, std::string_view kind, const Workshop& workshop,
                     const DiskCache& disk, FunctionRef<double(const Method&)> time) {
  const Device& device = workshop.device();
  const std::vector<Method> methods = methods_for(conv, device);
  const std::string key = key_of(conv, kind);
  if (workshop.search() == KernelSearch::vary) {
    return methods[std::hash<std::string>{}(key) % methods.size()];
  }
  const StoredChoices choices(device, disk);
  const auto stored = std::ranges::find(methods, choices.find(key), &Method::name);
  if (stored != methods.end()) return *stored;
  // Local memory and barriers only slow a CPU down.
  if (device.is_cpu()) return {};
  if (workshop.search() == KernelSearch::recall) return methods.front();
  const Method best = fastest(methods, time);
  choices.store(key, best.name());
  return best;
}

}  // namespace plait::opencl
