"""Our own GBM. It calls the engine directly, so that trials share their bins."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from harness.arrays import Array
from harness.errors import InputError
from harness.models.base import Booster, Cost, Sample, Setup, booster_defaults
from harness.models.native import check_names, check_needs
from harness.spec.knobs import LOSSES, Params


class ScratchGBM(Booster):
    defaults: ClassVar[Params] = booster_defaults()
    library_defaults: ClassVar[Params] = {
        "learning_rate": 0.1,
        "rounds": 100,
        "max_depth": 6,
        "l2": 0.0,
    }
    losses = LOSSES[1:]
    libraries = ("numba",)
    supports_monotonic = True
    losses_without_monotonic = ()
    check_is_complete = True
    shares_screening = True
    cost = Cost(6e-5, 1.4e-9)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.habits: Params = {}  # the engine's settings with which it imitates another library

    def fit(self, train: Sample) -> None:
        from harness.gbm.team import Team

        with Team(self.setup.threads) as team:
            training = self._start(train, team)
            for _ in islice(training, self.setup.params["rounds"]):
                pass
        self.loss, self.ensemble = training.loss, training.ensemble()

    def stages(self, train: Sample, watch: Sample, rounds: Sequence[int]) -> Iterator[Array]:
        from harness.gbm.team import Team

        with Team(self.setup.threads) as team:
            training = self._start(train, team)
            if "columns" not in watch.cache:
                watch.cache["columns"] = training.data.bins.apply(watch.X, team)
            watched = training.watch(watch.cache["columns"])
            for done in training:
                if done in rounds:
                    yield np.array(training.loss.to_prediction(watched()))
                if done == rounds[-1]:
                    return

    def predict(self, X: Any) -> Array:
        return np.asarray(self.loss.to_prediction(self.ensemble.scores(X, self.setup.threads)))

    def to_state(self) -> dict[str, Any]:
        ensemble = self.ensemble
        return {
            "start": ensemble.start,
            "roots": ensemble.roots,
            "nodes": {name: ensemble.nodes[name].copy() for name in ensemble.nodes.dtype.names},
            "bins": ensemble.bins._asdict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        from harness.gbm.binning import Bins
        from harness.gbm.ensemble import Ensemble
        from harness.gbm.tree import NODE

        nodes = np.zeros(state["roots"][-1], NODE)
        for name, values in state["nodes"].items():
            nodes[name] = values
        trees = np.split(nodes, state["roots"][1:-1])
        self.ensemble = Ensemble(state["start"], trees, Bins(**state["bins"]))
        self.loss = _estimator(self.setup).make_loss(self.setup.n_classes)

    def _start(self, train: Sample, team: Any) -> Any:
        from harness.gbm.binning import bin_data
        from harness.gbm.training import Training

        estimator, n_features = _estimator(self.setup), train.X.shape[1]
        if "bins" not in train.cache:
            categorical = np.zeros(n_features, np.bool_)
            train.cache["bins"] = bin_data(train.X, categorical, estimator.max_bins, team)
        monotonic = np.array(self.setup.monotonic or [0] * n_features, np.int64)
        settings = replace(estimator.settings(monotonic, self.setup.seed), **self.habits)
        loss = estimator.make_loss(self.setup.n_classes)
        return Training(train.cache["bins"], train.y, train.weights, loss, settings, team)

    @classmethod
    def check(cls, setup: Setup) -> None:
        allowed = ("leaf_values", "l1_regularization", "max_bins", "alpha")
        check_names(setup.native, allowed, taken=())
        has_alpha = setup.params["loss"] in ("huber", "quantile")
        check_needs(setup.native, {"`loss: huber` or `quantile`": (has_alpha, "alpha")})
        if setup.native:
            try:
                _estimator(setup)._validate_params()
            except (TypeError, ValueError) as error:
                raise InputError(str(error), "native") from None

    @classmethod
    def warm_up(cls) -> None:
        X = np.eye(300, 2, dtype=np.float32)  # enough rows for its columns to be bundled
        for n_classes in (0, 2, 3):
            model = cls(Setup("scratch_gbm", n_classes, cls.defaults | {"rounds": 1}))
            model.fit(Sample(X, np.arange(300.0) % (n_classes or 3), None))
            model.predict(X)


def _estimator(setup: Setup) -> Any:
    """An unfitted estimator, which holds and checks the settings."""
    from harness.gbm import GBMClassifier, GBMRegressor

    params = setup.params
    same = (
        "learning_rate",
        "max_depth",
        "max_leaves",
        "subsample",
        "colsample",
        "min_samples_leaf",
    )
    settings = {knob: params[knob] for knob in same} | {"l2_regularization": params["l2"]}
    if setup.n_classes:
        return GBMClassifier(**settings | setup.native)
    alpha = setup.quantile if params["loss"] == "quantile" else 0.9
    settings |= {"loss": params["loss"] or "squared_error", "alpha": alpha}
    return GBMRegressor(**settings | setup.native)
