# plait_layer(<folder> [FLAT] [SMALL] [ONCE <name>...] [EXCLUDE <regex>] [USES <target>...]
#             [HIDES <target>...])
#
# Makes the static library plait_<folder> (slashes become underscores) from src/<folder>.
# No target has src/ on its include path. Each layer publishes links to its own headers instead,
# so an include that runs against the layers fails to compile.
#
#   FLAT     leave sub-folders out
#   SMALL    the code runs once for a model: optimize for size, or under a sanitizer not at all
#   ONCE     the same for these sources alone, named without .cpp
#   EXCLUDE  sources that another target compiles
#   USES     dependencies that this layer's users see too
#   HIDES    dependencies that they do not
function(plait_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "FLAT;SMALL" "EXCLUDE" "ONCE;USES;HIDES")
  string(REPLACE "/" "_" name "${folder}")
  set(root ${PROJECT_SOURCE_DIR}/src)
  set(glob GLOB_RECURSE)
  if(arg_FLAT)
    set(glob GLOB)
  endif()
  file(${glob} sources CONFIGURE_DEPENDS ${root}/${folder}/*.cpp)
  file(${glob} headers CONFIGURE_DEPENDS RELATIVE ${root} ${root}/${folder}/*.h)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCLUDE}")
  endif()
  if(arg_ONCE)
    list(TRANSFORM arg_ONCE REPLACE ".+" "${root}/${folder}/\\0.cpp")
    list(REMOVE_ITEM sources ${arg_ONCE})
  endif()

  set(published ${PROJECT_BINARY_DIR}/layers/${name})
  file(REMOVE_RECURSE ${published})
  foreach(header IN LISTS headers)
    cmake_path(GET header PARENT_PATH parent)
    file(MAKE_DIRECTORY ${published}/${parent})
    file(CREATE_LINK ${root}/${header} ${published}/${header} SYMBOLIC)
  endforeach()

  add_library(plait_${name} STATIC ${sources})
  target_include_directories(plait_${name} PUBLIC ${published})
  target_link_libraries(plait_${name} PUBLIC ${arg_USES} PRIVATE ${arg_HIDES})
  target_compile_options(plait_${name} PRIVATE ${PLAIT_DENSE})
  if(arg_SMALL)
    target_compile_options(plait_${name} PRIVATE ${PLAIT_SMALL})
  endif()

  # A target of their own, since a source with options of its own is left out of the batches.
  if(arg_ONCE)
    set(once plait_${name}_once)
    add_library(${once} OBJECT ${arg_ONCE})
    target_include_directories(${once} PRIVATE $<TARGET_PROPERTY:plait_${name},INCLUDE_DIRECTORIES>)
    target_compile_options(${once} PRIVATE ${PLAIT_SMALL})
    target_sources(plait_${name} PRIVATE $<TARGET_OBJECTS:${once}>)
  endif()
endfunction()
