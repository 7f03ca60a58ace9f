// The names of a model's classes, from a file with one on each line, maybe with its number.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace plait::cli {

using ClassNames = std::map<int64_t, std::string>;

// Such as "class 7" for one without a name.
std::string name_of_class(const ClassNames& names, int64_t index);

class Labels {
 public:
  // `text` is UTF-8, or UTF-16 after a byte-order mark. `source` names the file in messages.
  Labels(std::string_view text, std::string source);

  // How far the labels are from suiting that many classes: 0 if perfectly, null if not at all.
  std::optional<int64_t> misfit(int64_t classes) const;
  // Such as "there are 3 labels", to open an error about classes that they do not suit.
  std::string extent() const;
  // Either side may have a background at index 0 that the other lacks. A note tells of that, and of
  // any other guess. Throws if they do not suit. Null stands for a model that does not tell.
  ClassNames names(std::optional<int64_t> classes) const;

 private:
  int64_t highest_number() const { return numbered_.rbegin()->first; }
  bool numbers_count_from_0() const;
  bool numbers_are_one_ahead(int64_t classes) const;
  bool lines_fit(int64_t classes) const;
  // `first` is the number of class 0.
  ClassNames names_by_number(int64_t classes, int64_t first) const;

  std::string source_;
  // Without their numbers, if those only count from 0. Empty if a header rules out their order.
  std::vector<std::string> lines_;
  ClassNames numbered_;  // empty unless the lines have numbers
};

}  // namespace plait::cli
