"""The one part of onnxruntime's tools that Optimum needs in order to run a model."""
