"""Small float models to quantize, and the means to run and to look into what comes of them."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import plait
from tests.onnx.draft import Draft
from tests.onnx.models import declared


class Network(Draft):
    def __init__(self, shape, dtype=np.float32):
        super().__init__(0)
        self.is_open = False
        self.shape = shape
        self.x = self.input(np.zeros(shape, dtype))

    def normal(self, *shape, scale=1.0):
        return self.random.normal(0, scale, shape).astype(np.float32)

    def samples(self, count):
        return [self.normal(*self.shape) for _ in range(count)]

    def conv(self, x, inputs, outputs, size=3, group=1, **attributes):
        depth = inputs // group
        weights = self.normal(outputs, depth, size, size, scale=(depth * size * size) ** -0.5)
        bias = self.normal(outputs, scale=0.1)
        return self.add("Conv", x, weights, bias, pads=[size // 2] * 4, group=group, **attributes)

    def dense(self, x, inputs, outputs):
        product = self.add("MatMul", x, self.normal(inputs, outputs, scale=inputs**-0.5))
        return self.add("Add", product, self.normal(outputs, scale=0.1))

    def ending_in(self, output):
        self.content = self.model(output).SerializeToString()
        return self


def with_open_axes(*shape):
    """A text in the shape is an open dimension."""
    n = Network(shape=[1 if isinstance(each, str) else each for each in shape])
    n.inputs = [declared(n.x, shape)]
    return n


def classifier():
    n = Network((1, 3, 12, 12))
    x = n.add("Relu", n.conv(n.x, 3, 32, strides=[2, 2]))
    y = n.conv(n.add("Relu", n.conv(x, 32, 32, group=32)), 32, 32, size=1)
    x = n.add("MaxPool", n.add("Add", x, y), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = n.add("Concat", x, n.add("Sigmoid", n.conv(x, 32, 32)), axis=1)
    x = n.add("Flatten", n.add("GlobalAveragePool", n.conv(x, 64, 64, size=1)))
    return n.ending_in(n.add("Softmax", n.dense(x, 64, 10)))


def encoder():
    """One block of a transformer, whose last two tokens are masked."""
    n = Network((1, 8, 64))
    queries, keys, values = (n.dense(n.x, 64, 64) for _ in range(3))
    scores = n.add("MatMul", queries, n.add("Transpose", keys, perm=[0, 2, 1]))
    mask = np.float32([0] * 6 + [np.finfo(np.float32).min] * 2)
    weights = n.add("Softmax", n.add("Add", n.add("Div", scores, np.float32(8)), mask))
    x = n.add("Add", n.x, n.dense(n.add("MatMul", weights, values), 64, 64))
    x = n.add("LayerNormalization", x, 1 + n.normal(64, scale=0.1))
    return n.ending_in(n.dense(n.add("Gelu", n.dense(x, 64, 128)), 128, 64))


def two_layers(first, second, bias=None):
    n = Network((1, len(first)))
    x = n.add("Relu", n.add("Gemm", n.x, first, bias))
    return n.ending_in(n.add("MatMul", x, second))


def in_plait(model, samples):
    loaded = plait.load(model)
    return np.stack([loaded.run(x)[0] for x in samples])


def in_litert(path, samples, xnnpack=True):
    kernels = OpResolverType.AUTO if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    outputs = []
    for x in samples:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
    return np.stack(outputs)


def error_of(actual, expected):
    return np.linalg.norm(actual.astype(np.float64) - expected) / np.linalg.norm(expected)


def operators_in(path):
    """Each one's name, its inputs and its outputs."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    names = {code: name for name, code in vars(schema.BuiltinOperator).items()}
    tensors = model.subgraphs[0].tensors
    return [
        (
            names[model.operatorCodes[each.opcodeIndex].builtinCode],
            [tensors[i] for i in each.inputs if i >= 0],
            [tensors[i] for i in each.outputs],
        )
        for each in model.subgraphs[0].operators
    ]


def encoding_of(tensor):
    return tensor.quantization.scale.tolist(), tensor.quantization.zeroPoint.tolist()
