import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from harness.metrics import METRICS, get_metric


def ks(y, p, sample_weight):
    alarms, hits, _ = sk.roc_curve(y, p, sample_weight=sample_weight)
    return np.abs(hits - alarms).max()


@given(st.integers(0, 10**6), st.booleans())
def test_metrics_match_scikit_learn(seed, weighted):
    rng = np.random.default_rng(seed)
    w = rng.integers(1, 4, 80).astype(float) if weighted else None
    y, p = np.arange(80.0) % 2, rng.integers(0, 11, 80) / 10  # with ties, and certain mistakes
    for name, theirs in {
        "auc": sk.roc_auc_score,
        "log_loss": sk.log_loss,
        "brier": sk.brier_score_loss,
        "average_precision": sk.average_precision_score,
        "ks": ks,
        "accuracy": lambda y, p, **k: sk.accuracy_score(y, p > 0.5, **k),
    }.items():
        assert METRICS[name](y, np.column_stack([1 - p, p]), w) == pytest.approx(
            theirs(y, p, sample_weight=w)
        )
    y, p = np.arange(80.0) % 3, rng.dirichlet([1, 1, 1], 80)
    assert METRICS["auc"](y, p, w) == pytest.approx(
        sk.roc_auc_score(y, p, multi_class="ovr", sample_weight=w)
    )
    y, p = rng.gamma(2, size=(2, 80))
    for name, theirs in {
        "mse": sk.mean_squared_error,
        "rmse": sk.root_mean_squared_error,
        "mae": sk.mean_absolute_error,
        "r2": sk.r2_score,
        "poisson_deviance": sk.mean_poisson_deviance,
        "gamma_deviance": sk.mean_gamma_deviance,
        "pinball": lambda y, p, **k: sk.mean_pinball_loss(y, p, alpha=0.8, **k),
    }.items():
        assert get_metric(name, "regression", 0.8)(y, p, w) == pytest.approx(
            theirs(y, p, sample_weight=w)
        )


def test_auc_of_one_class_is_undefined():
    assert np.isnan(METRICS["auc"](np.ones(4), np.full((4, 2), 0.5)))
