#include "import/saved_text.h"

#include <iconv.h>

#include <algorithm>

#include "graph/node.h"

namespace plait {

std::string decode_text(std::string_view saved) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const char* encoding =
      saved.starts_with("\xff\xfe") || saved.starts_with("\xfe\xff") ? "UTF-16" : "UTF-8";
  std::string text(2 * saved.size(), '\0');
  char* from = const_cast<char*>(saved.data());  // iconv only reads it
  char* to = text.data();
  size_t unread = saved.size();
  size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  expect_supported(reinterpret_cast<intptr_t>(converter) != -1,
                   "this system's iconv cannot read {}", encoding);
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);

  expect(text.find('\0') == std::string::npos,
         "the file is no text, or is UTF-16 without a byte-order mark; save it as UTF-8");
  expect(unread == 0, "line {} cannot be read as {}; save the file as UTF-8", line_after(text),
         encoding);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

size_t line_after(std::string_view before) { return 1 + std::ranges::count(before, '\n'); }

}  // namespace plait
