# Libraries that stand in for neurun's and for ONNX Runtime's. Each has the whole core linked in and hidden.

plait_layer(compat/neurun USES plait_report)
add_subdirectory(nnfw)

plait_layer(compat/nnapi/translate USES plait_graph)
plait_layer(compat/nnapi FLAT USES plait_compat_neurun plait_compat_nnapi_translate)
add_subdirectory(nnapi/api)

add_subdirectory(onnxruntime)
