# The plait command. It links the core itself, for what the C API does not offer.

find_path(PLAIT_CLI11_INCLUDE CLI/CLI.hpp REQUIRED)
find_path(PLAIT_STB_INCLUDE stb_image.h PATH_SUFFIXES stb REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(plait_cli ${sources})
set_target_properties(plait_cli PROPERTIES OUTPUT_NAME plait)
target_link_libraries(plait_cli PRIVATE plait_report)
target_compile_definitions(plait_cli PRIVATE PLAIT_VERSION="${PROJECT_VERSION}")
target_include_directories(plait_cli PRIVATE .)
target_include_directories(plait_cli SYSTEM PRIVATE ${PLAIT_CLI11_INCLUDE} ${PLAIT_STB_INCLUDE})
# The parser runs once, and optimizing it would take longer than any other file does to build.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(input/stb_image.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
install(TARGETS plait_cli)

add_dependencies(plait_all plait plait_cli)
