# A toolchain for wheels that run wherever manylinux_2_28 does. The compiler is Debian's GCC 12, as
# in any other build, so the kernels are the same. `scripts/setup.sh manylinux` unpacks the rest:
#
#   conda/   glibc 2.28, and the libstdc++.so of GCC 8
#   debian/  Linux's headers, and all other libraries, GCC 12's libstdc++.a among them

set(PLAIT_ARCHITECTURE "" CACHE STRING "x86_64 or aarch64")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PLAIT_ARCHITECTURE)
set(triple ${PLAIT_ARCHITECTURE}-linux-gnu)
cmake_path(SET unpacked NORMALIZE
           ${CMAKE_CURRENT_LIST_DIR}/../../build-manylinux/${PLAIT_ARCHITECTURE})
set(conda ${unpacked}/conda/${PLAIT_ARCHITECTURE}-conda-linux-gnu)
set(debian ${unpacked}/debian)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${PLAIT_ARCHITECTURE})
set(CMAKE_C_COMPILER ${triple}-gcc-12)
set(CMAKE_CXX_COMPILER ${triple}-g++-12)
set(CMAKE_SYSROOT ${conda}/sysroot)

set(CMAKE_FIND_ROOT_PATH ${debian})
set(CMAKE_LIBRARY_ARCHITECTURE ${triple})
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(Python_INCLUDE_DIR ${debian}/usr/include/python3.11)

# Debian's cross compilers look at their own glibc before any sysroot, so every folder is named.
string(JOIN " " CMAKE_C_FLAGS_INIT -nostdinc -iwithprefix include
       -idirafter ${debian}/usr/include/${triple} -idirafter ${debian}/usr/include
       -idirafter ${CMAKE_SYSROOT}/usr/include)
string(JOIN " " CMAKE_CXX_FLAGS_INIT -isystem ${CMAKE_CURRENT_LIST_DIR}
       -isystem ${debian}/usr/include/c++/12 -isystem ${debian}/usr/include/${triple}/c++/12
       ${CMAKE_C_FLAGS_INIT})

# The compiler's -lstdc++ finds the linker script in this folder. Its libgcc_s.so needs a later
# glibc, but only lends its symbols here.
string(JOIN " " link_flags -B${CMAKE_SYSROOT}/usr/lib64 -L${CMAKE_CURRENT_LIST_DIR}
       -L${unpacked} -L${conda}/lib -L${unpacked}/conda/lib -L${debian}/usr/lib/gcc/${triple}/12
       -Wl,--exclude-libs,libstdc++.a,--allow-shlib-undefined)
foreach(kind IN ITEMS EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT ${link_flags})
endforeach()
