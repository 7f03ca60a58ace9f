plait_layer(backends/reference USES plait_backends_host)
