import numpy as np
import pandas as pd
import pytest

from harness.analysis.bias_variance import decompose
from harness.analysis.stability import psi
from harness.data.distribution import bin_counts
from harness.study.protocol import Context


def rows(y, truth=None, units=None, times=None):
    every = np.arange(len(y))
    return Context(every, y, np.ones(len(y)), every if units is None else units, times, truth, {})


def test_bias_and_variance_of_a_learner_with_known_truth():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=5000)
    pairs = 0.5 * truth + rng.normal(0, 1.5, (4, 2, 5000))  # bias² 0.25, variance 2.25
    parts = vars(decompose(rows(truth + rng.normal(size=5000), truth), pairs))
    assert parts == pytest.approx({"variance": 2.25, "true_bias": 0.25, "bias": 1.25}, abs=0.07)


def test_psi():
    before, after = (pd.Series(["a"] * n + ["b"] * (100 - n), dtype="category") for n in (50, 80))
    assert psi(bin_counts(before, after)) == pytest.approx(
        0.3 * np.log(0.8 / 0.5) - 0.3 * np.log(0.2 / 0.5)
    )
    values = pd.Series(np.random.default_rng(0).normal(size=5000))
    assert psi(bin_counts(values, values)) == 0
    assert psi(bin_counts(values, values + 1)) > 0.25
    mostly_one, half = (pd.Series(np.arange(1000) >= n, dtype=float) for n in (50, 500))
    assert psi(bin_counts(mostly_one, half)) > 0.25
