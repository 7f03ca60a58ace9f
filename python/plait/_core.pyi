"""The native extension. Paths and the values of options are bytes, as from os.fsencode."""

from typing import Any, TypeAlias, TypedDict, final, type_check_only

from numpy.typing import NDArray

from plait._device import DeviceArray

_Shape: TypeAlias = tuple[int, ...]
# The name, dtype, shape, scale, zero point and declared dimensions.
_Tensor: TypeAlias = tuple[str, str, _Shape, float, int, tuple[int | str | None, ...] | None]
_Spot: TypeAlias = tuple[int, int | None]  # an address, and the number of its GPU
_Entry: TypeAlias = int | None  # a signature's position, or None for the main graph
_Names: TypeAlias = dict[str, int]

VERSION: str
ONNXRUNTIME_VERSION: str

def convert(
    model: bytes,
    output: bytes,
    shapes: list[tuple[str, list[int]]],
    libraries: list[bytes],
    external_data: str,
    /,
) -> None: ...
def options() -> list[tuple[str, str]]:
    """The key and the help of each."""

def new_gpu_array(dtype: str, shape: _Shape, gpu: int, /) -> DeviceArray: ...
def gpu_array_at(address: int, dtype: str, shape: _Shape, gpu: int, /) -> DeviceArray:
    """Over memory that the caller keeps alive."""

def gpu_array_of(capsule: object, /) -> DeviceArray: ...
def copy_memory(source: _Spot, target: _Spot, size: int, stream: int, /) -> None: ...
def available_providers() -> list[str]: ...

@final
class Translation:
    """ONNX Runtime's settings in plait's terms."""

    options: dict[str, str]
    external_data: Any
    custom_libraries: list[str]
    stream: int
    providers: list[str]
    warnings: list[str]

    @staticmethod
    def of(
        threads: int,
        optimizes: bool,
        profiles: bool,
        saves_model: bool,
        config: dict[str, str],
        providers: list[tuple[str, dict[str, str]]],
        /,
    ) -> Translation: ...

@type_check_only
class FileTensor(TypedDict):
    name: str
    type: str
    shape: list[int]
    shape_signature: list[int]
    scales: list[float]
    zero_points: list[int]
    quantized_axis: int
    block_size: int
    traversal_order: list[int]
    block_map: list[int]
    levels: list[tuple[bool, int, list[int], list[int]]]  # compressed, size, segments, indices
    is_variable: bool
    buffer: Content

@final
class Content:
    """Bytes that never change, such as a mapped file."""

    @staticmethod
    def copy_of(data: bytes | bytearray | memoryview, /) -> Content: ...
    @staticmethod
    def of_file(path: bytes, /) -> Content: ...
    def __len__(self) -> int: ...
    def __bytes__(self) -> bytes: ...
    def outline(
        self,
    ) -> tuple[
        list[tuple[list[FileTensor], list[int], list[int]]], list[tuple[str, int, _Names, _Names]]
    ]:
        """Subgraphs (tensors, inputs, outputs) and signatures (key, subgraph, inputs, outputs)."""

    def gguf_metadata(self) -> dict[str, Any]:
        """Empty for a file of another format."""

@final
class Model:
    @staticmethod
    def of_content(content: Content, /) -> Model: ...
    @staticmethod
    def of_file(path: bytes, external_data: str, /) -> tuple[Model, dict[bytes, Content]]:
        """With all that was read, by paths from the package's folder or else the model's."""

    def has_state(self) -> bool: ...
    def is_main(self, entry: int, /) -> bool: ...
    def signatures(self) -> list[tuple[str, _Names, _Names]]:
        """The key of each, and the positions of its inputs and of its outputs."""

    def edges(self, entry: _Entry, /) -> tuple[list[_Tensor], list[_Tensor]]:
        """The inputs and the outputs."""

    def overridable(self) -> list[_Tensor]: ...
    def metadata(self) -> dict[str, str]: ...
    def provenance(self) -> dict[str, str]: ...
    def with_ports(self, overrides: list[str], outputs: list[str], /) -> Model:
        """It has the kernels that this one has so far."""

    def add_kernel(self, name: str, kernel: object, /) -> None:
        """The caller keeps `kernel` alive for as long as it uses anything made from the model."""

    def load_kernels(self, library: bytes, /) -> None: ...
    def compile(self, settings: dict[str, bytes], /) -> Program: ...

