#include "report/html.h"

#include "report/page_files.h"

namespace plait {
namespace {

// Only a '<' can end a script element or open a comment in it, and JSON has it only in strings.
std::string for_script_element(const Json& data) {
  std::string text;
  for (const char& c : to_string(data)) text += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return text;
}

}  // namespace

// page.html has {{data}}, and a {{name}} for each other file. What goes in is not searched again.
std::string html_page(const Json& data) {
  std::string page;
  std::string_view rest = page_file("page.html");
  for (size_t open = 0; (open = rest.find("{{")) != std::string_view::npos;) {
    const size_t close = rest.find("}}", open);
    const std::string_view name = rest.substr(open + 2, close - open - 2);
    page += rest.substr(0, open);
    page += name == "data" ? for_script_element(data) : std::string(page_file(name));
    rest.remove_prefix(close + 2);
  }
  return page.append(rest);
}

}  // namespace plait
