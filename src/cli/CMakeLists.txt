# The plait command. It links the core itself, for what the C API does not offer.

find_path(PLAIT_CLI11_INCLUDE CLI/CLI.hpp REQUIRED)
find_path(PLAIT_FONT_INCLUDE stb_easy_font.h PATH_SUFFIXES stb REQUIRED)
find_path(PLAIT_SNDFILE_INCLUDE sndfile.h REQUIRED)  # the library is opened when a sound is read
plait_system_library(pictures HEADER jpeglib.h jconfig.h png.h webp/demux.h
                     ARCHIVE jpeg png z webpdemux webp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(plait_cli ${sources})
set_target_properties(plait_cli PROPERTIES OUTPUT_NAME plait)
target_link_libraries(plait_cli PRIVATE plait_frames plait_quantize plait_report system::pictures)
target_compile_definitions(plait_cli PRIVATE PLAIT_VERSION="${PROJECT_VERSION}")
target_include_directories(plait_cli PRIVATE .)
target_include_directories(plait_cli SYSTEM PRIVATE ${PLAIT_CLI11_INCLUDE} ${PLAIT_FONT_INCLUDE}
                           ${PLAIT_SNDFILE_INCLUDE})
# The parser runs once, and optimizing it would take longer than any other file does to build.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS plait_cli)

add_dependencies(plait_all plait plait_cli)
