// What the processor is called, for people and for keeping its measurements apart from others'.
#pragma once

#include <string>

namespace plait::cpu {

std::string processor_name();

// Such as "2 Cortex-A55, 2 Cortex-A76", from the text of /proc/cpuinfo. Empty if it names no Arm
// core.
std::string arm_cores_in(std::string_view cpuinfo);

}  // namespace plait::cpu
