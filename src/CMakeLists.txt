# The layers, from the bottom up. Each sees only those that it names and what they pass on.

find_package(Threads REQUIRED)
find_path(PLAIT_FMT_INCLUDE fmt/core.h REQUIRED)
find_path(PLAIT_HIGHWAY_INCLUDE hwy/highway.h REQUIRED)
find_path(PLAIT_FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h REQUIRED)
include_directories(SYSTEM ${PLAIT_FMT_INCLUDE} ${PLAIT_HIGHWAY_INCLUDE}
                    ${PLAIT_FLATBUFFERS_INCLUDE})

plait_layer(base USES Threads::Threads)
plait_layer(graph USES plait_base)
plait_layer(import USES plait_graph)
plait_layer(backends FLAT USES plait_graph)
add_subdirectory(backends/reference)
add_subdirectory(backends/cpu)
plait_layer(optimize USES plait_graph)
plait_layer(schedule USES plait_backends)
plait_layer(plan USES plait_schedule)
plait_layer(execute USES plait_plan)
plait_layer(runtime USES plait_execute plait_import
            HIDES plait_optimize plait_backends_reference plait_backends_cpu)

foreach(folder api cli)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
