"""Random models of the custom operators that make a speech model's features."""

import numpy as np
from flatbuffers import flexbuffers

from tests.differential.case import FLOAT, generates


def emit_custom(case, inputs, **options):
    output = case.graph.output("y", ())
    case.graph.custom_operator(case.operator, inputs, [output], flexbuffers.Dumps(options))


@generates("AudioSpectrogram", encodings=FLOAT)
def audio_spectrogram(case):
    window = case.pick(2, 64, 480, case.number(3, 700))
    samples = window + case.pick(-1, 0, case.number(1, 2000), case.number(1, 2000))
    emit_custom(
        case,
        [case.input([samples, case.number(1, 3)])],
        window_size=window,
        stride=case.pick(160, case.number(1, 2 * window)),
        magnitude_squared=case.flip(),
    )


@generates("Mfcc", encodings=FLOAT)
def mfcc(case):
    """With few bins, some bands are empty."""
    powers = case.input([case.number(1, 2), case.number(1, 9), case.pick(17, 129, 257, 513, 201)])
    case.inputs[0] **= 2
    case.inputs[0][0, 0] *= case.pick(0, 1)
    rate = np.array([case.pick(8000, 16000, 44100)], np.int32)
    if case.flip():
        given = case.graph.constant(rate)
    else:
        given = case.graph.input("rate", [1], np.int32)
        case.inputs.append(rate)
    bands = case.pick(1, 13, 40, 64)
    emit_custom(
        case,
        [powers, given],
        lower_frequency_limit=case.pick(0, 20, 125.7),
        upper_frequency_limit=case.pick(3000, 4000.0, int(rate[0]) // 2),
        filterbank_channel_count=bands,
        dct_coefficient_count=case.number(1, bands),
    )
