import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError
from harness.data.bands import as_levels
from tests.helpers import loans, plan_of, prepared


def levels(values, cuts=None):
    return as_levels(pd.Series(values), cuts, np.arange(len(values)))


def test_a_cut_point_starts_a_band():
    found = levels([24.0, 25, 39.9, 40, np.nan, np.inf], [25, 40])
    assert list(found.cat.categories) == ["under 25", "25 to under 40", "40 and over", "(missing)"]
    assert list(found.cat.codes) == [0, 1, 1, 2, 3, 2]


def test_without_cuts_many_values_make_fifths_and_few_stay_themselves():
    assert list(levels(np.arange(100.0)).value_counts()) == [20] * 5
    assert list(levels([10.0, 9, 2]).cat.categories) == ["2", "9", "10"]
    assert list(levels(np.maximum(np.arange(-170.0, 30), 0)).cat.categories) == [
        "under 1",
        "1 and over",
    ]
    assert levels(pd.date_range("2020-01-01", periods=50))[0] == "under 2020-01-11"


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.floats(width=32), min_size=25, max_size=60, unique=True))
def test_every_row_has_a_band_and_the_bands_rise(values):
    found, order = levels(values), np.argsort(values)
    assert found.notna().all()
    assert (np.diff(found.cat.codes.to_numpy()[order]) >= 0).all()


def test_a_protected_column_is_a_feature_only_if_it_is_kept():
    both = {"target": "status", "protected": ["home", "debt"]}
    assert list(prepared(loans(), **both).data.features) == ["income"]
    assert list(prepared(loans(), **both, keep=["debt"]).data.features) == ["income", "debt"]


@pytest.mark.parametrize(
    ("bands", "message"),
    [({"home": [1]}, "not hold numbers"), ({"debt": [1, 1]}, "above"), ({"income": 1}, "unknown")],
)
def test_bands_that_cannot_apply_are_refused(bands, message):
    with pytest.raises(InputError, match=message):
        plan_of(loans(), "status", {"segments": ["home", "debt"], "bands": bands})
