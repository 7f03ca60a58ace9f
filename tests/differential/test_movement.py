"""What LiteRT cannot judge about data movement: refusals, empty tensors, and copies that vanish."""

import numpy as np
import pytest

from tflite_writer import Model

X = np.arange(12, dtype=np.float32).reshape(3, 4)
EMPTY = np.zeros((3, 0), np.float32)
on_each_backend = pytest.mark.parametrize("backend", ["cpu", "reference"])


def ints(values):
    return np.array(values, np.int32)


def model_of(operator, operands, **options):
    """Arrays become inputs, and all else constants. Returns the model, then its inputs."""
    model = Model()
    graph = model.main
    tensors = [
        graph.input(f"x{i}", each.shape, each.dtype)
        if isinstance(each, np.ndarray)
        else graph.constant(each)
        for i, each in enumerate(operands)
    ]
    graph.operator(operator, tensors, [graph.output("y", ())], **options)
    return model, *(each for each in operands if isinstance(each, np.ndarray))


@on_each_backend
@pytest.mark.parametrize(
    ("operator", "operands", "options", "message"),
    [
        ("GATHER", [X, ints([0, 3])], {}, "index 3 is out of range"),
        ("GATHER", [X, ints([-1])], {}, "index -1 is out of range"),
        ("GATHER", [EMPTY, ints([0])], {"axis": 1}, "index 0 is out of range"),
        ("GATHER_ND", [X, ints([[0, 4]])], {}, "index 4 is out of range"),
        ("GATHER_ND", [X, ints([[0, 0, 0]])], {}, "tuples too long"),
        ("EMBEDDING_LOOKUP", [ints([7]), X], {}, "index 7 is out of range"),
        ("SCATTER_ND", [ints([[0], [1], [5]]), X, [5, 4]], {}, "index 5 is out of range"),
        ("SPARSE_TO_DENSE", [ints([2]), [2], 1.0, 0.0], {}, "index 2 is out of range"),
        ("REVERSE_SEQUENCE", [X, ints([1, 5, 1])], {"seq_dim": 1}, "length 5 is out of range"),
        ("SLICE", [X, ints([2, 0]), [2, 1]], {}, "cannot take 2 elements from index 2"),
        ("STRIDED_SLICE", [X, ints([3]), [4], [1]], {"shrink_axis_mask": 1}, "out of range"),
        ("STRIDED_SLICE", [X, [0], [3], ints([0])], {}, "a stride is zero"),
        ("TRANSPOSE", [X, [1, 1]], {}, "not a permutation"),
        ("MIRROR_PAD", [X, [[3, 0], [0, 0]]], {}, "too short to mirror"),
        ("BROADCAST_TO", [X, [3, 1]], {}, "cannot broadcast"),
        ("DYNAMIC_UPDATE_SLICE", [X, X.T.copy(), [0, 0]], {}, "does not fit"),
        ("RANGE", [np.array(0, np.float32), 1.0, -1.0], {}, "does not lead"),
        ("RANGE", [np.array(0, np.float32), 1.0, 1e-20], {}, "more than"),
    ],
)
def test_refusal(plait, backend, operator, operands, options, message):
    model, *inputs = model_of(operator, operands, **options)
    given = [word for each in inputs for word in ("--input", each)]
    error = plait.fails("run", model, *given, "--backends", backend)
    assert message in error
    assert operator in error


@on_each_backend
@pytest.mark.parametrize(
    ("operator", "operands", "expected"),
    [
        ("TRANSPOSE", [EMPTY, [1, 0]], EMPTY.T),
        ("STRIDED_SLICE", [EMPTY, [0, 0], [2, 5], [1, -1]], EMPTY[:2]),
        ("SLICE", [X, ints([3, 0]), [-1, 2]], X[3:, :2]),
        ("TILE", [X, [1, 0]], EMPTY),
        ("GATHER", [X, ints([])], X[:0]),
        ("SCATTER_ND", [ints([]).reshape(0, 1), X[:0], [3, 4]], 0 * X),
        ("DYNAMIC_UPDATE_SLICE", [X, EMPTY, [0, 9]], X),
        ("SPACE_TO_BATCH_ND", [EMPTY, [1], [[1, 3]]], 0 * X),
    ],
)
def test_empty_tensors(plait, backend, operator, operands, expected):
    (got,) = plait.outputs(*model_of(operator, operands), flags=["--backends", backend])
    np.testing.assert_array_equal(got, expected, strict=True)


@on_each_backend
@pytest.mark.parametrize("read_again", [False, True])
def test_an_update_in_place_spares_what_is_still_needed(plait, backend, read_again):
    model = Model()
    graph = model.main
    cache, updated = graph.tensor("cache", ()), graph.tensor("updated", ())
    x = graph.input("x", X.shape)
    graph.operator("ADD", [x, x], [cache])
    operands = [cache, graph.constant([[-1.0, -2.0]]), graph.constant([1, 9])]
    graph.operator("DYNAMIC_UPDATE_SLICE", operands, [updated])
    graph.operator("ADD", [updated, cache if read_again else x], [graph.output("y", ())])
    expected = 2 * X
    expected[1, 2:] = -1, -2
    (got,) = plait.outputs(model, X, flags=["--backends", backend])
    np.testing.assert_array_equal(got, expected + (2 * X if read_again else X))
