#include "schedule/rules.h"

#include <climits>

#include "base/text.h"

namespace plait {
namespace {

Rule parse_rule(std::string_view text) {
  const auto malformed = [&](const char* why) {
    fail(ErrorCode::invalid_argument,
         "the rule '{}' {}; expected NAME=BACKEND, INDEX=BACKEND or *=BACKEND, with ';' between "
         "rules",
         text, why);
  };
  const std::vector<std::string_view> sides = split(text, "=");
  if (std::ranges::count(text, '=') != 1) malformed("needs exactly one '='");
  if (sides.size() != 2) malformed("has an empty side");

  Rule rule{.text = std::string(text), .backend = std::string(sides[1])};
  if (const auto index = parse_integer(sides[0])) {
    if (*index < 0 || *index > INT_MAX) malformed("has an index that is out of range");
    rule.index = static_cast<int>(*index);
  } else {
    rule.name = sides[0];
  }
  return rule;
}

// Zero if the rule does not apply.
int precedence(const Rule& rule, const Operation& operation) {
  if (rule.is_for_all()) return operation.as<Custom>() == nullptr ? 1 : 0;
  if (operation.origins.empty()) return 0;
  const Origin& origin = operation.origins.front();
  if (rule.index) return *rule.index == origin.index ? 3 : 0;
  return rule.name == origin.name ? 2 : 0;
}

}  // namespace

Rules Rules::parse(std::string_view text) {
  Rules rules;
  for (const std::string_view rule : split(text, ";")) rules.list.push_back(parse_rule(rule));
  return rules;
}

const Rule* Rules::find(const Operation& operation) const {
  const Rule* best = nullptr;
  int highest = 1;
  for (const Rule& rule : list) {
    if (const int level = precedence(rule, operation); level >= highest) {
      best = &rule;
      highest = level;
    }
  }
  return best;
}

bool Rules::allow_folding(const Operation& folded, const Operation& host) const {
  const Rule* own = find(folded);
  const Rule* hosts = find(host);
  return own == nullptr || (hosts != nullptr && own->backend == hosts->backend);
}

}  // namespace plait
