"""Recurrent layers. Their tests over several runs are in test_recurrent.py."""

import numpy as np

from tests.differential.case import FLOAT, generates
from tflite_writer import Quantization

# With NONE, LiteRT's LSTM multiplies the output gate by stale scratch instead of the cell state.
LSTM_ACTIVATIONS = ("TANH", "TANH", "RELU", "RELU6", "RELU_N1_TO_1")
ACTIVATIONS = (*LSTM_ACTIVATIONS, "NONE")


class Layer:
    """Makes a layer's operands. A float layer's matrices have values that int8 holds exactly, so
    that `stored_as` changes only how they are stored."""

    def __init__(self, case, stored_as=None):
        self.case, self.graph, self.stored_as = case, case.graph, stored_as
        self.batch = case.number(1, 3)
        self.units = case.number(6, 40)
        self.time_major = case.flip()
        steps = case.number(1, 5)
        self.leading = [steps, self.batch] if self.time_major else [self.batch, steps]
        if "SEQUENCE" not in case.operator:
            self.leading = [self.batch]

    def input(self, features):
        x = self.case.input([*self.leading, features])
        if not self.case.is_quantized:
            self.case.inputs[-1] /= 3
        return x

    def weights(self, *shape, dtype=np.int8):
        most = np.iinfo(dtype).max if self.case.is_quantized else 127
        steps = self.case.random.integers(-most, most + 1, shape)
        reach = self.case.random.uniform(0.6, 1.2) / np.sqrt(shape[-1] if shape[1:] else 2)
        scale = np.float32(reach / most)
        if self.case.is_quantized:
            return self.graph.constant(steps.astype(dtype), Quantization(scale))
        if self.stored_as:
            stored = steps.astype(np.int8).view(self.stored_as)
            return self.graph.constant(stored, Quantization(scale))
        return self.graph.constant((steps * scale).astype(np.float32))

    def bias(self, count):
        if self.case.is_quantized:
            return self.graph.constant(self.case.values([count], np.int32) * 5, Quantization(1e-4))
        return self.graph.constant(self.case.values([count]) / 6)

    def norm(self):
        if self.case.is_quantized:
            return self.weights(self.units, dtype=np.int16)
        return self.bias(self.units)

    def state(self, width, quantization=None, dtype=None):
        shape = [self.batch, width]
        index = self.graph.tensor("state", shape, dtype or self.case.dtype, quantization)
        self.graph.table.tensors[index].isVariable = True
        return index

    def emit_both_ways(self, inputs, merged, **options):
        outputs = [self.graph.output(name, ()) for name in ["y", "backward"][: 2 - merged]]
        options |= {"merge_outputs": merged, "time_major": self.time_major}
        self.graph.operator(self.case.operator, inputs, outputs, **options)


class LstmLayer(Layer):
    def __init__(self, case, stored_as):
        super().__init__(case, stored_as)
        self.coupled, self.has_peepholes, self.is_projected = case.flip(), case.flip(), case.flip()
        # LiteRT's integer peepholes take the number of outputs for that of the units.
        may_narrow = self.is_projected and not (case.is_quantized and self.has_peepholes)
        self.outputs = case.number(1, self.units) if may_narrow else self.units
        activation = "TANH" if case.is_quantized else case.pick(*LSTM_ACTIVATIONS)
        self.options = {
            "fused_activation_function": activation,
            "cell_clip": case.pick(0.0, 0.7),
            "proj_clip": case.pick(0.0, 0.4),
        }

    def gates(self, make):
        return [None if self.coupled else make(), make(), make(), make()]

    def matrices(self, columns):
        return self.gates(lambda: self.weights(self.units, columns))

    def parameters(self, features):
        peepholes = [None] * 3
        if self.has_peepholes:
            peepholes = self.gates(lambda: self.weights(self.units, dtype=np.int16))[:3]
        projection = [None, None]
        if self.is_projected:
            bias = self.bias(self.outputs) if self.case.flip() else None
            projection = [self.weights(self.outputs, self.units), bias]
        return [
            *self.matrices(features),
            *self.matrices(self.outputs),
            *peepholes,
            *self.gates(lambda: self.bias(self.units)),
            *projection,
        ]


