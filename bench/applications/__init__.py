"""Published applications of ONNX Runtime, run unedited on it and on plait."""
