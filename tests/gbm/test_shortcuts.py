"""Bundles, sparse rows, bounds on gains and threads save time, and must change nothing."""

import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.gbm import GBMRegressor, bundles, workspace
from harness.gbm.binning import bin_data
from harness.gbm.grower import Grower
from harness.gbm.loss_kernels import squared_derivatives
from harness.gbm.splitting import Rules
from harness.gbm.team import ALONE, BLOCK, Team
from harness.gbm.tree import add_tree
from tests.gbm.naive import naive_tree


def encoded_table(rng, n_rows):
    """One-hot columns, small integers, mostly missing and mostly zero columns, and a plain one."""
    one_hot = np.eye(5)[rng.integers(0, 5, n_rows)]
    small = rng.binomial(4, 0.5, (n_rows, 3)).astype(float)  # commonest in the middle
    small[rng.random(small.shape) < [0, 0.1, 0.7]] = np.nan
    rare = rng.integers(-20, 20, (n_rows, 14)) * (rng.random((n_rows, 14)) < 0.05)
    return np.column_stack([one_hot, small, rare, rng.integers(0, 30, n_rows)])


def binned(X):
    return bin_data(X, np.zeros(X.shape[1], bool), 255, ALONE)


def grown(data, rules, derivatives, in_bag, features):
    grower = Grower(data, None, rules, np.zeros(len(data.columns), np.int64), ALONE)
    return grower.grow(derivatives.copy(), in_bag, features)


def test_a_table_needs_fewer_updates_than_it_has_columns():
    bundled = binned(encoded_table(np.random.default_rng(0), 1000)).bundled
    assert len(set(bundled.features["bundle"][:5])) == 1
    assert bundled.codes.shape[1] <= 5
    assert 0.4 < len(bundled.sparse_cells) / 1000 < 1


@settings(max_examples=12)
@given(seed=st.integers(0, 10**6), min_leaf=st.integers(1, 30), l2=st.sampled_from([0.0, 3.0]))
def test_bundled_and_sparse_features_match_a_naive_tree(seed, min_leaf, l2):
    rng = np.random.default_rng(seed)
    data = binned(encoded_table(rng, 1000))
    gradients = rng.normal(size=1000) + (data.columns[rng.integers(0, 23, 3)] % 2).sum(axis=0)
    hessians, in_bag = rng.random(1000) + 0.1, rng.random(1000) < 0.8
    features = np.sort(rng.permutation(23)[:16])
    rules = Rules(3, 2**31, min_leaf, 0.0, 0.0, l2, np.inf)
    tree = grown(data, rules, np.column_stack([gradients, hessians]), in_bag, features)
    add_tree(tree, data.columns, values := np.zeros(1000), ALONE)
    bins, rows = data.columns[features].T, np.flatnonzero(in_bag)
    expected = naive_tree(bins, gradients, hessians, rows, 3, min_leaf, 0.0, l2)
    np.testing.assert_allclose(values[in_bag], expected[in_bag], atol=1e-9)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    scale=st.sampled_from([1e-30, 1.0, 1e30]),
    offset=st.sampled_from([0.0, 1e7]),
    outlier=st.sampled_from([1.0, 1e9]),
    spread=st.sampled_from([0, 8]),
    penalty=st.sampled_from([0.0, 1.0, 1e4]),
)
def test_no_bound_hides_the_best_feature(seed, scale, offset, outlier, spread, penalty):
    """A lone feature has no rival to be hidden by, and a copy shows where ties go."""
    rng = np.random.default_rng(seed)
    X = encoded_table(rng, 300)
    data, in_bag = binned(np.column_stack([X, X[:, ::-1]])), np.arange(300) > 0
    hessians = 10 ** (-spread * rng.random(300))
    derivatives = np.column_stack([scale * (rng.normal(size=300) + offset * hessians), hessians])
    derivatives[0] *= outlier  # out of the bag, but it makes every unit coarse
    rules = Rules(1, 2**31, 3, 1e-6, scale * penalty / 1e4, penalty, np.inf)
    roots = [grown(data, rules, derivatives, in_bag, np.array([f]))[0] for f in range(46)]
    gains = [root["gain"] if root["left"] else 0 for root in roots]
    root = grown(data, rules, derivatives, in_bag, np.arange(46))[0]
    assert (root["gain"] if root["left"] else 0) == max(gains)
    assert not root["left"] or root["feature"] == np.argmax(gains)


def test_every_layout_and_division_of_work_gives_the_same_bits(monkeypatch):
    rng = np.random.default_rng(0)
    X = encoded_table(rng, 3 * BLOCK + 5)
    y = np.nan_to_num(X) @ rng.normal(size=23) + rng.normal(size=len(X))

    def predictions(n_jobs):
        model = GBMRegressor(n_estimators=4, subsample=0.8, colsample=0.5, random_state=0)
        return model.set_params(n_jobs=n_jobs).fit(X, y).predict(X).tobytes()

    monkeypatch.setattr("harness.gbm.team._WORTH_A_THREAD", 1)
    monkeypatch.setattr("harness.gbm.team._BACK_OFF", 0)
    found = {predictions(1)}
    for tall in (0, 10**9):
        monkeypatch.setattr(workspace, "_TALL", tall)
        found |= {predictions(2), predictions(3)}
    monkeypatch.setattr(bundles, "_ROWS_PER_CODE", 10**9)
    monkeypatch.setattr(bundles, "_SPARSE_ROW_COST", np.inf)
    assert binned(X).bundled.codes.shape == X.shape
    assert found == {predictions(1)}


def test_a_category_whose_rows_all_lack_weight_is_an_empty_bin(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 4, (2000, 2))).astype("category")
    X[2] = np.nan
    y = X[0].cat.codes % 2 + X[1].cat.codes + rng.normal(size=2000)
    weights = X[0] != X[0].mode()[0]
    expected = GBMRegressor(n_estimators=3).fit(X, y, weights).predict(X)
    empty = np.empty

    def dirty(*args, **kwargs):
        array = empty(*args, **kwargs)
        if array.dtype == np.uint8:
            array.fill(1)
        return array

    monkeypatch.setattr(np, "empty", dirty)
    assert (GBMRegressor(n_estimators=3).fit(X, y, weights).predict(X) == expected).all()
    assert np.corrcoef(expected[weights], y[weights])[0, 1] > 0.6


@pytest.mark.parametrize("pause", [0, 0.02])
def test_helpers_come_back_after_a_pause_and_can_be_joined_by_more(pause, monkeypatch):
    monkeypatch.setattr("harness.gbm.team._BACK_OFF", 0)
    y = np.arange(4.0 * BLOCK)
    with Team(4) as team:
        for size in (2, 4, 1, 3, 2):
            out = np.zeros((len(y), 2))
            team.run(size, squared_derivatives, y, 3 * y, out)
            assert (out[:, 0] == 2 * y).all()
            time.sleep(pause)
