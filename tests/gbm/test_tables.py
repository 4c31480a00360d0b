import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from harness.gbm import GBMRegressor

DAYS = pd.Series(pd.date_range("2020-01-01", periods=400)).mask(lambda days: days.index == 7)
SPANS = DAYS - DAYS[0]
Y = np.arange(400.0)
ARROW_DICTIONARY = pd.ArrowDtype(pa.dictionary(pa.int32(), pa.string()))


@pytest.mark.parametrize("others", [{}, {"shop": pd.Categorical(["a", "b"] * 200)}])
@pytest.mark.parametrize(
    ("trained", "scored"),
    [
        (DAYS, DAYS.dt.as_unit("ns")),
        (DAYS.dt.as_unit("s"), DAYS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        (DAYS.dt.date, DAYS.astype(pd.ArrowDtype(pa.timestamp("ms")))),
        (SPANS.dt.as_unit("ns"), SPANS.dt.as_unit("s")),
    ],
)
def test_a_time_means_the_same_in_any_form(trained, scored, others):
    frame = pd.DataFrame({"when": trained, **others})
    model = GBMRegressor(n_estimators=40).fit(frame, Y)
    assert frame["when"].dtype == trained.dtype
    assert model.score(frame, Y) > 0.98
    np.testing.assert_array_equal(model.predict(frame.assign(when=scored)), model.predict(frame))


@pytest.mark.parametrize("dtype", [object, "string", pd.ArrowDtype(pa.string()), ARROW_DICTIONARY])
def test_text_of_any_type_splits_as_categories_do(dtype):
    shops = pd.Series(["a", "b", "c", None] * 100)
    y = np.resize([5.0, 0, 4, 1], 400)
    typed, plain = shops.astype(dtype).to_frame("shop"), shops.astype("category").to_frame("shop")
    model = GBMRegressor().fit(typed, y)
    np.testing.assert_allclose(model.predict(typed), y, atol=0.01)
    np.testing.assert_array_equal(model.predict(plain), model.predict(typed))


def test_numbers_in_an_object_column_stay_numbers():
    model = GBMRegressor(n_estimators=2).fit(pd.DataFrame({"x": Y}, dtype=object), Y)
    assert model.categories_ == {}
