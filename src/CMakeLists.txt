# The layers, from the bottom up. Each sees only those that it names and what they pass on.

find_package(Threads REQUIRED)
find_path(PLAIT_FMT_INCLUDE fmt/core.h REQUIRED)
find_path(PLAIT_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)
find_path(PLAIT_FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h REQUIRED)
find_path(PLAIT_PROTOZERO_INCLUDE protozero/pbf_reader.hpp REQUIRED)
find_path(PLAIT_XXHASH_INCLUDE xxhash.h REQUIRED)
include_directories(SYSTEM ${PLAIT_FMT_INCLUDE} ${PLAIT_HIGHWAY_INCLUDE}
                    ${PLAIT_FLATBUFFERS_INCLUDE} ${PLAIT_PROTOZERO_INCLUDE})
plait_system_library(json HEADER json-c/json_object.h ARCHIVE json-c)
plait_system_library(zip HEADER minizip/unzip.h zlib.h ARCHIVE minizip z)

plait_layer(base EXCLUDE "digest_unit.cpp" USES Threads::Threads ${CMAKE_DL_LIBS}
            ONCE cgroup cores delayed_job digest disk_cache error file mapped_file printable
                 shared_library text)
function(plait_digest_unit name)
  add_library(plait_${name} OBJECT base/digest_unit.cpp)
  set_target_properties(plait_${name} PROPERTIES UNITY_BUILD OFF PLAIT_KERNELS ON)
  target_include_directories(plait_${name} PRIVATE ${PROJECT_BINARY_DIR}/layers/base)
  target_include_directories(plait_${name} SYSTEM PRIVATE ${PLAIT_XXHASH_INCLUDE})
  target_compile_options(plait_${name} PRIVATE -DPLAIT_DIGEST=${name} ${ARGN})
  target_sources(plait_base PRIVATE $<TARGET_OBJECTS:plait_${name}>)
endfunction()
plait_digest_unit(baseline_digest)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  plait_digest_unit(avx2_digest -mavx2)
endif()
set_source_files_properties(base/format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS "${PLAIT_SMALL}")
plait_layer(graph USES plait_base
            ONCE builder cell_builder composites custom_ops excerpt lists ranks spell_out
                 stage_kinds tracking_builder value verify verify_calls widen)
target_include_directories(plait_graph PUBLIC ${PROJECT_SOURCE_DIR}/include)
plait_layer(import SMALL USES plait_graph HIDES system::json system::zip)
plait_layer(backends FLAT EXCLUDE "plugin_entry.cpp" USES plait_graph)
plait_build_id(build_id)
set_source_files_properties(backends/build_id.cpp PROPERTIES COMPILE_DEFINITIONS
                            PLAIT_BUILD_ID="${build_id}")
file(GLOB backends CONFIGURE_DEPENDS backends/*/CMakeLists.txt)
foreach(backend IN LISTS backends)
  cmake_path(GET backend PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
plait_layer(optimize SMALL USES plait_graph)
plait_layer(schedule SMALL USES plait_backends)
plait_layer(plan USES plait_schedule ONCE stages variable_access)
plait_layer(execute USES plait_plan)
plait_layer(runtime USES plait_execute plait_import
            HIDES plait_optimize plait_backends_reference plait_backends_cpu
            ONCE backends compilation compile explain fixed_graph forecast given_shapes known_shapes
                 options program tuning/meter tuning/tuning tuning/verdict cache/entry cache/entry_store
                 cache/entry_writer cache/graph_codec cache/model_cache cache/model_key)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(runtime/backends.cpp PROPERTIES COMPILE_DEFINITIONS
                            PLAIT_LIBRARIES_FROM_PROGRAMS="${to_libraries}")
plait_layer(export SMALL USES plait_runtime HIDES plait_optimize plait_backends_reference)
plait_layer(quantize USES plait_export)
plait_layer(train SMALL USES plait_export)
add_subdirectory(frames)
add_subdirectory(report)

# What a program in C must add when it links libplait.a.
set(PLAIT_SYSTEM_LIBRARIES stdc++ m pthread ${CMAKE_DL_LIBS})

add_subdirectory(api)
add_subdirectory(cli)
add_subdirectory(compat)

include(${PROJECT_SOURCE_DIR}/cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(${PROJECT_SOURCE_DIR}/cmake/Deb.cmake)
endif()
