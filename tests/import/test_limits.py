"""The stated limits, from both sides, and each kind of memory that the memory limit covers."""

import struct

import numpy as np
import pytest
from onnx import TensorProto

from tests.harness import identity
from tests.onnx.models import declared, floats, graph, ints, model, node, refusal, run
from tflite_writer import Model

MEGABYTE = 1 << 18  # in float32 elements
X = floats(MEGABYTE)
ONE = np.ones(1, np.float32)


def onnx_model(nodes, *inputs, **constants):
    """The inputs are named x and n."""
    declarations = [declared(name, v.shape, v.dtype) for name, v in zip("xn", inputs, strict=False)]
    return model(graph(nodes, declarations, **constants)), *inputs


def doubling_loop():
    inputs = [declared("i", [], np.int64), declared("on", [], bool), declared("v", ["n"])]
    body = graph([node("Concat", "v,v", "w", axis=0)], inputs, ["on", "w"])
    return onnx_model([node("Loop", "turns,,x", body=body)], ONE, turns=np.int64(18))


def shared_weights():
    """Each product gets a copy of the weights, with a factor of its own folded in."""
    nodes = [node("Gemm", "x,w", f"p{i}", transB=1) for i in range(16)]
    nodes += [node("Mul", f"p{i},two", f"q{i}") for i in range(16)]
    nodes += [node("Sum", ",".join(f"q{i}" for i in range(16)))]
    return onnx_model(nodes, floats(1, 128), w=floats(128, 128), two=np.float32(2))


