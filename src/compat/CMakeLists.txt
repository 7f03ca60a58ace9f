# Libraries that stand in for neurun's. Each has the whole core linked in and hidden.

find_path(PLAIT_JSON_INCLUDE nlohmann/json.hpp REQUIRED)

plait_layer(compat/neurun USES plait_report)
target_include_directories(plait_compat_neurun SYSTEM PRIVATE ${PLAIT_JSON_INCLUDE})
set_source_files_properties(neurun/exec_time_file.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
