"""Recurrent layers against LiteRT, over several runs on changing inputs."""

import os

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from bench.libplait import Plait
from tests.differential import recurrent_generators
from tests.differential.case import GENERATORS, Case
from tests.harness import LIBRARIES

SEEDS = int(os.environ.get("PLAIT_SEEDS", "12"))
RUNS = 8
LAYERS = {
    name: encodings
    for name, (generate, encodings) in GENERATORS.items()
    if generate.__module__ == recurrent_generators.__name__
}


def make_case(operator, encoding, seed, **options):
    case = Case(operator, encoding, seed)
    GENERATORS[operator][0](case, **options)
    return case


def changing_inputs(case):
    def shuffled(values):
        return case.random.permutation(values.ravel()).reshape(values.shape)

    return [[shuffled(values) for values in case.inputs] for _ in range(RUNS)]


def flattened(runs):
    return np.concatenate([values.ravel() for run in runs for values in run]).astype(np.float64)


def litert_runs(case, feeds):
    interpreter = Interpreter(
        model_content=case.model.to_bytes(),
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
    )
    interpreter.allocate_tensors()
    runs = []
    for inputs in feeds:
        for index, values in zip(case.graph.inputs, inputs, strict=True):
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        runs.append([interpreter.get_tensor(index) for index in case.graph.outputs])
    return flattened(runs)


def plait_runs(case, feeds, backend, folder):
    path = case.model.save(folder / "layer.tflite")
    runs = []
    with Plait(LIBRARIES / "libplait.so").open(path, feeds[0], 1, backends=backend) as session:
        for inputs in feeds:
            session.feed(inputs)
            session.run()
            runs.append(session.outputs())
    return flattened(runs)


def rounding(expected):
    return 2e-5 * max(1, np.abs(expected).max())


@pytest.mark.parametrize(
    ("operator", "encoding"), [(name, each) for name in LAYERS for each in LAYERS[name]]
)
def test_state_carries_over(operator, encoding, tmp_path):
    for seed in range(SEEDS):
        case = make_case(operator, encoding, seed)
        feeds = changing_inputs(case)
        expected = litert_runs(case, feeds)
        assert len(np.unique(expected)) > 2, f"seed {seed} shows nothing"
        cpu, reference = (plait_runs(case, feeds, name, tmp_path) for name in ("cpu", "reference"))
        allowed = 1 if case.is_quantized else rounding(expected)
        for got in (cpu, reference):
            assert np.abs(got - expected).max() <= allowed, f"seed {seed}"
        assert not case.is_quantized or np.array_equal(cpu, reference), f"seed {seed}"


@pytest.mark.parametrize("stored_as", [np.int8, np.uint8])
@pytest.mark.parametrize("operator", LAYERS)
def test_hybrid_layers_are_as_exact_as_float_ones(operator, stored_as, tmp_path):
    """LiteRT quantizes a hybrid layer's inputs, so its float layer is the stricter oracle."""
    for seed in range(SEEDS // 2):
        hybrid = make_case(operator, "float32", seed, stored_as=stored_as)
        feeds = changing_inputs(hybrid)
        exact = litert_runs(make_case(operator, "float32", seed), feeds)
        for backend in ("cpu", "reference"):
            got = plait_runs(hybrid, feeds, backend, tmp_path)
            assert np.abs(got - exact).max() <= rounding(exact), f"seed {seed} on {backend}"


def test_the_basic_lstm_kernel(tmp_path):
    for seed in range(SEEDS // 2):
        case = Case("LSTM", "float32", seed)
        recurrent_generators.basic_lstm(case)
        feeds = changing_inputs(case)
        expected = litert_runs(case, feeds)
        got = plait_runs(case, feeds, "cpu", tmp_path)
        assert np.abs(got - expected).max() <= rounding(expected), f"seed {seed}"


@pytest.mark.parametrize("operator", LAYERS)
def test_a_state_of_the_wrong_size_is_refused(plait, operator):
    case = make_case(operator, "float32", 0)
    next(each for each in case.graph.table.tensors if each.isVariable).shape[1] += 1
    assert "'state' is float32" in plait.fails("run", case.model, *with_inputs(case))


def test_a_cell_scale_that_is_no_power_of_two_is_refused(plait):
    case = make_case("LSTM", "int8", 0)
    cell = case.graph.table.operators[0].inputs[19]
    case.graph.table.tensors[cell].quantization.scale[0] = 3e-4
    assert "power of two" in plait.fails("run", case.model, *with_inputs(case))


def with_inputs(case):
    return [word for values in case.inputs for word in ("--input", values)]
