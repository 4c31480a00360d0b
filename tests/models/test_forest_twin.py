from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

from harness.models import forest_twin
from harness.models.base import Sample, Setup
from harness.models.random_forest import RandomForest


@given(
    seed=st.integers(0, 10_000),
    n_features=st.integers(1, 4),
    depth=st.integers(1, 12),
    leaf_rows=st.integers(1, 20),
    missing=st.sampled_from([0, 0.2]),
)
def test_on_few_values_it_grows_scikit_learns_tree(seed, n_features, depth, leaf_rows, missing):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 63, (200, n_features)).astype(np.float32) ** 2
    y, bag = np.sin(X[:, 0] / 500) + rng.normal(size=200), rng.poisson(1, 200)
    X[rng.random(X.shape) < missing] = np.nan
    votes, limits = np.zeros((200, 1)), forest_twin.Limits(depth, leaf_rows, n_features)
    next(forest_twin.vote(forest_twin.ranked(X, y, 0), iter([bag]), limits, X, votes, seed))
    tree = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=leaf_rows, random_state=0)
    expected = tree.fit(X, y, sample_weight=bag).predict(X)
    # Features that part the bag alike can part other rows differently.
    compared = (bag > 0) | (n_features == 1)
    np.testing.assert_allclose(votes[compared, 0], expected[compared], atol=1e-9)


def samples(n_classes, weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 8)).astype(np.float32)
    X[:, 3], X[:, 4], X[:, 5] = X[:, 3] > 1, 0, np.maximum(X[:, 5] - 1, 0)
    y = X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] + X[:, 5] + rng.normal(size=1200)
    X[(y > 0) & (rng.random(1200) < 0.2), 1] = np.nan
    if n_classes:
        y = np.digitize(y, np.linspace(-2, 2, n_classes + 1)[1:-1]).astype(float)
    weights = (1 + 4 * (y[:600] > 0)) / (1 + 4 * (y[:600] > 0)).mean() if weighted else None
    return Sample(X[:600], y[:600], weights), Sample(X[600:], y[600:], None)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize(
    ("params", "weighted"),
    [
        ({}, False),
        ({"colsample": 0.1, "min_samples_leaf": 5}, True),
        ({"colsample": 0.5, "subsample": 0.3, "max_depth": 4}, False),
    ],
)
def test_it_is_as_near_to_the_forest_as_another_seed_is(n_classes, params, weighted):
    train, watch = samples(n_classes, weighted)
    params = RandomForest.defaults_for(n_classes, 8) | {"rounds": 60} | params
    setups = [Setup("random_forest", n_classes, params, seed=seed) for seed in range(4)]
    twins = [next(RandomForest.surrogate.stages(setup, train, watch, [60])) for setup in setups]
    forests = list(map(RandomForest, setups))
    for forest in forests:
        forest.fit(train)
    real = [forest.predict(watch.X) for forest in forests]

    def distance(these, those):
        return np.mean([np.mean((a - b) ** 2) for a in these for b in those if a is not b]) ** 0.5

    assert distance(twins, real) == pytest.approx(distance(real, real), rel=0.15)


@pytest.mark.parametrize(
    ("params", "changes"),
    [
        ({"max_leaves": 4}, {}),
        ({"loss": "absolute_error"}, {}),
        ({}, {"monotonic": (1, *[0] * 7)}),
        ({}, {"native": {"bootstrap": False}}),
    ],
)
def test_settings_that_it_lacks_are_left_to_the_forest_itself(params, changes):
    setup = Setup("random_forest", 0, RandomForest.defaults_for(0, 8))
    assert RandomForest.surrogate.can_imitate(setup)
    assert not RandomForest.surrogate.can_imitate(
        replace(setup, params=setup.params | params, **changes)
    )


def test_the_forests_own_stages_end_at_its_predictions():
    train, watch = samples(0, weighted=False)
    forest = RandomForest(
        Setup("random_forest", 0, RandomForest.defaults_for(0, 8) | {"rounds": 3})
    )
    (staged,) = forest.stages(train, watch, [3])
    np.testing.assert_allclose(staged, forest.predict(watch.X))
