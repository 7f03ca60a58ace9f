plait_layer(backends/cpu EXCLUDE "kernels/unit.cpp" USES plait_backends)

# Compiles the micro-kernels for one instruction set, with the flags that follow.
function(plait_kernel_table name table)
  add_library(plait_kernels_${name} OBJECT kernels/unit.cpp)
  set_target_properties(plait_kernels_${name} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(plait_kernels_${name} PRIVATE ${PROJECT_BINARY_DIR}/layers/backends_cpu)
  target_compile_definitions(plait_kernels_${name} PRIVATE PLAIT_TABLE=${table}
                             HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES)
  if(PLAIT_SANITIZE)
    target_compile_definitions(plait_kernels_${name} PRIVATE PLAIT_COMPACT_KERNELS)
  endif()
  # Integer sums wrap in vector lanes, and must do the same where a lane is a plain int.
  target_compile_options(plait_kernels_${name} PRIVATE -fwrapv ${ARGN})
  target_sources(plait_backends_cpu PRIVATE $<TARGET_OBJECTS:plait_kernels_${name}>)
endfunction()

plait_kernel_table(baseline kBaselineKernels)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  plait_kernel_table(avx2 kAvx2Kernels -march=x86-64-v3 -DPLAIT_EXPECTED_TARGET=HWY_AVX2)
  plait_kernel_table(avx512_vnni kAvx512VnniKernels -march=x86-64-v4 -mavx512vnni
                     -DPLAIT_EXPECTED_TARGET=HWY_AVX3)
endif()
