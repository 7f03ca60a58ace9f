"""Check that twenty steps give PyTorch's losses, for each optimizer and each ONNX exporter."""

import copy
import itertools
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

import plait
from bench.training.networks import SUBJECTS, Subject

_STEPS = 20
_BATCH = 8
_TOLERANCE = 1e-3
_RECIPES: dict[str, dict[str, Any]] = {
    "sgd": {"optimizer": "sgd", "learning_rate": 0.1},
    "momentum": {"optimizer": "sgd", "learning_rate": 0.03, "momentum": 0.9},
    "adam": {"optimizer": "adam", "learning_rate": 0.003},
}


def exported(subject: Subject, path: Path, *, by_dynamo: bool) -> Any:
    torch.manual_seed(0)
    network = subject.network().eval()
    # For one sample, so that plait has to widen the batch too.
    torch.onnx.export(network, (subject.inputs(1),), path, dynamo=by_dynamo, verbose=False)
    return network


def losses(subject: Subject, network: Any, path: Path, recipe: dict[str, Any]) -> Any:
    """A row for each step: plait's loss and PyTorch's."""
    trainer = plait.Trainer(path, loss="cross_entropy", **recipe)
    rate = recipe["learning_rate"]
    if recipe["optimizer"] == "adam":
        optimizer = torch.optim.Adam(network.parameters(), rate)
    else:
        optimizer = torch.optim.SGD(network.parameters(), rate, recipe.get("momentum", 0))
    batches = [
        (subject.inputs(_BATCH), torch.randint(subject.classes, (_BATCH,))) for _ in range(3)
    ]
    rows = []
    for x, labels in itertools.islice(itertools.cycle(batches), _STEPS):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(x), labels)
        loss.backward()
        optimizer.step()
        rows.append((trainer.step([x.numpy()], [labels.numpy()]), loss.item()))
    return torch.tensor(rows)


def main() -> int:
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for (name, subject), by_dynamo in itertools.product(SUBJECTS.items(), (False, True)):
            path = Path(folder, f"{name}.onnx")
            network = exported(subject, path, by_dynamo=by_dynamo)
            for title, recipe in _RECIPES.items():
                ours, theirs = losses(subject, copy.deepcopy(network), path, recipe).T
                apart = (ours - theirs).abs().max().item()
                worst = max(worst, apart)
                print(
                    f"{name}, {'dynamo' if by_dynamo else 'TorchScript'}, {title}: "
                    f"from {ours[0]:.3f} to {ours[-1]:.3f}, at most {apart:.1e} from PyTorch"
                )
    return int(worst > _TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
