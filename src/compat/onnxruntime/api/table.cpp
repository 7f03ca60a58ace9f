// The table that OrtGetApiBase leads to. A slot that plait does not fill fails under its own name.

#include <array>
#include <utility>

#include "base/text.h"
#include "compat/onnxruntime/settings.h"
#include "slot_order.h"
#include "slots.h"

namespace plait::ort {
namespace {

// With room for the slots of releases that are yet to come.
constexpr uint32_t kNewestApiVersion = 39;
constexpr size_t kSlotCount = 640;

using Table = std::array<void (*)(), kSlotCount>;

[[gnu::noinline]] Status* refuse_slot(size_t position) noexcept {
  return guarded([&] {
    const std::vector<std::string_view> names = split(kSlotOrder, " ");
    fail(ErrorCode::unsupported, "plait does not implement {}",
         position < names.size() ? names[position] : format("function {} of the API", position));
  });
}

template <size_t Position>
Status* missing_slot() noexcept {
  return refuse_slot(Position);
}

template <size_t... Positions>
Table all_missing(std::index_sequence<Positions...> /*positions*/) {
  return {reinterpret_cast<void (*)()>(missing_slot<Positions>)...};
}

// Some clients read these further tables as they start, whatever they use.
template <const char* kName>
Table side_table() {
  Table table;
  const auto refuse = [] {
    fail(ErrorCode::unsupported, "plait does not implement the {}", kName);
  };
  table.fill(checked("", refuse).function);
  return table;
}

template <const char* kName>
const Table* missing_table() {
  static const Table kTable = side_table<kName>();
  return &kTable;
}

constexpr char kEditorApi[] = "OrtModelEditorApi";
constexpr char kCompileApi[] = "OrtCompileApi";
constexpr char kProviderApi[] = "OrtEpApi";
constexpr char kInteropApi[] = "OrtInteropApi";

// The C++ header describes a session's inputs and outputs through this one function of it.
const Table* editor_table() {
  static const Table kTable = [] {
    constexpr size_t kCreateValueInfo = 5;
    Table table = side_table<kEditorApi>();
    table[kCreateValueInfo] = value_info_creator().function;
    return table;
  }();
  return &kTable;
}

Slots table_slots() {
  return {plain("GetModelEditorApi", editor_table),
          plain("GetCompileApi", missing_table<kCompileApi>),
          plain("GetEpApi", missing_table<kProviderApi>),
          plain("GetInteropApi", missing_table<kInteropApi>),
          plain("GetBuildInfoString", []() -> const char* { return "plait " PLAIT_VERSION; })};
}

Table filled_table() {
  Table table = all_missing(std::make_index_sequence<kSlotCount>());
  std::map<std::string_view, size_t> positions;
  for (std::string_view name : split(kSlotOrder, " ")) {
    if (name.starts_with('~')) {
      name.remove_prefix(1);
      table[positions.size()] = without_effect(name).function;  // which returns 0, or NULL
    }
    positions.emplace(name, positions.size());
  }
  for (const auto family :
       {table_slots, status_slots, environment_slots, memory_info_slots, allocator_slots,
        type_slots, value_slots, option_slots, run_option_slots, provider_slots, session_slots,
        metadata_slots, pair_slots, binding_slots}) {
    for (const Slot& slot : family()) table[positions.at(slot.name)] = slot.function;
  }
  return table;
}

const Table* table_for(uint32_t version) noexcept {
  try {
    static const Table kTable = filled_table();
    return version >= 1 && version <= kNewestApiVersion ? &kTable : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace

struct ApiBase {
  const Table* (*table)(uint32_t version) = table_for;
  const char* (*version)() = [] { return kVersion; };
};

}  // namespace plait::ort

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const plait::ort::ApiBase* OrtGetApiBase() {
  static constexpr plait::ort::ApiBase kBase;
  return &kBase;
}