HUNGRY = {
    "packed weights": onnx_model([node("MatMul", "x,w")], floats(1, 512), w=floats(512, 512)),
    "folded constant": onnx_model(
        [node("Expand", "one,size", "c"), node("ReduceMax", "c", "m"), node("Add", "x,m")],
        ONE,
        one=ONE,
        size=ints(MEGABYTE),
    ),
    "folded constant, with": shared_weights(),
    "arena": onnx_model([node("Tanh", "x", "t"), node("ReduceMax", "t")], X),
    "the tensor 'y'": onnx_model([node("Expand", "x,n")], ONE, ints(MEGABYTE)),
    "the tensor 'r'": onnx_model(
        [node("Range", "zero,x,one", "r"), node("ReduceMax", "r")],
        np.array(MEGABYTE, np.float32),
        zero=np.float32(0),
        one=np.float32(1),
    ),
    "the tensor 'w'": doubling_loop(),
    "scratch": onnx_model([node("TopK", "x,k", "y,i")], X, k=ints(MEGABYTE // 8)),
}


@pytest.mark.parametrize("purpose", HUNGRY)
def test_the_memory_limit_covers(purpose):
    backend = "reference" if purpose == "scratch" else "cpu"
    message = refusal(*HUNGRY[purpose], backends=backend, **{"memory-limit": "512K"})
    assert purpose in message
    assert "would pass the memory limit of 524288; raise --memory-limit" in message
    limited = run(*HUNGRY[purpose], backends=backend, **{"memory-limit": "16M"})
    np.testing.assert_array_equal(limited[0], run(*HUNGRY[purpose], backends=backend)[0])


LONG = 1 << 28
TABLES = {
    "linear resize": [node("Resize", "x,,,wide", mode="linear")],
    "nearest resize": [node("Resize", "x,,,wide")],
    "convolution": [node("Expand", "x,wide", "e"), node("Conv", "e,x", strides=[1, 2])],
    "pool": [node("MaxPool", "x", kernel_shape=[1, 1 << 20], pads=[0, (1 << 20) - 1] * 2)],
}


@pytest.mark.parametrize("kernel", TABLES)
def test_the_memory_limit_covers_tables_that_follow_a_shape(kernel):
    hungry = onnx_model(TABLES[kernel], floats(2, 2, 1, 1), wide=ints(2, 2, 1, LONG))
    assert "for a kernel's table" in refusal(*hungry, **{"memory-limit": "16M"})


def test_a_chain_of_folded_operations_holds_no_more_than_two_links():
    nodes = [node("Neg", f"w{i}", f"w{i + 1}") for i in range(40)] + [node("Add", "x,w40")]
    np.testing.assert_array_equal(
        run(*onnx_model(nodes, ONE, w0=X), **{"memory-limit": "2M"})[0], X + 1
    )


def test_an_output_may_fill_the_memory_limit_exactly(plait):
    plait.succeeds("run", identity(X.shape), "--input", X, "--memory-limit", "1M")
    message = plait.fails("run", identity(X.shape), "--input", X, "--memory-limit", (1 << 20) - 1)
    assert "1048576 bytes for the tensor 'x'" in message


def test_the_memory_limit_covers_variables(plait):
    written = Model()
    x, handle = written.main.input("x", X.shape), written.main.tensor("handle", (), np.int32)
    written.main.operator("VAR_HANDLE", [], [handle], shared_name="state")
    written.main.operator("ASSIGN_VARIABLE", [handle, x], [])
    written.main.outputs.append(written.main.constant(ONE))
    plait.succeeds("run", written, "--input", X, "--memory-limit", "2M")
    assert "ASSIGN_VARIABLE" in plait.fails("run", written, "--input", X, "--memory-limit", "512K")


def test_the_default_memory_limit_refuses_terabytes():
    nodes = [node("Expand", "x,n", f"e{i}") for i in range(2048)]
    nodes += [node("ReduceMax", f"e{i}", f"m{i}") for i in range(2048)]
    nodes += [node("Sum", ",".join(f"m{i}" for i in range(2048)))]
    assert "for the arena" in refusal(*onnx_model(nodes, ONE, ints(1 << 30)))


@pytest.mark.parametrize(
    ("most", "beyond", "message"),
    [([1] * 8, [1] * 9, "8 dimensions"), ([2**31 - 1], [2, 2**30], "2147483647 elements")],
)
def test_the_limits_on_a_tensor(plait, most, beyond, message):
    for write in (
        lambda shape: identity(shape, np.int8),
        lambda shape: model(graph([], [declared("y", shape, np.int8)])).SerializeToString(),
    ):
        plait.succeeds("inspect", write(most))
        assert message in plait.fails("inspect", write(beyond))


def test_too_many_operators_are_refused_before_any_is_read(plait):
    written = identity((1,))
    for _ in range(7):
        written.main.operator("TANH", [0], [0])
    content = bytearray(written.to_bytes() + bytes(4_000_004))
    struct.pack_into("<I", content, content.index(struct.pack("<I", 7)), 1_000_001)
    assert "limit of 1000000 operations" in plait.fails("inspect", bytes(content))


def test_variable_tensors_are_limited_together(plait):
    written = Model()
    for name, size in {"a": 1, "b": 256 << 20}.items():
        written.main.table.tensors[written.main.output(name, (size,), np.int8)].isVariable = True
    assert "with 'b', the variable tensors pass their limit" in plait.fails("inspect", written)


def test_external_data_cannot_be_named_without_end(plait):
    def naming(times):
        written = model(graph([node("Identity", "w0")]))
        for i in range(times):
            written.graph.initializer.add(
                name=f"w{i}",
                data_type=TensorProto.FLOAT,
                dims=X.shape,
                data_location=TensorProto.EXTERNAL,
                external_data=[{"key": "location", "value": "data"}],
            )
        return written.SerializeToString()

    plait.file(X.tobytes(), "data")
    plait.succeeds("inspect", naming(32))
    assert "over 16 times, which is the limit" in plait.fails("inspect", naming(33))


def test_scales_cannot_be_copied_without_end():
    channels = 1 << 16
    nodes = [node("DequantizeLinear", "w,s", f"d{i}", axis=0) for i in range(1000)]
    weights, scales = np.ones(channels, np.int8), 1 + np.abs(floats(channels))
    written = model(graph(nodes, outputs=["d0"], w=weights, s=scales))
    assert "names and scales pass the limit" in refusal(written)
