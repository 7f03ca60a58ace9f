# libnnfw-dev.so, and libonert.so as another name for it.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(nnfw-dev SHARED ${sources})
add_library(plait::nnfw-dev ALIAS nnfw-dev)
set_source_files_properties(mangled.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(nnfw-dev PRIVATE plait_compat_neurun plait_quantize plait_train)
target_compile_options(nnfw-dev PRIVATE ${PLAIT_SMALL})
target_include_directories(nnfw-dev PUBLIC
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/plait/compat>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/plait/compat>)
add_dependencies(plait_all nnfw-dev)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(nnfw-dev PRIVATE LINKER:--version-script=${exports})
set_target_properties(nnfw-dev PROPERTIES LINK_DEPENDS ${exports})

set(other_name ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libonert.so)
add_custom_command(TARGET nnfw-dev POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
                                                      $<TARGET_FILE_NAME:nnfw-dev> ${other_name})

install(TARGETS nnfw-dev EXPORT plait)
install(FILES ${other_name} TYPE LIB)