@generates("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", encodings=(*FLOAT, "int8"))
def lstm(case, stored_as=None):
    layer = LstmLayer(case, stored_as)
    features = case.number(1, 30)
    hidden = case.quantization(reach=1)
    inputs = [layer.input(features), *layer.parameters(features)]
    inputs.append(layer.state(layer.outputs, hidden))
    cell = Quantization(2.0 ** -case.number(9, 15)) if case.is_quantized else None
    inputs.append(layer.state(layer.units, cell, np.int16 if cell else None))
    inputs += layer.gates(layer.norm) if case.flip() else [None] * 4
    if case.operator != "LSTM":
        layer.options["time_major"] = layer.time_major
    case.emit(inputs, hidden, **layer.options)
    if case.is_quantized:
        inner = [Quantization(case.random.uniform(2e-4, 5e-4)) for _ in range(4)]
        inner.append(case.quantization(reach=1) if layer.is_projected else hidden)
        case.graph.table.operators[-1].intermediates = [
            case.graph.tensor("inner", [0], np.int8 if each is inner[4] else np.int16, each)
            for each in inner
        ]


def basic_lstm(case):
    layer = Layer(case)
    features, units = case.number(1, 30), layer.units
    inputs = [layer.input(features), layer.state(units), layer.weights(4 * units, features + units)]
    inputs += [layer.bias(4 * units), layer.state(units)]
    outputs = [case.graph.output(name, ()) for name in ("hidden", "cell", "joined", "sums")]
    case.graph.operator("LSTM", inputs, outputs, kernel_type=1, fused_activation_function="TANH")


@generates("BIDIRECTIONAL_SEQUENCE_LSTM", encodings=FLOAT)
def bidirectional_lstm(case, stored_as=None):
    layer = LstmLayer(case, stored_as)
    features = case.number(1, 12)
    inputs = [layer.input(features), *layer.parameters(features), *layer.parameters(features)]
    inputs += [layer.state(width) for width in [layer.outputs, layer.units] * 2]
    auxiliary = case.pick(None, "weighted", "backward")
    inputs.append(auxiliary and layer.input(features))
    for _ in range(2):
        inputs += layer.matrices(features) if auxiliary == "weighted" else [None] * 4
    # LiteRT misplaces the state of all but the first item of a merged, batch-major layer.
    merged = case.flip() and (layer.time_major or layer.batch == 1)
    layer.emit_both_ways(inputs, merged, **layer.options)


def rnn_parameters(layer, features):
    units = layer.units
    matrices = [layer.weights(units, features), layer.weights(units, units)]
    return [*matrices, layer.bias(units), layer.state(units)]


@generates("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN", encodings=FLOAT)
def rnn(case, stored_as=None):
    layer = Layer(case, stored_as)
    features = case.number(1, 30)
    options = {} if case.operator == "RNN" else {"time_major": layer.time_major}
    inputs = [layer.input(features), *rnn_parameters(layer, features)]
    case.emit(inputs, fused_activation_function=case.pick(*ACTIVATIONS), **options)


@generates("BIDIRECTIONAL_SEQUENCE_RNN", encodings=FLOAT)
def bidirectional_rnn(case, stored_as=None):
    layer = Layer(case, stored_as)
    features = case.number(1, 12)
    inputs = [layer.input(features)]
    inputs += rnn_parameters(layer, features) + rnn_parameters(layer, features)
    # Unless it is time-major, LiteRT's backward layer ignores an input of its own.
    auxiliary = case.pick(None, "weighted", "backward" if layer.time_major else None)
    inputs.append(auxiliary and layer.input(features))
    for _ in range(2):
        inputs.append(layer.weights(layer.units, features) if auxiliary == "weighted" else None)
    layer.emit_both_ways(inputs, case.flip(), fused_activation_function=case.pick(*ACTIVATIONS))


@generates("SVDF", encodings=(*FLOAT, "int8"))
def svdf(case, stored_as=None):
    layer = Layer(case, stored_as)
    features, rank, length = case.number(1, 30), case.number(1, 3), case.number(1, 6)
    filters = layer.units * rank
    memory = (Quantization(4e-3), np.int16) if case.is_quantized else ()
    inputs = [
        layer.input(features),
        layer.weights(filters, features),
        layer.weights(filters, length, dtype=np.int16),
        layer.bias(layer.units) if case.flip() else None,
        layer.state(filters * length, *memory),
    ]
    activation = "RELU" if case.is_quantized else case.pick(*ACTIVATIONS)
    case.emit(inputs, rank=rank, fused_activation_function=activation)
