// A parsed JSON text that can be given up while memory is short.
//
// nlohmann::json's destructor allocates for a list or an object that is not empty, and ends the
// process if that fails. So this takes its value apart first, also after a parse that broke off.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace plait {

class JsonDocument {
 public:
  // Throws nlohmann::json::exception if the text is not JSON.
  JsonDocument(std::string_view text, bool allows_comments) : JsonDocument() {
    auto input = nlohmann::detail::input_adapter(text.begin(), text.end());
    // json::parse would keep the unfinished value to itself.
    nlohmann::detail::parser<nlohmann::json, decltype(input)>(
        std::move(input),  // NOLINT(performance-move-const-arg): it takes an rvalue
        nullptr, /*allow_exceptions_=*/true, allows_comments)
        .parse(/*strict=*/true, root_);
  }
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;

  // Walks down through last elements, and keeps the way back in the place of each.
  ~JsonDocument() {  // NOLINT(bugprone-exception-escape): every access is to an element that exists
    nlohmann::json parent;
    for (;;) {
      if (root_.is_structured() && !root_.empty()) {
        parent.swap(root_.back());
        parent.swap(root_);
      } else if (!parent.is_null()) {
        root_ = std::move(parent);
        parent = std::move(root_.back());
        root_.erase(std::prev(root_.end()));
      } else {
        return;
      }
    }
  }

  const nlohmann::json& root() const { return root_; }

 private:
  JsonDocument() = default;  // once it has run, an exception in the parse calls the destructor

  nlohmann::json root_;
};

}  // namespace plait
