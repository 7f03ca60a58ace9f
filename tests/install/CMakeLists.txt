# The tests build the examples against an installed plait. They are named here for clang-tidy.
if(TARGET plait::static)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/c c EXCLUDE_FROM_ALL)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/cpp cpp EXCLUDE_FROM_ALL)
endif()
