# plait_system_library(<name> HEADER <file>... ARCHIVE <name>...)
#
# Makes the target system::<name> from the system's static libraries, given in the order of linking.
# They are linked in and hidden, so what is built needs only the C and C++ runtimes, and cannot
# clash with a program's own copy.
function(plait_system_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADER;ARCHIVE")
  add_library(system::${name} INTERFACE IMPORTED GLOBAL)
  foreach(header IN LISTS arg_HEADER)
    string(MAKE_C_IDENTIFIER "PLAIT_INCLUDE_${header}" folder)
    find_path(${folder} ${header} REQUIRED)
    target_include_directories(system::${name} INTERFACE ${${folder}})
  endforeach()
  foreach(archive IN LISTS arg_ARCHIVE)
    find_library(PLAIT_ARCHIVE_${archive} lib${archive}.a REQUIRED)
    target_link_libraries(system::${name} INTERFACE ${PLAIT_ARCHIVE_${archive}})
    target_link_options(system::${name} INTERFACE LINKER:--exclude-libs,lib${archive}.a)
  endforeach()
endfunction()
