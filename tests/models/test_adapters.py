"""What is particular to one adapter."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from harness.models.base import Sample, Setup
from harness.models.hist_gbm import HistGBM
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.models.random_forest import RandomForest
from harness.spec.schema import Range
from tests.helpers import prepared


@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.8, 0.15, 0.05), None])
def test_catboost_starts_at_the_weighted_base_rate(shares):
    rng = np.random.default_rng(0)
    y = rng.choice(list("abc")[: len(shares)], 400, p=shares) if shares else rng.normal(50, 1, 400)
    frame = pd.DataFrame({"x": rng.normal(size=400), "w": rng.integers(1, 9, 400), "y": y})
    data = prepared(frame, weight="w").data
    configs = ModelConfig("catboost", {"rounds": 1, "learning_rate": 1e-4}), ModelConfig("constant")
    found, expected = (TrainingSet.of(data, c, 0).fit({}).predict(data.features) for c in configs)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_hist_gbm_shares_bins_only_while_the_library_is_as_expected(monkeypatch):
    def fit():
        X = np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32)
        sample = Sample(X, X[:, 0].astype(float), None)
        model = HistGBM(Setup("hist_gbm", 0, HistGBM.defaults | {"rounds": 3}))
        model.fit(sample)
        return model.predict(X).tolist(), list(sample.cache)

    expected, cached = fit()
    assert cached == ["hist_gbm"]
    usual = HistGradientBoostingRegressor._bin_data
    monkeypatch.setattr(
        HistGradientBoostingRegressor, "_bin_data", lambda *args, **keys: usual(*args, **keys)
    )
    assert fit() == (expected, [])


@pytest.mark.parametrize("n_classes", [0, 2, 30])
@pytest.mark.parametrize(
    "knobs", [{}, {"min_samples_leaf": 10}, {"subsample": 0.3}, {"max_leaves": 50}]
)
def test_the_forests_memory_estimate_is_near_its_size_on_noise(n_classes, knobs):
    rng, fixed = np.random.default_rng(0), {"rounds": 3} | knobs
    y = rng.integers(0, n_classes or 10**6, 3000).astype(float)
    forest = RandomForest(Setup("", n_classes, RandomForest.defaults_for(n_classes, 4) | fixed))
    forest.fit(Sample(rng.normal(size=(3000, 4)).astype(np.float32), y, None))
    estimate = RandomForest.fit_bytes(fixed, {}, 3000, n_classes)
    assert 0.85 < estimate / len(pickle.dumps(forest)) < 1.5


def test_the_forests_memory_estimate_takes_the_largest_forest_of_a_space():
    space = {"rounds": Range(low=10, high=900), "max_depth": [4, None], "min_samples_leaf": [9, 3]}
    largest = RandomForest.fit_bytes({"rounds": 900, "min_samples_leaf": 3}, {}, 10**5, 2)
    assert RandomForest.fit_bytes({}, space, 10**5, 2) == largest
