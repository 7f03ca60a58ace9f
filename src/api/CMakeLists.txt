# libplait.so: the C API, with the whole core linked in and hidden.

add_library(plait SHARED errors.cpp model.cpp program.cpp session.cpp tensor.cpp)
add_library(plait::plait ALIAS plait)
target_link_libraries(plait PRIVATE plait_runtime)
target_compile_definitions(plait PRIVATE PLAIT_VERSION="${PROJECT_VERSION}")
target_include_directories(plait PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(plait PRIVATE LINKER:--version-script=${exports})
set_target_properties(plait PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})

install(TARGETS plait EXPORT plait)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/plait TYPE INCLUDE)
install(EXPORT plait NAMESPACE plait:: FILE plait-config.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/plait)
