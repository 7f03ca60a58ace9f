// How closely each back end keeps to the rule of quantized arithmetic (graph/quantized.h).
#pragma once

#include <string_view>

namespace plait {

// By how many steps one quantized operation's result may differ from the reference's.
constexpr int quantized_leeway(std::string_view backend) {
  return backend == "acl_neon" || backend == "acl_cl" ? 1 : 0;
}

}  // namespace plait
