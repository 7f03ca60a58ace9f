# Writes OUTPUT, a source file that defines kernel_source (see sources.h) over the text of FILES.

set(text "#include \"backends/opencl/sources.h\"\n\n")
string(APPEND text "std::string_view plait::opencl::kernel_source(std::string_view file) {\n")
foreach(path IN LISTS FILES)
  cmake_path(GET path FILENAME name)
  file(READ ${path} source)
  # The files are joined, not included, and a driver's log should still name the right line.
  string(REPLACE "#pragma once" "" source "${source}")
  string(APPEND text "  if (file == \"${name}\") return R\"cl(#line 1 \"${name}\"\n${source})cl\";\n")
endforeach()
file(WRITE ${OUTPUT} "${text}  return {};\n}\n")
