plait_layer(report USES plait_runtime HIDES system::json)

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
plait_embed(plait_report page HEADER report/page_files.h FUNCTION plait::page_file)
