"""Puts plait's stand-in in its own place."""

import plait.onnxruntime

plait.onnxruntime.install()
