// This program replaces operator new, for libplait.so too, to count allocations and to refuse one.
#pragma once

#include <cstdint>

int64_t allocation_count();

// The allocation that follows `successes` more fails, once. A negative number calls that off.
void fail_allocation_after(int64_t successes);
