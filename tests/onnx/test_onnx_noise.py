"""The operators that draw random numbers."""

import math

import numpy as np
import pytest
from onnx import TensorProto

from tests.onnx.models import declared, graph, library, model, node, one_node, refusal, run

MANY = np.zeros((100, 200), np.float32)


def split_mix(state, count):
    """The words, one after the other."""
    for _ in range(count):
        word = state = (state + 0x9E3779B97F4A7C15) % 2**64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        yield word ^ word >> 31


def largest_gap(numbers, distribution):
    """Kolmogorov and Smirnov's statistic. Among MANY, one sample in a thousand exceeds 0.014."""
    expected = np.vectorize(distribution)(np.sort(numbers, axis=None))
    return np.abs(expected - np.linspace(0, 1, numbers.size)).max()


@pytest.mark.parametrize("options", [{}, {"backends": "reference", "optimize": "off"}])
def test_each_run_goes_on_where_the_last_one_stopped(tmp_path, options):
    path = tmp_path / "noise.onnx"
    noise = one_node("RandomUniformLike", MANY, is_open=True, seed=0.0)
    path.write_bytes(noise.SerializeToString())
    with library().open(path, [MANY], 1, **options) as session:
        drawn = [session.call([MANY[:rows, :3]])[0].ravel() for rows in (2, 2, 0, 5)]
    assert np.concatenate(drawn).tolist() == [(word >> 40) / 2**24 for word in split_mix(0, 27)]


def test_uniform_numbers_fill_their_range():
    (y,) = run(model(graph([node("RandomUniform", "", shape=MANY.shape, low=-1.0, high=3.0)])))
    assert y.shape == MANY.shape
    assert largest_gap(y, lambda x: (x + 1) / 4) < 0.014


def test_normal_numbers_have_their_mean_and_scale():
    (y,) = run(one_node("RandomNormalLike", MANY, mean=2.0, scale=3.0), MANY)
    assert largest_gap(y, lambda x: (1 + math.erf((x - 2) / 3 / math.sqrt(2))) / 2) < 0.014


def test_bernoulli_gives_one_with_each_probability():
    chances = np.tile(np.array([0, 0.3, 1], np.float32), (10_000, 1))
    (y,) = run(one_node("Bernoulli", chances, dtype=TensorProto.INT32), chances)
    assert y.dtype == np.int32
    assert y.mean(axis=0).tolist() == [0, pytest.approx(0.3, abs=0.02), 1]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_type_is_that_of_the_input(dtype):
    x = np.zeros((), dtype)
    (y,) = run(one_node("RandomNormalLike", x), x)
    assert (y.dtype, y.shape) == (dtype, ())


@pytest.mark.parametrize(("seed", "correlation"), [({}, 0), ({"seed": 4.0}, 1)])
def test_two_operators_agree_only_if_they_share_a_seed(seed, correlation):
    nodes = [node("RandomNormal", "", name, shape=[MANY.size], **seed) for name in "ab"]
    a, b = run(model(graph(nodes, outputs="ab")))
    assert np.corrcoef(a, b)[0, 1] == pytest.approx(correlation, abs=0.03)


def test_each_turn_of_a_loop_draws_anew():
    body = graph(
        [node("RandomUniform", "", "noise", shape=[2], seed=0.0), node("Identity", "go", "again")],
        [declared("turn", [], np.int64), declared("go", [], bool)],
        ["again", "noise"],
    )
    (y,) = run(model(graph([node("Loop", "turns,", body=body)], turns=np.int64(3))))
    assert y.ravel().tolist() == [(word >> 40) / 2**24 for word in split_mix(0, 6)]


def test_a_negative_length_is_refused():
    assert "negative" in refusal(model(graph([node("RandomNormal", "", shape=[-1, -2])])))


@pytest.mark.parametrize(("seed", "repeats"), [({}, False), ({"seed": 4.0}, True)])
@pytest.mark.parametrize("operator", ["RandomNormal", "RandomUniform"])
def test_sessions_repeat_each_other_only_with_a_seed(operator, seed, repeats):
    noise = model(graph([node(operator, "", shape=[8], **seed)]))
    assert np.array_equal(run(noise), run(noise)) == repeats


def test_compare_gives_both_sides_the_same_numbers(plait):
    noise = one_node("RandomNormalLike", MANY).SerializeToString()
    plait.succeeds("compare", noise)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_multinomial_draws_each_class_by_its_chance(dtype):
    chances = np.float32([[0, 0.1, 0.6, 0, 0.3, 0], [0.5, 0, 0, 0.25, 0, 0.25]])
    with np.errstate(divide="ignore"):
        logits = np.log(chances) + np.float32([[200], [-200]])
    to = {} if dtype == np.int32 else {"dtype": TensorProto.INT64}
    case = one_node("Multinomial", logits, is_open=True, sample_size=20_000, seed=1.0, **to)
    (y,) = run(case, logits)
    assert (y.dtype, y.shape) == (dtype, (2, 20_000))
    shares = np.array([np.bincount(row, minlength=6) for row in y]) / 20_000
    np.testing.assert_allclose(shares, chances, atol=0.014)
    assert not shares[chances == 0].any()
    assert run(case, logits[:0])[0].shape == (0, 20_000)


def test_multinomial_gives_a_class_even_for_nan():
    logits = np.float32([[np.nan, 0, 0], [-np.inf] * 3])
    (y,) = run(one_node("Multinomial", logits, sample_size=9), logits)
    assert set(y.flat) <= {0, 1, 2}
