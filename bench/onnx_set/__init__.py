"""The real ONNX models on which plait is checked and timed, beside ONNX Runtime."""
