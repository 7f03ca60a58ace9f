# A library of custom operators needs plait's headers, and links with nothing of plait's.

add_library(window_max MODULE window_max.c)
target_include_directories(window_max PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(window_max PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
