// The user's choices for back ends, as keys and values.
//
// The core checks a value against its BackendOption when it is set, which needs no plug-in to be
// loaded, and otherwise only passes it on. Every back end gets them all and reads those it knows,
// so several may share a key.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace plait {

struct BackendOption {
  std::string_view key;    // the flag without its dashes
  std::string_view value;  // a placeholder for it, such as "N"
  std::string_view help;
  std::string_view choices = "";  // with commas between; if there are none, any text will do
};

using BackendOptions = std::map<std::string, std::string, std::less<>>;

// Empty if the user has not set it.
inline std::string value_of(const BackendOptions& options, std::string_view key) {
  const auto found = options.find(key);
  return found != options.end() ? found->second : "";
}

}  // namespace plait
