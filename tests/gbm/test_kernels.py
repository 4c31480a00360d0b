import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import harness.gbm
from harness.gbm import GBMRegressor, losses
from harness.gbm.binning import bin_data
from harness.gbm.grower import Grower
from harness.gbm.splitting import Rules
from harness.gbm.team import Team
from harness.gbm.tree import add_tree
from tests.gbm.naive import naive_tree


@given(arrays(np.float64, st.integers(1, 400)), st.integers(2, 255))
def test_bins_follow_their_edges_and_part_few_values(values, max_bins):
    data = bin_data(values[:, None], np.array([False]), max_bins, Team(1))
    edges, known = data.bins.edges[0, : data.bins.n_edges[0]], ~np.isnan(values)
    expected = np.where(known, 1 + np.searchsorted(edges, values), 0)
    assert data.columns[0].tolist() == expected.tolist()
    assert len(edges) < max_bins
    if (n_distinct := len(np.unique(values[known].clip(-1e308)))) <= max_bins:
        assert len(np.unique(expected[known])) >= n_distinct


@given(
    seed=st.integers(0, 10**6),
    n_features=st.integers(1, 17),
    depth=st.integers(1, 3),
    min_leaf=st.integers(1, 20),
    l1=st.sampled_from([0.0, 1.0]),
    l2=st.sampled_from([0.0, 3.0]),
)
def test_the_grower_matches_a_naive_tree(seed, n_features, depth, min_leaf, l1, l2):
    rng = np.random.default_rng(seed)
    X = np.where(
        rng.random((150, n_features)) < 0.15, np.nan, rng.integers(0, 6, (150, n_features))
    )
    gradients, hessians, in_bag = rng.normal(size=150), rng.random(150) + 0.1, rng.random(150) < 0.8
    data = bin_data(X, np.zeros(n_features, bool), 255, Team(1))
    rules = Rules(depth, 2**31, min_leaf, 0.0, l1, l2, np.inf)
    grower = Grower(data, None, rules, np.zeros(n_features, np.int64), Team(1))
    tree = grower.grow(np.column_stack([gradients, hessians]), in_bag, np.arange(n_features))
    add_tree(tree, data.columns, values := np.zeros(150), Team(1))
    expected = naive_tree(
        data.columns.T, gradients, hessians, np.flatnonzero(in_bag), depth, min_leaf, l1, l2
    )
    np.testing.assert_allclose(values[in_bag], expected[in_bag], atol=1e-9)


@pytest.mark.parametrize("depth", [3, 8, None])
def test_batches_predict_as_single_rows_do(depth):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(5000, 3))).mask(rng.random((5000, 3)) < 0.1).add_prefix("x")
    X["kind"] = pd.Categorical(rng.integers(0, 100, 5000))
    y = X["x0"].fillna(2) + X["kind"].cat.codes % 3 + rng.normal(size=5000)
    model = GBMRegressor(n_estimators=5, max_depth=depth, min_samples_leaf=3).fit(X, y)
    singles = [model.predict(X.iloc[[row]])[0] for row in range(0, 5000, 100)]
    assert model.predict(X)[::100].tolist() == singles


@pytest.mark.parametrize("name", [*losses.REGRESSION_LOSSES, 2, 4])
def test_derivatives_match_finite_differences(name):
    rng = np.random.default_rng(0)
    classes = isinstance(name, int)
    loss = losses.log_loss(name) if classes else losses.REGRESSION_LOSSES[name](0.7)
    y = rng.integers(0, name, 50).astype(float) if classes else rng.gamma(2, size=50)
    scores, out = rng.normal(size=(loss.n_outputs, 50)), np.empty((loss.n_outputs, 50, 2))
    start = loss.start(y, None)
    at_start = [
        loss.of_rows(y, np.tile(start + step * np.eye(len(start))[0], (50, 1)).T).mean()
        for step in (0, -0.3, 0.3)
    ]
    assert np.argmin(at_start) == 0 or name == "huber"  # Huber starts from the median
    loss.derivatives(y, scores, None, out, Team(1))
    if name == "huber":
        loss.first_delta = loss.delta * (1 + 1e-9)
    for k, step in enumerate(1e-4 * np.eye(loss.n_outputs)[:, :, None]):
        below, at, above = (loss.of_rows(y, scores + s * step) for s in (-1, 0, 1))
        np.testing.assert_allclose(out[k, :, 0], (above - below) / 2e-4, atol=1e-4)
        if not isinstance(loss, losses.LineSearchLoss):
            np.testing.assert_allclose(out[k, :, 1], (above - 2 * at + below) / 1e-8, atol=1e-5)


def test_compiled_code_is_cached_outside_the_install_and_never_stale(tmp_path):
    copy = tmp_path / "site" / "harness" / "gbm"
    shutil.copytree(
        Path(harness.gbm.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__")
    )
    (copy / "__init__.py").write_text("")
    (copy.parent / "__init__.py").write_text("")
    script = (
        "import numpy as np; from harness.gbm.loss_kernels import squared_derivatives as f;"
        "out = np.zeros((9, 2)); f(np.zeros(1, int), 1, np.ones(9), np.zeros(9), out);"
        "print(out[0, 1], len(f.stats.cache_hits))"
    )

    def run():
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path / "site", env=env, text=True).split()

    assert [run(), run()] == [["1.0", "0"], ["1.0", "1"]]
    assert not list(copy.rglob("*.nb?"))
    callee = copy / "team.py"
    callee.write_text(
        callee.read_text().replace("range(member * BLOCK,", "range(1 + member * BLOCK,")
    )
    assert run() == ["0.0", "0"]
