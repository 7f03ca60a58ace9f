plait_layer(backends/cpu USES plait_backends HIDES plait_backends_reference)
