# plait_stand_in_for_newer_runtimes(<target>)
#
# For a target that links an archive which scripts/sysroot.sh took from a later Debian release. It
# gets the functions that such an archive calls, and that this system's runtimes lack.
include_guard()
include(CheckFunctionExists)

function(plait_stand_in_for_newer_runtimes target)
  check_function_exists(__isoc23_strtol PLAIT_HAS_C23_STRTOL)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/sysroot/older_runtimes.cpp)
  target_compile_definitions(${target} PRIVATE PLAIT_HAS_C23_STRTOL=$<BOOL:${PLAIT_HAS_C23_STRTOL}>)
endfunction()
