"""The compiled forest of `forest_twin.py` as a surrogate for scikit-learn's."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from harness.arrays import Array
from harness.metrics import as_output
from harness.models.base import Cost, Sample, Setup, Surrogate
from harness.models.estimator import n_drawn


class ForestSurrogate(Surrogate):
    name: ClassVar[str] = "a compiled twin of the forest"
    cost: ClassVar[Cost] = Cost(5e-5, 35e-9)

    def can_imitate(self, setup: Setup) -> bool:
        unusual = setup.params["max_leaves"] or setup.monotonic or setup.native
        return setup.has_usual_loss and not unusual

    def stages(
        self, setup: Setup, train: Sample, watch: Sample, rounds: Sequence[int]
    ) -> Iterator[Array]:
        from harness.models import forest_twin

        params, n_classes = setup.params, setup.n_classes
        if "ranks" not in train.cache:
            train.cache["ranks"] = forest_twin.ranked(train.X, train.y, n_classes)
        n_rows, n_features = train.X.shape
        limits = forest_twin.Limits(
            depth=params["max_depth"] or n_rows,
            leaf_rows=params["min_samples_leaf"],
            features=n_drawn(params["colsample"], n_features),
        )
        votes = np.zeros((len(watch.y), n_classes if n_classes > 2 else 1))
        bags = _bags(setup, train)
        trees = forest_twin.vote(train.cache["ranks"], bags, limits, watch.X, votes, setup.seed)
        for count, _ in enumerate(trees, 1):
            if count in rounds:
                yield as_output((votes if n_classes > 2 else votes[:, 0]) / count, n_classes)

    def warm_up(self) -> None:
        sample = Sample(np.eye(2, dtype=np.float32), np.arange(2.0), None)
        params = dict.fromkeys(
            ["rounds", "max_depth", "subsample", "colsample", "min_samples_leaf"], 1
        )
        next(self.stages(Setup("random_forest", 0, params), sample, sample, [1]))


def _bags(setup: Setup, train: Sample) -> Iterator[Array]:
    """How often each tree draws each row; as in scikit-learn, weights are chances."""
    n_rows, rng = len(train.y), np.random.default_rng(setup.seed)
    size = max(1, int(setup.params["subsample"] * n_rows))
    chances = None if train.weights is None else train.weights / train.weights.sum()
    for _ in range(setup.params["rounds"]):
        yield np.bincount(rng.choice(n_rows, size, p=chances), minlength=n_rows)
