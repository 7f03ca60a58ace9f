from plait.onnxruntime._binding import IOBinding
from plait.onnxruntime._session import InferenceSession
from plait.onnxruntime._values import OrtValue

Session = InferenceSession
__all__ = ["IOBinding", "InferenceSession", "OrtValue", "Session"]