@final
class Program:
    def uses_device(self) -> bool: ...
    def forecast(self, entry: _Entry, shapes: list[_Shape], /) -> list[_Shape | None]:
        """The outputs' shapes for those of the inputs; None where only a run can tell."""

    def session(self) -> Session: ...
    def release_memory(self) -> None: ...
    def converter(self, entry: _Entry, input: int, options: dict[str, Any], /) -> Converter:
        """The options are the members of plait_frame_options."""

    def decoder(self, context: int, /) -> Decoder:
        """A context of 0 is the model's usual one."""

@final
class Trainer:
    """For one thread at a time."""

    @staticmethod
    def open(
        path: bytes,
        external_data: str,
        recipe: dict[str, Any],
        last_layers: int,
        layers: list[str],
        frozen: list[str],
        settings: dict[str, bytes],
        /,
    ) -> Trainer: ...
    def model(self) -> Model: ...
    def run(
        self, inputs: list[NDArray[Any]], targets: list[NDArray[Any] | None], learns: bool, /
    ) -> float:
        """All are contiguous. The inputs have the model's types; a target is int64 or float32."""

    def outputs(self) -> list[NDArray[Any]]: ...
    def weights(self) -> dict[str, NDArray[Any]]: ...
    def steps(self) -> int: ...
    def learning_rate(self) -> float: ...
    def set_learning_rate(self, rate: float, /) -> None: ...
    def save(self, path: bytes, /) -> None: ...
    def save_checkpoint(self, path: bytes, /) -> None: ...
    def load_checkpoint(self, path: bytes, /) -> None: ...

@final
class Cancellation:
    """Lets any thread end one run, even before it has begun."""

    def request(self) -> None: ...

@final
class Session:
    """For one thread at a time."""

    def run(
        self, entry: _Entry, arrays: list[NDArray[Any]], cancellation: Cancellation, /
    ) -> list[NDArray[Any]]:
        """The arrays are contiguous, aligned and of the inputs' types, or are DLPack capsules."""

    def set_stream(self, stream: int, /) -> None: ...
    def release_memory(self) -> None: ...
    def reset(self) -> None: ...
    def reset_recurrent_state(self, entry: _Entry, /) -> None:
        """That of one graph's layers. Resource variables keep their values."""

@final
class Decoder:
    """For one thread at a time."""

    def context(self) -> int: ...
    def vocabulary(self) -> int: ...
    def position(self) -> int: ...
    def feed(self, tokens: NDArray[Any], cancellation: Cancellation, /) -> NDArray[Any]:
        """The tokens are contiguous int32."""

    def rewind(self, position: int, /) -> None: ...
    def seed(self, seed: int, /) -> None: ...
    def sample(self, temperature: float, top_k: int, top_p: float, /) -> int: ...

@final
class Fit:
    def numbers(self) -> tuple[int, ...]:
        """The members of plait_fit, in order."""

    def to_frame(self, rows: NDArray[Any], in_fractions: bool, /) -> None:
        """In place, for contiguous float64 rows that are all points or all boxes."""

@final
class Converter:
    """For one thread at a time."""

    def prepare(self, width: int, height: int, /) -> tuple[_Shape, Fit]:
        """The input's shape for frames of that size, and where they go."""

    def convert(
        self,
        format: int,
        matrix: int,
        full_range: bool,
        pixels: NDArray[Any],
        chroma: NDArray[Any] | None,
        to: NDArray[Any],
        /,
    ) -> None:
        """Each plane is rows of bytes, for a frame of the size that was prepared."""
