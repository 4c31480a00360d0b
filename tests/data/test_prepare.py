import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.data.folds import make_folds
from harness.data.generators import loan_book
from harness.errors import InputError
from tests.helpers import loans, prepared


def test_what_would_inflate_a_score_is_set_aside():
    frame = loans().sort_values("status", ignore_index=True)
    bad, rng = frame["status"] == "bad", np.random.default_rng(0)
    frame = frame.assign(
        number=np.arange(400) * 7,
        code=[f"A{n}" for n in rng.permutation(400)],
        recovered=np.where(bad, rng.random(400), np.nan),
        outcome=np.where(bad, "charged off", "paid"),
        country="CH",
        salary=rng.integers(10_000, 90_000, 400),
        customer_id=rng.integers(0, 50, 400),
    ).sample(frac=1, random_state=0)
    result = prepared(frame.sort_values("number"), "status")
    kinds = {finding.column: finding.kind for finding in result.findings}
    assert kinds == {
        "number": "identifier",
        "code": "identifier",
        "recovered": "leak",
        "outcome": "leak",
        "country": "constant",
        "customer_id": "group",
    }
    assert list(result.data.features) == ["income", "debt", "home", "salary", "customer_id"]
    assert "by being missing" in " ".join(result.remarks)
    assert "number" not in prepared(frame, "status").data.features
    assert "outcome" in prepared(frame, "status", keep=["outcome"]).data.features


def test_rows_without_a_target_are_counted_and_keep_their_numbers():
    frame = loans()
    frame.loc[[0, 5], "status"] = None
    result = prepared(frame, "status")
    assert result.data.rows[:5].tolist() == [1, 2, 3, 4, 6]
    assert "2 rows have no target" in " ".join(result.remarks)


@pytest.mark.parametrize(
    ("labels", "positive", "expected"),
    [
        ((1, 2), 1, "1"),
        ((True, False), True, "true"),
        (("Yes", "No"), None, "Yes"),
        (("a", "b"), None, "b"),
    ],
)
def test_the_positive_class(labels, positive, expected):
    frame = loans().assign(status=lambda f: np.where(f["status"] == "good", *labels))
    data = prepared(frame, "status", positive=positive).data
    assert data.labels[1].lower() == expected.lower()
    assert (data.y == (frame["status"].astype(str) == data.labels[1])).all()


@given(st.integers(0, 10**6), st.integers(2, 6), st.booleans())
def test_folds_cover_the_rows_and_keep_groups_whole(seed, n_folds, grouped):
    frame = loans(120).assign(g=np.random.default_rng(seed).integers(0, 25, 120))
    data = prepared(frame, "status", group="g" if grouped else None).data
    splits = make_folds(data, n_folds, seed)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(120))
    if grouped:
        assert all(not set(frame["g"][train]) & set(frame["g"][test]) for train, test in splits)
    else:
        assert np.ptp([data.y[test].sum() for _, test in splits]) <= 1


def test_time_folds_and_the_holdout_respect_the_gap_and_the_groups():
    frame = loan_book(3000, 0)
    result = prepared(
        frame, "status", time="opened", group="borrower", gap="90 days", holdout="2023-01-01"
    )
    rows = result.data.rows
    splits = [(rows[train], rows[test]) for train, test in make_folds(result.data, 4, 0)]
    assert (frame["opened"][result.holdout.rows] >= "2023-01-01").sum() == (
        frame["opened"] >= "2023-01-01"
    ).sum()
    for train, test in [*splits, (rows, result.holdout.rows)]:
        assert frame["opened"][test].min() - frame["opened"][train].max() > pd.Timedelta(days=90)
        assert not set(frame["borrower"][train]) & set(frame["borrower"][test])
    days = [set(frame["opened"][test]) for _, test in splits]
    assert sum(map(len, days)) == len(set.union(*days))


def test_a_holdout_file_never_shares_a_row_with_training(folder):
    later = pd.concat([loans(100, seed=1), loans().head(10)])
    later[later.columns[::-1]].to_csv("later.csv", index=False, sep=";")
    result = prepared(None, "status", path="loans.csv", holdout="later.csv")
    assert (len(result.data), len(result.holdout)) == (390, 110)
    later.drop(columns="debt").to_csv("later.csv", index=False)
    with pytest.raises(InputError, match="debt"):
        prepared(None, "status", path="loans.csv", holdout="later.csv")


def test_dates_become_features():
    features = prepared(loan_book(500, 0), "status").data.features
    assert {"opened.days", "opened.month", "opened.weekday"} <= set(features)


def test_an_index_that_restarts_is_set_aside_and_a_sorted_feature_is_not():
    frame = loans()
    joined = pd.concat([part.reset_index(drop=True) for _, part in frame.groupby("status")])
    assert "column_1" not in prepared(joined.reset_index(names="column_1"), "status").data.features
    salaries = np.sort(np.random.default_rng(0).choice(90_000, 400, replace=False))
    assert "salary" in prepared(frame.assign(salary=salaries), "status").data.features
