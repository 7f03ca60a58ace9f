#include "backends/cuda/discovery.h"

#include "backends/cuda/driver.h"
#include "base/text.h"

namespace plait::cuda {
namespace {

constexpr int kOldestDriver = 12000;
constexpr int kTuring = 75;
constexpr int kAmpere = 80;
constexpr int kHopper = 90;

int attribute_of(int ordinal, Attribute attribute) {
  int device = 0;
  int value = 0;
  driver().device(&device, ordinal);
  driver().device_attribute(&value, attribute, device);
  return value;
}

std::string name_of(int ordinal) {
  int device = 0;
  std::array<char, 256> name{};
  driver().device(&device, ordinal);
  driver().device_name(name.data(), name.size() - 1, device);
  return name.data();
}

std::string version_text(int version) {
  return format("{}.{}", version / 1000, version / 10 % 100);
}

int start_driver() {
  int version = 0;
  driver().init(0);
  driver().version(&version);
  expect_supported(version >= kOldestDriver,
                   "the driver is for CUDA {}; install one for CUDA 12 or later",
                   version_text(version));
  return version;
}

std::vector<std::string> list_cards() {
  int count = 0;
  driver().device_count(&count);
  std::vector<std::string> cards(count);
  for (int i = 0; i < count; ++i) cards[i] = format("{}: {}", i, name_of(i));
  return cards;
}

}  // namespace

gpu::Capabilities capabilities_of(int architecture, int driver_version) {
  constexpr int kPortableCluster = 8;
  const bool is_hopper = architecture >= kHopper;
  return {.api = "cuda",
          .largest_group = 1024,
          .local_bytes = 48 << 10,
          .builds_to_fit = true,
          .reaches_host_memory = true,
          .overlaps_launches = true,
          .starts_launches_early = is_hopper && driver_version >= kVersionWithEdgeKinds,
          .has_warps = true,
          .multiplies_wide_floats = architecture >= kAmpere,
          .largest_cluster = is_hopper ? kPortableCluster : 1};
}

Card choose_card(const std::string& choice) {
  const int version = start_driver();
  std::vector<std::string> cards = list_cards();
  const int64_t number = choice.empty() ? 0 : parse_integer(choice).value_or(-1);
  expect_supported(number >= 0 && number < std::ssize(cards),
                   "there is no CUDA device '{}'; the driver has {}", choice.empty() ? "0" : choice,
                   cards.empty() ? "none" : join(cards));
  const int ordinal = static_cast<int>(number);
  const int major = attribute_of(ordinal, Attribute::major);
  const int minor = attribute_of(ordinal, Attribute::minor);
  const int architecture = 10 * major + minor;
  expect_supported(architecture >= kTuring,
                   "{} has compute capability {}.{}, and 7.5 or later is needed; use the opencl "
                   "back end for it",
                   name_of(ordinal), major, minor);

  gpu::Capabilities facts = capabilities_of(architecture, version);
  facts.description = format("{} (CUDA {})", name_of(ordinal), version_text(version));
  cards.erase(cards.begin() + ordinal);
  facts.others = std::move(cards);
  facts.has_unified_memory = attribute_of(ordinal, Attribute::is_integrated) != 0;
  facts.compute_units = attribute_of(ordinal, Attribute::multiprocessors);
  facts.pooled_local_bytes = attribute_of(ordinal, Attribute::most_shared_bytes);
  return {ordinal, architecture, version, std::move(facts)};
}

}  // namespace plait::cuda
