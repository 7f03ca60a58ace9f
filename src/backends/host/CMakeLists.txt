plait_layer(backends/host USES plait_backends)
