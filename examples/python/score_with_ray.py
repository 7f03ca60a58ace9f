"""Score a data set on two workers with Ray Data: score_with_ray.py MODEL

The model reaches each worker as a pickle, so no other machine needs its file.
"""

import os
import sys
from typing import Any

import numpy as np
import ray

import plait


class Scorer:
    def __init__(self, model: plait.Model) -> None:
        self.model = model

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        (scores,) = self.model.run(batch["data"])  # a batch of any size resizes the input
        return {"label": scores.argmax(axis=1), "worker": np.full(len(scores), os.getpid())}


model = plait.load(sys.argv[1], threads=1)
pictures = np.random.default_rng(0).random((1000, *model.inputs[0].shape[1:]), np.float32) * 2 - 1

ray.init(num_cpus=2, include_dashboard=False)  # ray.init("auto") joins a cluster instead
rows = (
    ray.data.from_numpy(np.array_split(pictures, 20))
    .map_batches(
        Scorer,
        fn_constructor_args=[model],
        batch_size=50,
        compute=ray.data.ActorPoolStrategy(size=2),
    )
    .take_all()
)

assert sorted(row["label"] for row in rows) == sorted(model.run(pictures)[0].argmax(axis=1))
print(f"scored {len(rows)} rows on {len({row['worker'] for row in rows})} workers")
