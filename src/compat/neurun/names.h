// What neurun and onert call back ends and operations.
#pragma once

#include <string>
#include <string_view>

namespace plait::neurun {

// plait's back end for one of neurun's, such as "opencl" for "gpu_cl". Any other name stays, and
// so do "acl_neon" and "acl_cl" where those plug-ins can start.
std::string backend_for(std::string_view name);

// neurun's name for a TFLite, circle or NNAPI operator, such as "Conv2D" for "CONV_2D".
std::string operation_name(std::string_view operator_name);

// onert's name for the family of such an operator, such as "Pool2D". Empty if it is in none.
std::string family_name(std::string_view operator_name);

}  // namespace plait::neurun
