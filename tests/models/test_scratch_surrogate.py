from dataclasses import replace

import numpy as np
import pytest

from harness.gbm.binning import bin_data
from harness.gbm.grower import Grower
from harness.gbm.splitting import Rules
from harness.gbm.team import Team
from harness.models.base import Sample, Setup
from harness.models.registry import MODELS
from harness.models.scratch_surrogate import ScratchSurrogate


def sample(n_classes, weighted=False, rows=600):
    """Of few values, so that every library can make the same cuts."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 12, (rows, 6)).astype(np.float32)
    y = (X[:, 0] - X[:, 1] + X[:, 2] * X[:, 3] / 8 - 4) / 3 + rng.normal(size=rows)
    if n_classes:
        y = np.digitize(y, np.linspace(-3, 3, n_classes + 1)[1:-1]).astype(float)
    return Sample(X, y, rng.uniform(0.5, 1.5, rows) if weighted else None)


def distance(kind, surrogate, train, n_classes, seeds=(0,), **changes):
    """Between the mean predictions over the seeds."""
    adapter = MODELS[kind]
    params = adapter.defaults | {"learning_rate": 0.3, "max_depth": 3, "rounds": 8}
    params |= {knob: value for knob, value in changes.items() if knob in params}
    gaps = []
    for setup in (Setup(kind, n_classes, params, seed=seed) for seed in seeds):
        (model := adapter(setup)).fit(train)
        watch = Sample(train.X, train.y, None)
        gaps.append(model.predict(train.X) - next(surrogate.stages(setup, train, watch, [8])))
    return np.abs(np.mean(gaps, axis=0)).mean()


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("kind", ["lightgbm", "xgboost", "hist_gbm", "sklearn_gbm"])
def test_without_sampling_it_predicts_as_the_library_does(kind, n_classes):
    train = sample(n_classes, weighted=kind == "sklearn_gbm")
    assert distance(kind, MODELS[kind].surrogate, train, n_classes, min_samples_leaf=1) < 1e-3


@pytest.mark.parametrize("kind", ["hist_gbm", "sklearn_gbm"])
def test_drawing_columns_for_each_split_brings_it_nearer(kind):
    own = MODELS[kind].surrogate
    near, far = (
        distance(kind, surrogate, sample(0), 0, range(20), colsample=1 / 3)
        for surrogate in (own, replace(own, columns_by_split=False))
    )
    assert near < 0.7 * far


def test_each_split_draws_its_columns_evenly_and_alike_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    X, rules = rng.normal(size=(4000, 40)), Rules(2, 4, 1, 0.0, 0.0, 0.0, np.inf, split_features=1)
    derivatives = np.column_stack([X.sum(axis=1), np.ones(len(X))])

    def split_features(threads):
        with Team(threads) as team:
            data = bin_data(X, np.zeros(40, bool), 255, team)
            grower = Grower(data, None, rules, np.zeros(40, np.int64), team)
            drawn = np.ones(len(X), bool), np.arange(40)
            seeds = np.random.default_rng(1).integers(2**62, size=400).tolist()
            trees = [grower.grow(derivatives.copy(), *drawn, seed) for seed in seeds]
        return np.array([tree["feature"][:3] for tree in trees])

    features = split_features(1)
    assert (features == split_features(2)).all()
    assert np.bincount(features.ravel(), minlength=40) == pytest.approx([30] * 40, abs=20)
    assert (features[:, 1] == features[:, 2]).mean() < 0.06


@pytest.mark.parametrize(
    "changes", [{"params": {"loss": "huber"}}, {"native": {"max_bin": 7}}, {"device": "cuda"}]
)
def test_it_does_not_claim_to_imitate_what_it_lacks(changes):
    plain = Setup("xgboost", 0, {"loss": None})
    assert ScratchSurrogate().can_imitate(plain)
    assert not ScratchSurrogate().can_imitate(replace(plain, **changes))
