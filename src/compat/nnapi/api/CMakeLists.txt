# libneuralnetworks.so

add_library(neuralnetworks SHARED compilation.cpp device.cpp execution.cpp memory.cpp model.cpp)
add_library(plait::neuralnetworks ALIAS neuralnetworks)
target_link_libraries(neuralnetworks PRIVATE plait_compat_nnapi)
target_include_directories(neuralnetworks INTERFACE
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/plait/compat>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/plait/compat>)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(neuralnetworks PRIVATE LINKER:--version-script=${exports})
set_target_properties(neuralnetworks PROPERTIES LINK_DEPENDS ${exports})

add_dependencies(plait_all neuralnetworks)
install(TARGETS neuralnetworks EXPORT plait)
