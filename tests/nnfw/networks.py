"""Small float networks, of operators that onert trains too."""

import numpy as np

from tflite_writer import CircleModel

IMAGE = (6, 6, 2)
CLASSES = 3
STEPS = {"stride_w": 1, "stride_h": 1, "padding": "SAME"}


def classifier(seed=0, blocks=2, ends_in_softmax=True, kind=CircleModel, width=4):
    """Its convolutions share one tensor of zeros for their biases, as a converter's would."""
    random = np.random.default_rng(seed)
    model = kind()
    graph = model.main
    maps = (1, *IMAGE[:2], width)

    def weights(*shape):
        spread = np.prod(shape[1:]) ** -0.5
        return graph.constant(random.normal(0, spread, shape).astype(np.float32))

    def layer(operator, inputs, shape, **options):
        result = graph.tensor(f"{operator}_{len(graph.table.operators)}", shape)
        graph.operator(operator, inputs, [result], **options)
        return result

    x = graph.input("image", (1, *IMAGE))
    zeros = graph.constant(np.zeros(width, np.float32))
    relu = {"fused_activation_function": "RELU", **STEPS}
    x = layer("CONV_2D", [x, weights(width, 3, 3, IMAGE[2]), zeros], maps, **relu)
    for _ in range(blocks):
        spatial = [x, weights(1, 3, 3, width), zeros]
        inner = layer("DEPTHWISE_CONV_2D", spatial, maps, depth_multiplier=1, **relu)
        inner = layer("CONV_2D", [inner, weights(width, 1, 1, width), zeros], maps, **STEPS)
        x = layer("ADD", [x, inner], maps)
    pooling = {"filter_width": 2, "filter_height": 2, "stride_w": 2, "stride_h": 2}
    x = layer("MAX_POOL_2D", [x], (1, 3, 3, width), padding="VALID", **pooling)
    flat = [1, 9 * width]
    x = layer("RESHAPE", [x, graph.constant(flat)], flat, new_shape=flat)
    x = layer("FULLY_CONNECTED", [x, weights(CLASSES, flat[1]), weights(CLASSES)], (1, CLASSES))
    if ends_in_softmax:
        x = layer("SOFTMAX", [x], (1, CLASSES), beta=1.0)
    graph.outputs.append(x)
    return model


def examples(count, seed=1):
    """Images, and their classes as one-hot rows."""
    random = np.random.default_rng(seed)
    labels = np.eye(CLASSES, dtype=np.float32)[random.integers(CLASSES, size=count)]
    return random.normal(size=(count, *IMAGE)).astype(np.float32), labels
