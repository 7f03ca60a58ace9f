// neurun's settings, by name and as text. A call beats the environment, which beats a package.
// Letter case matters neither in an operation's name nor in a word such as OFF.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace plait::neurun {

class Settings {
 public:
  enum class Source : uint8_t { call, environment, package };  // the strongest first

  static constexpr std::string_view kOperationPrefix = "OP_BACKEND_";

  static Settings from_environment();
  static bool is_known(std::string_view key);
  // Whether its value says where files are written.
  static bool is_path(std::string_view key);
  // The key that places one kind of operation, such as OP_BACKEND_Conv2D.
  static std::string operation_key(std::string_view operation);

  // An empty value withdraws what that source said.
  void set(std::string_view key, std::string_view value, Source source = Source::call);

  // Empty if it is not set.
  std::string text(std::string_view key) const;
  // True if it is set to anything but 0, OFF, FALSE, N or NO.
  bool flag(std::string_view key) const;
  // The path of a file in WORKSPACE_DIR.
  std::string in_workspace(std::string_view name) const;
  // Of all that are set.
  std::map<std::string, std::string> values() const;

 private:
  std::map<std::string, std::array<std::string, 3>, std::less<>> values_;  // by source
};

}  // namespace plait::neurun
