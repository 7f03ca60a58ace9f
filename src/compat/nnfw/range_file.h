// minmax.bin in the workspace: the ranges of the runs that were recorded, by any process.
//
// It has onert's layout, but numbers plait's values and not the file's operators. So each record
// names its model by a fingerprint, and a file with any other records is refused.
#pragma once

#include "compat/neurun/settings.h"
#include "quantize/range.h"

namespace plait::nnfw {

// Returns how many runs the file has then.
size_t append_to_range_file(const neurun::Settings& settings, uint32_t model,
                            const quantize::Ranges& ranges);
// One list for each run. Without the file there are none.
std::vector<quantize::Ranges> read_range_file(const neurun::Settings& settings, uint32_t model);
void delete_range_file(const neurun::Settings& settings);

}  // namespace plait::nnfw
