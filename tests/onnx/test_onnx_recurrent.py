"""RNN, GRU and LSTM over long sequences, and with sequence lengths."""

import numpy as np
import pytest

from tests.onnx.models import assert_agrees, floats, one_node, refusal, run

FEATURES, UNITS = 5, 130
LAYERS = {
    "rnn": ("RNN", 1, {}),
    "gru": ("GRU", 3, {}),
    "gru that resets after": ("GRU", 3, {"linear_before_reset": 1}),
    "lstm": ("LSTM", 4, {}),
    "gru as a loop": ("GRU", 3, {"clip": 5.0}),
}
each_layer = pytest.mark.parametrize("kind", LAYERS)


def layer(kind, x, lengths, state=None):
    """In both directions."""
    operator, gates, attributes = LAYERS[kind]
    weights = [floats(2, gates * UNITS, width) / (2 * width**0.5) for width in (FEATURES, UNITS)]
    return one_node(
        operator,
        x,
        *weights,
        floats(2, 2 * gates * UNITS) / 4,
        None if lengths is None else np.int32(lengths),
        state,
        outputs="y,hidden",
        is_open=True,
        direction="bidirectional",
        hidden_size=UNITS,
        **attributes,
    )


@each_layer
@pytest.mark.parametrize("lengths", [None, [300, 1, 171], [40, 0, 290]])
def test_a_sequence_of_several_bands_agrees(kind, lengths):
    x = floats(300, 3, FEATURES)
    assert_agrees(layer(kind, x, lengths), x)


@each_layer
def test_what_lies_beyond_a_length_is_not_read(kind):
    x = floats(6, 2, FEATURES)
    spoilt = x.copy()
    spoilt[2:, 0], spoilt[5:, 1] = np.nan, np.inf
    network = layer(kind, x, [2, 5])
    for got, wanted in zip(run(network, spoilt), run(network, x), strict=True):
        np.testing.assert_array_equal(got, wanted)


@each_layer
def test_an_empty_sequence_keeps_its_state(kind):
    x, state = floats(4, 2, FEATURES), floats(2, 2, UNITS)
    y, hidden = run(layer(kind, x, [0, 4], state), x)
    np.testing.assert_array_equal(y[:, :, 0], 0)
    np.testing.assert_array_equal(hidden[:, 0], state[:, 0])


@each_layer
@pytest.mark.parametrize("length", [-1, 5])
def test_a_length_out_of_range_is_refused(kind, length):
    x = floats(4, 2, FEATURES)
    message = refusal(layer(kind, x, [4, length]), x)
    assert f"({LAYERS[kind][0]})" in message
    assert f" {length}" in message


def test_there_is_a_length_for_each_item():
    x = floats(4, 2, FEATURES)
    assert "expected 2 elements" in refusal(layer("gru", x, [4]), x)


def test_scratch_does_not_grow_with_the_sequence():
    """The input products of all steps would take 31 MB, beside the 10 MB of the output."""
    x = floats(20_000, 1, FEATURES)
    weights = [floats(1, 3 * UNITS, width) / width for width in (FEATURES, UNITS)]
    network = one_node("GRU", x, *weights, hidden_size=UNITS)
    assert run(network, x, **{"memory-limit": "24M"})[0].shape == (20_000, 1, 1, UNITS)
