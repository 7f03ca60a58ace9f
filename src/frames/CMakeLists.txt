plait_layer(frames SMALL EXCLUDE "row_kernels_unit.cpp" USES plait_runtime)

# Compiles the row kernels, with the flags that follow, for the table k<name>RowKernels.
function(plait_row_kernels name lanes)
  set(target plait_row_kernels_${name})
  add_library(${target} OBJECT row_kernels_unit.cpp)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF PLAIT_KERNELS ON)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/layers/frames)
  target_compile_definitions(${target} PRIVATE PLAIT_TABLE=k${name}RowKernels PLAIT_LANES=${lanes})
  # Every value is finite. Only if it is told so does GCC make one instruction of a minimum.
  target_compile_options(${target} PRIVATE -ffinite-math-only -fno-signed-zeros ${ARGN})
  target_sources(plait_frames PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

plait_row_kernels(Baseline 4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  plait_row_kernels(Avx2 8 -mavx2)
endif()
