"""One model's figures over its folds. They need no other model, so MLflow can have them early."""

import numpy as np

from harness.analysis.summary import Averages
from harness.spec.knobs import Params
from harness.study.study import Cell

COSTS = {
    "rounds": "rounds",
    "tune_seconds": "tuning time",
    "fit_seconds": "fit time",
    "predict_seconds": "prediction time",
}


def averages(cells: list[Cell], metric: str) -> Averages:
    scores = {name: [cell.scores[name] for cell in cells] for name in cells[0].scores}
    return Averages(
        mean=float(np.mean(scores[metric])),
        std=float(np.std(scores[metric], ddof=1)),
        scores={name: float(np.mean(values)) for name, values in scores.items()},
        **{name: float(np.mean([cell.cost(name) for cell in cells])) for name in COSTS},
        shared_tune_seconds=float(np.mean([cell.timing.shared_tune_seconds for cell in cells])),
    )


def typical_params(cells: list[Cell]) -> Params:
    """The middle value over the folds, or the commonest where values have no order."""
    typical = {}
    for knob in dict.fromkeys(knob for cell in cells for knob in cell.params):
        values = [cell.params.get(knob) for cell in cells]
        if all(type(value) in (int, float) for value in values):
            typical[knob] = sorted(values)[(len(values) - 1) // 2]  # type: ignore[type-var]
        else:
            texts = list(map(repr, values))  # arrays do not compare as wholes
            typical[knob] = values[texts.index(max(texts, key=texts.count))]
    return typical
