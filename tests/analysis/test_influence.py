import numpy as np
import pytest
from scipy import special

from harness.analysis.influence import contributions
from harness.metrics import METRICS, get_metric

CASES = [(name, task) for name, metric in METRICS.items() for task in metric.tasks]


def sample(task, seed, tied, rows=41):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(rows, 4))
    noise = noise.round() if tied else noise
    if task == "regression":
        y = 1.0 + rng.poisson(2, rows)
        return y, 0.7 * y + noise[:, 0]  # some are negative, where a deviance needs care
    n_classes = 2 if task == "binary" else 4
    y = rng.permutation(rows) % min(n_classes, 3)  # the fourth class is absent
    logits = noise[:, :n_classes] + np.eye(n_classes)[y] * (-1) ** seed  # or worse than chance
    return y.astype(float), special.softmax(logits, axis=1)


@pytest.mark.parametrize(("name", "task"), CASES)
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_contribution_is_the_derivative_by_the_rows_weight(name, task, tied, seed):
    metric, (y, p) = get_metric(name, task, quantile=0.8), sample(task, seed, tied)
    weights = np.random.default_rng(seed).exponential(size=len(y))
    weights[p.reshape(len(y), -1)[:, -1].argmax()] = 0  # even the top rank can weigh nothing
    steps = 1e-6 * np.diag(weights)
    slopes = [
        (metric(y, p, weights + step) - metric(y, p, weights - step)) / 2e-6 for step in steps
    ]
    assert contributions(metric, y, p, weights) == pytest.approx(slopes, abs=1e-7, rel=1e-5)


@pytest.mark.parametrize(("name", "task"), CASES)
def test_no_weights_are_equal_weights(name, task):
    metric, (y, p) = get_metric(name, task), sample(task, 0, tied=False)
    plain = contributions(metric, y, p)
    assert plain == pytest.approx(contributions(metric, y, p, np.full(len(y), 2.0)))
    assert plain.sum() == pytest.approx(0, abs=1e-9)


def test_a_perfect_fit_has_no_contributions():
    y = np.arange(5.0)
    assert not contributions(METRICS["rmse"], y, y).any()
