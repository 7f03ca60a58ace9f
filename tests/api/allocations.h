// This program replaces operator new, for libplait.so too, to count allocations and to refuse some.
#pragma once

#include <cstdint>

#include "../support/fault.h"

int64_t allocation_count();
// Those that have not been freed.
int64_t live_allocations();

plait::test::Fault& allocation_fault();
