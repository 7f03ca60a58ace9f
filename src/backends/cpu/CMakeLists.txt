plait_layer(backends/cpu EXCLUDE "kernels/.*unit.cpp" USES plait_backends_host
            ONCE instruction_sets)
string(REGEX MATCH "aarch64|arm64" is_arm ${CMAKE_SYSTEM_PROCESSOR})

# Compiles a unit of micro-kernels, with the flags that follow, for the table k<name>Kernels.
function(plait_kernel_unit name source)
  set(target plait_kernels_${name})
  add_library(${target} OBJECT ${PROJECT_SOURCE_DIR}/src/backends/cpu/kernels/${source})
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF PLAIT_KERNELS ON)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/layers/backends_cpu
                             ${PROJECT_BINARY_DIR}/layers/backends)
  # Highway's assertions would need its library, of which only the headers are used.
  target_compile_definitions(${target} PRIVATE PLAIT_TABLE=k${name}Kernels HWY_COMPILE_ONLY_STATIC
                             HWY_DISABLE_PCLMUL_AES HWY_IS_DEBUG_BUILD=0)
  if(PLAIT_SANITIZE)
    target_compile_definitions(${target} PRIVATE PLAIT_COMPACT_KERNELS)
  endif()
  # Integer sums wrap in vector lanes, and must do the same where a lane is a plain int.
  target_compile_options(${target} PRIVATE -fwrapv ${PLAIT_FEW_UNWIND_TABLES} ${ARGN})
  # Otherwise GCC, for x86, copies a tile's integer sums to the stack and back in every step.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT is_arm)
    target_compile_options(${target} PRIVATE -fno-tree-coalesce-vars)
  endif()
endfunction()

# Adds units of one instruction set. A part is a type's products, ShortSum for those of
# short_sums.h, Block for those of block_table.h, Cache for attention's, Sampling for those of
# sampling_table.h, Gradient for those of gradient_table.h, Gathered for those of gathered/table.h,
# or Rest for all other kernels.
function(plait_kernels set parts)
  set(element_F32 float)
  set(element_I8 int8_t)
  set(element_I16 int16_t)
  foreach(part IN LISTS parts)
    if(part STREQUAL "Rest")
      set(name ${set})
      # Unless told to, GCC interleaves no chains of instructions for x86.
      plait_kernel_unit(${name} unit.cpp -DPLAIT_CACHE_TABLE=k${set}CacheKernels ${ARGN}
                        "$<$<CXX_COMPILER_ID:GNU>:SHELL:-fschedule-insns -fsched-pressure>")
    elseif(part MATCHES "Block|Cache|Sampling|Gradient")
      set(name ${set}${part})
      string(TOLOWER ${part}_unit.cpp source)
      plait_kernel_unit(${name} ${source} ${ARGN})
    elseif(part STREQUAL "Gathered")
      set(name ${set}${part})
      plait_kernel_unit(${name} gathered/unit.cpp ${ARGN})
    elseif(part STREQUAL "ShortSum")
      set(name ${set}${part})
      plait_kernel_unit(${name} short_sums_unit.cpp -DPLAIT_SHORT_SUMS ${ARGN})
    else()
      set(name ${set}${part})
      plait_kernel_unit(${name} product_unit.cpp -DPLAIT_ELEMENT=${element_${part}} ${ARGN})
    endif()
    target_sources(plait_backends_cpu PRIVATE $<TARGET_OBJECTS:plait_kernels_${name}>)
  endforeach()
endfunction()

if(is_arm)
  # The products are written in the best order for a core that cannot change it.
  set(in_order $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  # Highway 1.0 asks for +crypto, which a Raspberry Pi 4 lacks. No such instruction is emitted.
  plait_kernels(Baseline "Rest;Cache;Sampling;Gradient;Block" -march=armv8-a+crypto)
  plait_kernels(Dotprod "Block" -march=armv8.2-a+crypto+dotprod)
  plait_kernels(I8mm "Block" -march=armv8.2-a+crypto+dotprod+i8mm)
  plait_kernels(Baseline "F32;I8;I16" -march=armv8-a+crypto ${in_order})
  plait_kernels(Baseline "Gathered" -march=armv8-a+crypto ${in_order})
  plait_kernels(Armv82 "Gathered" -march=armv8.2-a+crypto+fp16+bf16 ${in_order})
  plait_kernels(Dotprod "I8" -march=armv8.2-a+crypto+dotprod ${in_order})
  plait_kernels(I8mm "I8" -march=armv8.2-a+crypto+dotprod+i8mm ${in_order})
  return()
endif()

plait_kernels(Baseline "Rest;Cache;Sampling;Gradient;F32;I8;I16;Block;Gathered")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -march=x86-64-v3 -DPLAIT_EXPECTED_TARGET=HWY_AVX2)
  set(avx512 -march=x86-64-v4 -DPLAIT_EXPECTED_TARGET=HWY_AVX3)
  plait_kernels(Avx2 "Rest;Cache;Sampling;Gradient;F32;I8;I16;ShortSum;Block;Gathered" ${avx2})
  plait_kernels(AvxVnni "I8;Block" ${avx2} -mavxvnni)
endif()
option(PLAIT_AVX512 "Build the AVX-512 kernels" ON)
if(avx2 AND PLAIT_AVX512)
  set_source_files_properties(instruction_sets.cpp PROPERTIES COMPILE_DEFINITIONS PLAIT_AVX512)
  plait_kernels(Avx512 "Rest;Cache;Sampling;Gradient;F32;I8;I16;Block;Gathered" ${avx512})
  plait_kernels(Avx512Vnni "I8;I16;Block" ${avx512} -mavx512vnni)
  plait_kernels(Avx512Half "F32;I8" ${avx512} -mavx512vnni -DPLAIT_HALF_VECTORS)
endif()
