"""Holds a Trainer's gradients to finite differences of the reference back end's outputs.

A model is given as a function from changes of its weights, by name, to its file's bytes.
PLAIT_SEEDS sets how many models of each kind.
"""

import os

import numpy as np

import plait

SEEDS = range(int(os.environ.get("PLAIT_SEEDS", "4")))
_RATE = 1024  # so that a weight's own rounding is small beside its step
_NUDGE = 1e-3


def outputs_of(content, inputs):
    model = plait.load(content, backends="reference", optimize=False, threads=1)
    return model.run(*inputs)


def squared_error(outputs, targets):
    pairs = zip(outputs, targets, strict=True)
    return sum(np.mean((y.astype(np.float64) - t) ** 2) for y, t in pairs if t is not None)


def gradients_of(path, inputs, targets, **options):
    """The loss, and its gradient by each weight."""
    trainer = plait.Trainer(path, loss="squared_error", learning_rate=_RATE, **options)
    before = trainer.weights()
    loss = trainer.step(inputs, targets)
    after = trainer.weights()
    return loss, {name: (before[name].astype(np.float64) - after[name]) / _RATE for name in before}


def smooth_target(y, neighbours, random):
    """Near y, but equal to it wherever a nudge crosses a kink, which has no one slope."""
    if y.dtype != np.float32 or y.size == 0:
        return None
    error = random.normal(0, 1, y.shape)
    for below, above in neighbours:
        bend = np.abs(above.astype(np.float64) - y - y + below)
        error = np.where(bend > 0.01 * np.abs(above - below) + 2**-18 * np.abs(y).max(), 0, error)
    return (y + error).astype(np.float32)


def check_gradients(file_with, inputs, path, random):
    """Returns how many weights have a gradient that is not zero."""
    path.write_bytes(file_with({}))
    outputs = outputs_of(file_with({}), inputs)
    weights = plait.Trainer(path).weights()
    directions = {name: random.normal(0, 1, weight.shape) for name, weight in weights.items()}
    nudged = {
        name: [outputs_of(file_with({name: way * step}), inputs) for step in (-_NUDGE, _NUDGE)]
        for name, way in directions.items()
    }
    if not all(np.isfinite(y).all() for pair in nudged.values() for run in pair for y in run):
        return 0
    targets = [
        smooth_target(y, [(below[i], above[i]) for below, above in nudged.values()], random)
        for i, y in enumerate(outputs)
    ]
    if all(each is None for each in targets):
        return 0
    loss, gradients = gradients_of(path, inputs, targets)
    np.testing.assert_allclose(loss, squared_error(outputs, targets), rtol=1e-3, atol=1e-9)
    # What the outputs' own rounding does to a difference.
    noise = max(np.abs(t).max() for t in targets if t is not None) * 2**-22 / _NUDGE
    for name, gradient in gradients.items():
        slope = sum(
            np.mean((y - t.astype(np.float64)) * (above - below)) / _NUDGE
            for y, t, below, above in zip(outputs, targets, *nudged[name], strict=True)
            if t is not None
        )
        error = np.sum(gradient * directions[name]) - slope
        assert abs(error) <= 2e-3 * np.linalg.norm(gradient) + noise, name
    check_copies(path, inputs, targets, gradients)
    return sum(gradient.any() for gradient in gradients.values())


def check_copies(path, inputs, targets, gradients):
    """Two batches together give the mean of their gradients, though the file takes only one."""
    if not all(x.ndim > 0 and x.size > 0 for x in inputs):
        return
    others = [x * np.float32(0.75) if x.dtype == np.float32 else x for x in inputs]
    try:
        _, second = gradients_of(path, others, targets, backends="reference")
    except plait.RunError:  # they lie outside the operator's domain
        return
    both = [np.concatenate(pair) for pair in zip(inputs, others, strict=True)]
    twice = [None if t is None else np.concatenate([np.atleast_1d(t)] * 2) for t in targets]
    _, together = gradients_of(path, both, twice, threads=3)
    for name, gradient in together.items():
        mean = (gradients[name] + second[name]) / 2
        size = max(np.abs(gradients[name]).max(), np.abs(second[name]).max())
        np.testing.assert_allclose(gradient, mean, rtol=0, atol=1e-3 * size + 1e-7, err_msg=name)
