// The page of `plait inspect --html`: the files of page/ and a model's data, in one file.
#pragma once

#include "report/json.h"

namespace plait {

// `data` is what page_data gives.
std::string html_page(const Json& data);

}  // namespace plait
