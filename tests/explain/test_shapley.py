import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.explain.bands import Bands
from harness.explain.shapley import MOST_FEATURES, contributions, of_matrix, of_table


def table(rows, columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns))).add_prefix("x")


def shares(found):
    sizes = np.abs(found.values).sum(axis=2).mean(axis=0)
    return pd.Series(sizes[:-1] / sizes.sum(), found.features)


def test_they_agree_with_lightgbms_tree_shap():
    from lightgbm import LGBMRegressor

    x = table(1500, 5)
    y = 3 * x.x0 + 2 * (x.x1 > 0) + x.x2 * x.x3
    model = LGBMRegressor(n_estimators=60, n_jobs=1, verbose=-1).fit(x, y)
    exact = model.predict(x, pred_contrib=True)[:, :-1]
    found = contributions(
        of_table(model.predict, x), list(x), np.ones(len(x)), np.arange(len(x)), 0
    )
    sizes = np.abs(exact).mean(axis=0)
    assert shares(found).to_numpy() == pytest.approx(sizes / sizes.sum(), abs=0.03)
    assert np.corrcoef(found.values[:, 0, 0], exact[:, 0])[0, 1] > 0.85


@pytest.mark.parametrize("columns", [4, 100])
def test_they_add_up_to_the_distance_from_the_reference(columns):
    def predict(rows):
        return np.tanh(rows.to_numpy().sum(axis=1)) + (rows.x0 * rows.x1).to_numpy()

    x, weights = table(30, columns), np.eye(30)[7]  # every reference is row 7
    found = contributions(of_table(predict, x), list(x), weights, np.arange(30), 0)
    assert found.values.sum(axis=(1, 2)) == pytest.approx(predict(x) - predict(x)[7])


def test_among_many_columns_those_that_matter_are_found_with_few_predictions():
    predicted = []

    def predict(rows):
        predicted.append(len(rows))
        return 2 * rows[:, 900] + rows[:, 3] * rows[:, 450] + 0.01 * rows.sum(axis=1)

    x = table(300, 1000)
    found = contributions(
        of_matrix(predict, x.to_numpy(), [1] * 1000), list(x), np.ones(300), np.arange(30), 0
    )
    assert len(found.features) == MOST_FEATURES
    assert set(shares(found).nlargest(3).index) == {"x900", "x3", "x450"}
    assert sum(predicted) < 10_000  # one for each row and column would be 30,000


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.floats(width=32) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=60))
def test_bands_keep_the_order_of_any_numbers(values):
    column = pd.Series(values, name="x")
    bands = Bands.of(column, 4)
    codes = bands.codes(column)
    assert 0 <= codes.min() <= codes.max() < bands.n_codes <= 5
    assert (codes[column.isna()] == bands.n_codes - 1).all()
    assert (np.diff(codes[column.dropna().sort_values().index]) >= 0).all()
    assert list(bands.codes(pd.Series(bands.centres, dtype=float))) == list(
        range(len(bands.centres))
    )
