# Compiler settings and output folders shared by every target.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Parsing headers is most of the cost of a small file, so files are compiled in batches. Names that
# are local to a file must therefore still be unique within its layer.
option(CMAKE_UNITY_BUILD "Compile sources in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Hot loops are vectorized by hand, so -O3 buys only build time and size.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# These keep the stripped library under 6 MB. The first is for code that no run spends time in.
set(PLAIT_SMALL $<$<CONFIG:Release>:-Os>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE STREQUAL "Release")
  # Outside the micro-kernels only loops are aligned, and a function is not split into a hot and a
  # cold part, of which each needs an entry in the unwind tables.
  set(PLAIT_DENSE -falign-functions=1 -falign-jumps=1 -fno-reorder-blocks-and-partition)
  # For size, GCC would copy every string and shape by `rep movs`, which is slow to start.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND PLAIT_SMALL -mstringop-strategy=libcall)
  endif()
  # No entry for a function that cannot throw. -fno-exceptions would do too, but changes the code.
  set(PLAIT_FEW_UNWIND_TABLES -fno-asynchronous-unwind-tables -fno-unwind-tables
                              -fno-dwarf2-cfi-asm)
endif()

# Without contraction, quantized results have equal bits on every instruction set.
add_compile_options(-ffp-contract=off -ffunction-sections -fdata-sections)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-sign-compare)
# GCC takes a file in a batch for a header, and then objects to its local types.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
# Notes on how GCC before 10 passed arguments on Arm.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-psabi>)
# The model cache tells builds apart by the ID.
add_link_options(LINKER:--gc-sections,--build-id)

if(PLAIT_SANITIZE)
  add_compile_options(-fsanitize=${PLAIT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PLAIT_SANITIZE})
endif()

# Under a sanitizer, optimizing the code that runs once for a model takes longer than its tests do.
if(PLAIT_SANITIZE AND NOT PLAIT_FUZZ)
  set(PLAIT_SMALL -O0)
endif()

# The micro-kernels go without coverage: they are slow to compile, and parse nothing.
if(PLAIT_FUZZ)
  add_compile_options($<$<NOT:$<BOOL:$<TARGET_PROPERTY:PLAIT_KERNELS>>>:-fsanitize=fuzzer-no-link>)
endif()

find_program(PLAIT_CCACHE ccache)
if(PLAIT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Paths relative to the checkout let several checkouts share one cache. The locale is ignored
  # because Python sets one where there is none, and the wheel would then be compiled anew.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
                                  CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=locale ${PLAIT_CCACHE})
endif()
