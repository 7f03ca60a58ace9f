// Wraps a back end, and spoils what the steps of one operator write.
#pragma once

#include <functional>

#include "backends/backend.h"
#include "support/array.h"

namespace plait::test {

// Changes the elements as they are stored. Of an output with a pitch, it gets only the first row.
using Damage = std::function<void(Values& values)>;

// `victim` is the index of the file's operator. The result claims that leeway in its BackendInfo.
std::shared_ptr<const Backend> sabotaged(std::shared_ptr<const Backend> inner, int victim,
                                         Damage damage, int quantized_leeway = 0);

}  // namespace plait::test
