"""A user of onert's Python package, which runs on whichever libonert.so the loader finds.

python onert_client.py FILE replaces the calls that are pickled in FILE by their results.
"""

import pickle
import sys
from pathlib import Path

import onert
from onert.experimental import train


def infer(model, *inputs):
    session = onert.infer.session(model)
    return [output.copy() for output in session.infer(list(inputs))]


def fit(model, images, labels, *, optimizer="sgd", loss="mse", reduction="mean", learners=-1, **io):
    """Three steps on one batch, then an evaluation. Returns the four losses."""
    session = train.session(model)
    chosen = {"sgd": train.optimizer.SGD, "adam": train.optimizer.Adam}[optimizer](0.01)
    chosen.nums_trainable_ops = learners
    kind = {"mse": train.losses.MeanSquaredError, "cce": train.losses.CategoricalCrossentropy}
    session.compile(chosen, kind[loss](reduction), batch_size=len(images))
    if "resume" in io:
        session.train_import_checkpoint(io["resume"])
    losses = [session.train_step([images], [labels])["loss"][0] for _ in range(3)]
    if "checkpoint" in io:
        session.train_export_checkpoint(io["checkpoint"])
    if "export" in io:
        session.train_export_circle(io["export"])
    return losses + session.eval_step([images], [labels])["loss"]


def stored_settings(model):
    info = train.session(model).train_info
    codes = (info.loss_info.loss, info.loss_info.reduction_type, info.opt)
    return (info.learning_rate, info.batch_size, *map(int, codes), info.num_of_trainable_ops)


def is_plait():
    return "libnnfw-dev" in Path("/proc/self/maps").read_text()


if __name__ == "__main__":
    file = Path(sys.argv[1])
    calls = pickle.loads(file.read_bytes())
    results = [globals()[name](*given, **keywords) for name, given, keywords in calls]
    file.write_bytes(pickle.dumps((is_plait(), results)))
