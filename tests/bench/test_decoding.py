"""The decoding benchmark's prompts and steps."""

import numpy as np

from bench.decoding import Decoder
from bench.runtime import ModelInfo, Precision, TensorInfo

INFO = ModelInfo(
    [
        TensorInfo((1, 64), np.dtype(np.int64), name="input_ids"),
        TensorInfo((1, 64), np.dtype(np.int64), name="attention_mask"),
        TensorInfo((1, 3, 64, 2), np.dtype(np.float32), name="past_key_values.0.key"),
    ],
    [TensorInfo((), np.dtype(np.float32), name=name) for name in ("logits", "present.0.key")],
    Precision.FLOAT,
)


def test_only_a_repeat_meets_a_length_again():
    met = []

    def step(inputs):
        tokens, mask, cache = inputs
        met.append((tokens.shape[1], mask.shape[1], cache.shape))
        return [np.zeros((1, tokens.shape[1], 5)), np.zeros((1, 3, mask.shape[1], 2))]

    decoder = Decoder(step, INFO, 40)
    decoder.advance()
    decoder.repeat()
    decoder.advance()
    first, second = (1, 41, (1, 3, 40, 2)), (1, 42, (1, 3, 41, 2))
    assert met == [(40, 40, (1, 3, 0, 2)), first, first, second]
