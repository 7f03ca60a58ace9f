# Run by CPack, once the binaries exist. dpkg-shlibdeps would do this, but not for a cross build.

# The C library must have the newest version of any symbol that is used.
file(GLOB binaries ${CPACK_PLAIT_BINARY_DIR}/bin/plait ${CPACK_PLAIT_BINARY_DIR}/lib/*.so)
execute_process(COMMAND ${CPACK_READELF_EXECUTABLE} --version-info ${binaries}
                OUTPUT_VARIABLE versions COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "GLIBC_[0-9.]+" versions "${versions}")
list(SORT versions COMPARE NATURAL)
list(POP_BACK versions glibc)
string(REPLACE "GLIBC_" "" glibc ${glibc})

# The C++ library must be as new as its headers were.
execute_process(COMMAND ${CPACK_PLAIT_COMPILER} -dM -E -x c++ -include version /dev/null
                OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "_GLIBCXX_RELEASE ([0-9]+)" ignored "${macros}")

set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${glibc}), libstdc++6 (>= ${CMAKE_MATCH_1}), libgcc-s1")
