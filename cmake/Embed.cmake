# plait_embed(<target> <folder> HEADER <header> FUNCTION <name> [JOINED_C])
#
# Compiles the text files of a folder into a target, as the function that the header declares:
# `std::string_view name(std::string_view file)`, which gives an empty view for an unknown file.
#
#   JOINED_C  the files are C that is joined, not included, so each says where its lines are from
include_guard()

function(plait_embed target folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "JOINED_C" "HEADER;FUNCTION" "")
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded_${folder}.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=${output} -DHEADER=${arg_HEADER}
            -DFUNCTION=${arg_FUNCTION} -DJOINED_C=${arg_JOINED_C} -P
            ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# The command above runs this file as a script.
if(CMAKE_SCRIPT_MODE_FILE)
  set(code "#include \"${HEADER}\"\n\nstd::string_view ${FUNCTION}(std::string_view file) {\n")
  foreach(path IN LISTS FILES)
    cmake_path(GET path FILENAME name)
    file(READ ${path} text)
    if(JOINED_C)
      string(REPLACE "#pragma once" "" text "#line 1 \"${name}\"\n${text}")
    endif()
    string(APPEND code "  if (file == \"${name}\") return R\"embedded(${text})embedded\";\n")
  endforeach()
  file(WRITE ${OUTPUT} "${code}  return {};\n}\n")
endif()
