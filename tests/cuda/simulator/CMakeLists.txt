# libcuda.so.1 and libnvrtc.so.13 in a folder of their own, for LD_LIBRARY_PATH. Fibers and
# sanitizers do not mix, so the two are built without any.
find_program(PLAIT_KERNEL_COMPILER g++ REQUIRED)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-O2;-Wall" LINK_OPTIONS "")

file(GLOB device_files CONFIGURE_DEPENDS device/* compiler.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${device_files})
set(id)
foreach(file IN LISTS device_files)
  file(SHA256 ${file} hash)
  string(SHA256 id "${id}${hash}")
endforeach()
string(SUBSTRING ${id} 0 8 id)

add_library(simulated_driver SHARED driver.cpp threads.cpp)
target_compile_definitions(simulated_driver PRIVATE PLAIT_SIMULATOR_ID="${id}")
set_target_properties(simulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(simulated_compiler SHARED compiler.cpp)
target_compile_definitions(
  simulated_compiler PRIVATE PLAIT_KERNEL_COMPILER="${PLAIT_KERNEL_COMPILER}"
                             PLAIT_SIMULATED_DEVICE="${CMAKE_CURRENT_SOURCE_DIR}/device")
set_target_properties(simulated_compiler PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13)

set_target_properties(simulated_driver simulated_compiler
                      PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
