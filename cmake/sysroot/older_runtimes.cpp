// Debian 13's archives call two functions that the runtimes of Debian 12 lack. These stand in for
// them, within the plug-in that links such an archive.

#include <cxxabi.h>

#include <cstdlib>
#include <exception>

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
#if !PLAIT_HAS_C23_STRTOL
extern "C" long __isoc23_strtol(const char* text, char** end, int base) {
  return std::strtol(text, end, base);
}
#endif

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE < 14
extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}
#endif
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
