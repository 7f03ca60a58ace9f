// A progress bar for the measuring that compiling may do.
#pragma once

#include "schedule/prices.h"

namespace plait::cli {

// Draws on standard error, and wipes itself when done. Empty unless that is a terminal.
Progress progress_bar();

}  // namespace plait::cli
