# Two plug-ins from one body of code. Each links the library's static archive, and so has its own
# copy of the library's global state, apart from any that the application uses.
option(PLAIT_ACL "Build the acl_neon and acl_cl plug-ins, if the Compute Library is found" ON)
set(PLAIT_ACL_ROOT "" CACHE PATH "A prefix or sysroot that holds the Arm Compute Library")
if(NOT PLAIT_ACL)
  return()
endif()

set(prefixes)
if(PLAIT_ACL_ROOT)
  set(prefixes ${PLAIT_ACL_ROOT} ${PLAIT_ACL_ROOT}/usr)
endif()
set(where HINTS ${prefixes} NO_CACHE PATH_SUFFIXES include/${CMAKE_LIBRARY_ARCHITECTURE} include
          lib/${CMAKE_LIBRARY_ARCHITECTURE} lib build)
find_library(archive libarm_compute-static.a ${where})
# This header tells 24.11 from older releases.
find_path(headers arm_compute/runtime/experimental/operators/CpuGEMMLowp.h ${where})
if(NOT archive OR NOT headers)
  message(STATUS "No acl back ends: they need the Arm Compute Library 24.11")
  return()
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Sysroot.cmake)

# The library's headers are slow to parse, so each plug-in is one batch.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
file(GLOB common CONFIGURE_DEPENDS *.cpp)
set(published ${PROJECT_BINARY_DIR}/layers/backends_acl)
file(MAKE_DIRECTORY ${published}/backends)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${published}/backends/acl SYMBOLIC)

function(plait_acl_objects target half)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${ARGN} halves/${half}.cpp)
  target_include_directories(${target} PRIVATE ${published})
  target_include_directories(${target} SYSTEM PRIVATE ${headers} ${headers}/include)
  target_compile_definitions(${target} PRIVATE PLAIT_ACL_CL=$<STREQUAL:${half},cl>)
  target_link_libraries(${target} PUBLIC plait_backends ${archive})
endfunction()

function(plait_acl_plugin half)
  plait_acl_objects(plait_backends_acl_${half} ${half} ${common})
  plait_stand_in_for_newer_runtimes(plait_backends_acl_${half})
  plait_plugin(acl_${half} plait_backends_acl_${half})
  target_link_options(plait_acl_${half} PRIVATE LINKER:--exclude-libs,ALL,-Bsymbolic)
endfunction()

plait_acl_plugin(cl)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  plait_acl_plugin(neon)
else()
  plait_acl_objects(plait_acl_neon_lint neon)  # never built, but clang-tidy sees it
endif()
