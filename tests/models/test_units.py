import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.metrics import METRICS
from harness.models.encoding import level_numbers
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.models.registry import MODELS
from harness.models.units import feature_units
from tests.helpers import prepared

TEAMS = "sklearn.tree:DecisionTreeClassifier"
RNG = np.random.default_rng(0)
X = RNG.normal(size=900)
Y = RNG.logistic(size=900) < 3 * X
WITH_OUTLIERS = np.where(np.arange(900) % 150, X, 1e12 * (1 + np.arange(900)))


def auc(kind, values):
    data = prepared(pd.DataFrame({"x": X, "y": Y})).data
    data.features["x"] = values
    fixed = {"rounds": 10} if kind in MODELS and "rounds" in MODELS[kind].defaults else {}
    config = ModelConfig(kind, {"max_depth": 3} if kind == TEAMS else fixed)
    pipeline = TrainingSet.of(data.take(np.arange(600)), config, seed=0).fit({})
    return METRICS["auc"](data.y[600:], pipeline.predict(data.features[600:]))


@pytest.mark.parametrize("kind", [*(kind for kind in MODELS if kind != "constant"), TEAMS])
def test_a_features_unit_and_offset_change_no_score(kind):
    usual = auc(kind, X)
    assert usual > 0.8
    for values in (X * 1e-9, X * 1e35, X * 1e-60, X + 1.7e9, X * 1e-9 - 1):
        assert auc(kind, values) == pytest.approx(usual, abs=0.01)
    assert auc(kind, WITH_OUTLIERS * 1e-9) == pytest.approx(auc(kind, WITH_OUTLIERS), abs=0.01)


@pytest.mark.parametrize(
    "values",
    [
        X,
        np.exp(10 + 3 * X),
        (X > 2) * 1.0,
        np.resize(202001.0 + np.arange(12), 900),
        1.7e9 + 1e7 * X,
        40.7 + X / 50,
        np.resize([0.3, 0.1 + 0.2], 900),
        np.array([np.nan, np.inf, 5]),
    ],
)
def test_an_ordinary_column_is_left_alone(values):
    assert feature_units(values) == (0, 1)


@settings(deadline=None, derandomize=True)
@given(power=st.integers(-200, 200), spreads_away=st.floats(0, 1e11), zeros=st.floats(0, 0.9))
def test_float32_keeps_the_values_apart_beside_a_code_of_zero(power, spreads_away, zeros):
    kept = np.arange(900) >= 900 * zeros
    values = kept * (X + spreads_away) * 10.0**power
    offset, scale = feature_units(values)
    gaps = np.diff(np.sort(((values[kept] - offset) / scale).astype(np.float32)))
    assert (gaps > 1e-7).mean() > 0.7


def test_levels_match_by_spelling_and_then_by_a_key_that_is_unique():
    column = pd.Series(["aa", "AA", "aA", "OWN ", "1.0", "boat", None], dtype="category")
    levels = ["AA", "Aa", "aa", "Own", "1", ""]
    assert level_numbers(column, levels).tolist() == [2, 0, 6, 3, 4, 6, 5]
