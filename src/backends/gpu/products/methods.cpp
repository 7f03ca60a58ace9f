#include "backends/gpu/products/methods.h"

#include "backends/gpu/job.h"
#include "backends/gpu/products/pipelines.h"

namespace plait::gpu {
namespace {

// The last three have few pixels, which suits a tile that computes its own input. On an H100, four
// more tilings gained under 1% over the layers of six networks.
constexpr std::array kTilings{
    Tiling{4, 1, 4, 4, 16, 2}, Tiling{4, 1, 4, 8, 8, 2},  Tiling{4, 1, 8, 8, 1, 4},
    Tiling{4, 1, 8, 8, 4, 4},  Tiling{4, 1, 16, 8, 2, 4}, Tiling{4, 1, 16, 16, 1, 4},
    Tiling{8, 1, 8, 16, 1, 4}, Tiling{8, 2, 8, 8, 2, 4},  Tiling{8, 2, 4, 8, 4, 2},
    Tiling{4, 1, 1, 8, 32, 2}, Tiling{4, 1, 2, 8, 16, 2}, Tiling{4, 1, 2, 16, 8, 4},
};

// Every item loads as many vectors as every other, and always of the same quad and block.
constexpr bool loads_evenly(const Tiling& t) {
  return t.pixels * t.step % t.columns == 0 && 4 * t.step * t.blocks % t.lines == 0 &&
         t.group() % (t.slices * t.step) == 0 && t.group() % (t.columns * t.blocks) == 0;
}
static_assert(std::ranges::all_of(kTilings, loads_evenly));

constexpr int64_t kMostPartBytes = 16 << 20;

double launch_time(const Capabilities& device) { return device.overlaps_launches ? 2000 : 7000; }

int64_t inputs_of(const ConvGeometry& conv) { return conv.taps() * conv.input_channels; }

// In nanoseconds, as fitted to layers on an H100. On another device only the proportions count, and
// fewer compute units lead to larger tiles.
double estimate_tiled(const Method& method, const Problem& problem, const Capabilities& device) {
  constexpr double kPerRound = 116;
  constexpr double kPerProduct = 0.0039;
  constexpr double kPerLoad = 0.015;
  constexpr double kPerSum = 0.044;
  constexpr double kPerRoundAndTap = 40;
  constexpr double kPerTap = 0.05;
  const ConvGeometry& conv = problem.conv;
  const Tiling& tiling = *method.tiling;
  const auto rounds = static_cast<double>(method.rounds(conv));
  const auto groups = static_cast<double>(
      divide_up<int64_t>(method.tiles(problem) * method.parts, device.compute_units));
  const auto area = static_cast<double>(tiling.tile_pixels() * tiling.tile_channels());
  const auto edges = static_cast<double>(tiling.tile_pixels() + tiling.tile_channels());
  const double inputs = rounds * static_cast<double>(tiling.round());
  const auto taps = static_cast<double>(problem.inner ? problem.inner->taps() : 0);
  const double per_input = kPerProduct * area + kPerLoad * edges +
                           kPerTap * taps * static_cast<double>(tiling.tile_pixels());
  const double group = inputs * per_input + kPerSum * area * tiling.slices;
  return (kPerRound + kPerRoundAndTap * taps) * rounds + groups * group +
         (method.parts > 1 ? launch_time(device) : 0);
}

// A depthwise layer's own launch.
double estimate_depthwise(const ConvGeometry& conv, const Capabilities& device) {
  constexpr double kPerTap = 0.04;
  return launch_time(device) +
         kPerTap * static_cast<double>(conv.multiply_adds()) / device.compute_units;
}

Problem on_its_own(const Problem& outer, const Capabilities& device) {
  const Family pipelined =
      outer.dtype == DType::f32 ? Family::pipelined : Family::pipelined_on_matrix_units;
  return {.conv = outer.conv,
          .dtype = outer.dtype,
          .family = device.has_warps ? pipelined : Family::portable};
}

double estimate(const Method& method, const Problem& problem, const Capabilities& device) {
  if (method.pipeline) return estimate_pipelined(method, problem, device);
  if (method.tiling != nullptr) return estimate_tiled(method, problem, device);
  if (!problem.inner) return std::numeric_limits<double>::infinity();
  // A launch that starts early costs less than what a pair computes twice.
  if (device.starts_launches_early) return 0;
  const Problem outer = on_its_own(problem, device);
  const Method best = methods_for(outer, device).front();
  return estimate_depthwise(*problem.inner, device) + estimate(best, outer, device);
}

std::string describe(const ConvGeometry& conv) {
  const std::string groups = conv.groups > 1 ? format(" in {}", conv.groups) : "";
  return format("{}x{}x{} {}x{}/{}x{} {}>{}{}", conv.batch, conv.height.output, conv.width.output,
                conv.height.size, conv.width.size, conv.height.stride, conv.width.stride,
                conv.input_channels, conv.output_channels, groups);
}

}  // namespace

std::string Problem::key() const {
  if (batched) {
    return format("{} {} batched{}{}", dtype, describe(conv),
                  batched->transpose_a ? ", a transposed" : "",
                  batched->transpose_b ? ", b transposed" : "");
  }
  constexpr std::array kFamilies{"", " pipelined", " on matrix units"};
  return format("{} {}{}{}{}", dtype, describe(conv), transposed ? " transposed" : "",
                inner ? " after " + describe(*inner) : "", kFamilies[index_of(family)]);
}

Product Problem::product(int32_t input_zero) const {
  // A depthwise convolution counts as one group with a depth of 1, as in its Packing.
  const int64_t groups = conv.is_depthwise() ? 1 : conv.groups;
  return {.height = axis_of(conv.height),
          .width = axis_of(conv.width),
          .pixels = narrow(conv.output_pixels()),
          .groups = narrow(groups),
          .depth = narrow(conv.group_inputs()),
          .outputs = narrow(conv.output_channels / groups),
          .input_zero = input_zero,
          .transposed = int{transposed}};
}

std::string filter_definition(const Product& p) {
  return list_definition(
      "FILTER", std::array{p.groups, p.depth, p.outputs, p.input_zero, p.transposed, p.height.size,
                           p.height.stride, p.height.dilation, p.width.size, p.width.stride,
                           p.width.dilation});
}

size_t Tiling::local_bytes() const {
  const int64_t operands = tile_pixels() * (round() + 4) + round() * tile_channels();
  return sizeof(float) * std::max(operands, slices * tile_pixels() * tile_channels());
}

std::string Tiling::definitions() const {
  return format(" -DPIXELS={} -DBLOCKS={} -DLINES={} -DCOLUMNS={} -DSLICES={} -DSTEP={}", pixels,
                blocks, lines, columns, slices, step);
}

int64_t Method::tiles(const Problem& problem) const {
  const ConvGeometry& conv = problem.conv;
  const int64_t filters = problem.batched ? conv.batch : 1;  // no tile spans two of them
  return filters * divide_up(conv.output_pixels() / filters, tiling->tile_pixels()) *
         divide_up(conv.output_channels, tiling->tile_channels());
}

int64_t Method::rounds(const ConvGeometry& conv) const {
  return divide_up(inputs_of(conv), tiling->round() * parts);
}

std::string Method::name() const {
  const char* suffix = specialized ? ", specialized" : "";
  if (pipeline) {
    return format("{}x{} by {}x{} in {} of {} stages{}{}", pipeline->tile_pixels(),
                  pipeline->tile_channels(), 16 * pipeline->down, 16 * pipeline->across,
                  pipeline->slices, pipeline->stages, parts > 1 ? format(", {} parts", parts) : "",
                  suffix);
  }
  if (tiling == nullptr) return format("dense{}", suffix);
  return format("{}x{}x{} by {}x{}{}{}", tiling->tile_pixels(), tiling->tile_channels(),
                tiling->round(), tiling->pixels, 4 * tiling->blocks,
                parts > 1 ? format(", {} parts", parts) : "", suffix);
}

std::vector<Method> methods_for(const Problem& problem, const Capabilities& device) {
  if (problem.family != Family::portable) return pipelined_methods(problem, device);
  const ConvGeometry& conv = problem.conv;
  const int64_t part_bytes = conv.output_pixels() * conv.output_channels * int64_t{sizeof(float)};
  std::vector<Method> methods{{}};
  for (const Tiling& tiling : kTilings) {
    if (!problem.can_be_tiled() || !device.takes_group(tiling.group(), tiling.local_bytes()))
      continue;
    for (const int parts : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32}) {
      const Method method{&tiling, parts};
      const bool has_idle_part =
          (parts - 1) * method.rounds(conv) * tiling.round() >= inputs_of(conv);
      const bool is_too_many = parts * method.tiles(problem) > int64_t{8} * device.compute_units ||
                               parts * part_bytes > kMostPartBytes;
      if (parts == 1 || (!has_idle_part && !is_too_many)) methods.push_back(method);
    }
  }
  std::ranges::stable_sort(methods, {},
                           [&](const Method& each) { return estimate(each, problem, device); });
  return methods;
}

}  // namespace plait::gpu
