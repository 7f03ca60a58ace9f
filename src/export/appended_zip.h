// The zip archive that may end a TFLite file, and holds its label files.
#pragma once

#include <string>
#include <string_view>

namespace plait {

// That archive, as it must be if it is to start at `position` of another file. An archive may count
// its offsets from the start of the whole file. Empty if `file` ends with none.
std::string appended_zip_at(std::string_view file, size_t position);

}  // namespace plait
