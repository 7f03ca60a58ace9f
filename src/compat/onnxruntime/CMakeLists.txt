# What the stand-ins for ONNX Runtime share, and the one for its C library.

plait_layer(compat/onnxruntime FLAT SMALL USES plait_runtime)

file(GLOB sources CONFIGURE_DEPENDS api/*.cpp)
add_library(onnxruntime SHARED ${sources})
target_link_libraries(onnxruntime PRIVATE plait_compat_onnxruntime)
target_compile_definitions(onnxruntime PRIVATE PLAIT_VERSION="${PROJECT_VERSION}")
target_compile_options(onnxruntime PRIVATE ${PLAIT_SMALL})
add_dependencies(plait_all onnxruntime)

# A compiled client asks for its symbols under the exact release that it was linked with. The loader
# is content if that version exists and the symbol has none, so every release gets an empty one.
set(versions "PLAIT { local: _Z*; };\n")
foreach(minor RANGE 1 39)
  foreach(patch RANGE 5)
    string(APPEND versions "VERS_1.${minor}.${patch} {};\n")
  endforeach()
endforeach()
set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
file(CONFIGURE OUTPUT ${exports} CONTENT "${versions}")
target_link_options(onnxruntime PRIVATE LINKER:--version-script=${exports},--exclude-libs,ALL)

# In a folder of its own, so that no program gets it without asking.
set_target_properties(onnxruntime PROPERTIES SOVERSION 1 LINK_DEPENDS ${exports}
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/onnxruntime)
install(TARGETS onnxruntime DESTINATION ${CMAKE_INSTALL_LIBDIR}/onnxruntime)
