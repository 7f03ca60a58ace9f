from plait._core import available_providers as get_available_providers  # noqa: F401
from plait.onnxruntime._errors import *  # noqa: F403
from plait.onnxruntime._options import *  # noqa: F403
from plait.onnxruntime._session import ModelMetadata, NodeArg  # noqa: F401
