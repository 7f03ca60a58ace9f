// The tuned back end for the host's cores.
#pragma once

#include <array>
#include <string_view>

#include "backends/backend.h"
#include "backends/options.h"

namespace plait::cpu {

struct InstructionSet;

// The kernel tables that this machine can run, best first. The last is "baseline".
std::vector<std::string> instruction_sets();

inline constexpr std::array kOptions{
    BackendOption{"instruction-set", "NAME",
                  "CPU kernels, such as baseline or avx2 (default: the best)"},
    BackendOption{"winograd", "on|off",
                  "faster float products that round differently (default: on)", "on,off"},
    kPrecisionOption,
};

struct Settings {
  bool winograd = true;
  Precision precision = Precision::float32;  // never tf32, which no processor has
};

std::shared_ptr<const Backend> open_backend(const BackendOptions& options);

// With the best instruction set if `instruction_set` is empty.
std::shared_ptr<const Backend> make_backend(std::string_view instruction_set = {},
                                            const Settings& settings = {});
std::shared_ptr<const Backend> make_backend(const InstructionSet& set,
                                            const Settings& settings = {});

}  // namespace plait::cpu
