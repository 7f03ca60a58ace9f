# `cpack` makes one Debian package of all that is installed.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The plait maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "plait runs TFLite and ONNX models as they are, on the CPU or a GPU.
This package has the command, the libraries and their headers.")
# Each is loaded only when it is needed: for a sound, and for the GPU.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libsndfile1)
if(TARGET plait_opencl)
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", ocl-icd-libopencl1")
endif()

# Left alone, CPack would name the architecture of the machine that builds.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)

set(CPACK_PLAIT_BINARY_DIR ${PROJECT_BINARY_DIR})
set(CPACK_PLAIT_COMPILER ${CMAKE_CXX_COMPILER})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/deb_depends.cmake)
include(CPack)
