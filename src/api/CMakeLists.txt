# libplait.so and libplait.a: the C API, with the whole core linked in and hidden.

add_library(plait_api OBJECT decoder.cpp errors.cpp frame.cpp model.cpp program.cpp session.cpp
            tensor.cpp trainer.cpp)
target_link_libraries(plait_api PRIVATE plait_frames plait_train)
target_compile_definitions(plait_api PRIVATE PLAIT_VERSION="${PROJECT_VERSION}")
target_compile_options(plait_api PRIVATE ${PLAIT_SMALL})

set(headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

add_library(plait SHARED $<TARGET_OBJECTS:plait_api>)
add_library(plait::plait ALIAS plait)
target_link_libraries(plait PRIVATE plait_frames plait_train)
target_include_directories(plait PUBLIC ${headers})

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(plait PRIVATE LINKER:--version-script=${exports})
set_target_properties(plait PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
install(TARGETS plait EXPORT plait)

# Many kernels and visitors compile to the same bytes as another, and GNU ld cannot fold them. So
# nothing in the core may tell functions apart by their addresses.
include(CheckLinkerFlag)
set(fold_identical_code -fuse-ld=gold LINKER:--icf=all,-O2)
check_linker_flag(CXX "${fold_identical_code}" PLAIT_HAS_GOLD)
if(PLAIT_HAS_GOLD)
  target_link_options(plait PRIVATE "$<$<CONFIG:Release>:${fold_identical_code}>")
endif()

if(PLAIT_SANITIZE)
  return()  # the compiler would link the sanitizers' runtime into the archive
endif()

# An archive has no version script. So its one member is linked beforehand, and all else in it is
# then made local: a program's own copy of fmt, say, cannot take the place of plait's.
add_executable(plait_linked $<TARGET_OBJECTS:plait_api>)
target_link_libraries(plait_linked PRIVATE plait_frames plait_train)
target_link_options(plait_linked PRIVATE -r -nostdlib
                    LINKER:--force-group-allocation,--gc-keep-exported,--build-id=none)
set_target_properties(plait_linked PROPERTIES SUFFIX .o POSITION_INDEPENDENT_CODE OFF
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(member ${CMAKE_CURRENT_BINARY_DIR}/plait.o)
set(script ${PROJECT_SOURCE_DIR}/cmake/hide_symbols.cmake)
add_custom_command(
  OUTPUT ${member}
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DOBJCOPY=${CMAKE_OBJCOPY} "-DKEEP=plait_*"
          -DINPUT=$<TARGET_FILE:plait_linked> -DOUTPUT=${member} -P ${script}
  DEPENDS plait_linked ${script}
  VERBATIM)

add_library(plait_static STATIC ${member})
add_library(plait::static ALIAS plait_static)
target_include_directories(plait_static INTERFACE ${headers})
target_link_libraries(plait_static INTERFACE ${PLAIT_SYSTEM_LIBRARIES})
set_target_properties(plait_static PROPERTIES OUTPUT_NAME plait EXPORT_NAME static LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_dependencies(plait_all plait_static)
install(TARGETS plait_static EXPORT plait)
