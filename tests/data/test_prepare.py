import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.data.folds import make_folds
from harness.data.generators import loan_book
from harness.data.remarks import Remark
from harness.data.target import read_target
from harness.errors import InputError
from harness.spec.schema import DatasetSpec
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
    aside = ["number", "code", "recovered", "outcome", "country"]
    kinds = {remark.column: remark.kind for remark in result.remarks if remark.column}
    assert kinds == dict.fromkeys(aside, "set_aside") | {"customer_id": "note"}
    assert list(result.data.features) == ["income", "debt", "home", "salary", "customer_id"]
    assert "number" not in prepared(frame, "status").data.features
    assert "outcome" in prepared(frame, "status", keep=["outcome"]).data.features


def test_rows_without_a_target_are_counted_and_keep_their_numbers():
    frame = loans()
    frame.loc[[0, 5], "status"] = None
    result = prepared(frame, "status")
    assert result.data.rows[:5].tolist() == [1, 2, 3, 4, 6]
    assert Remark("note", "2 rows have no target and are left out.") in result.remarks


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


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        *[("F", "T"), ("f", "t"), ("N", "Y"), ("NO", "YES"), ("nein", "ja"), ("non", "oui")],
        *[("Good", "Bad"), ("-1", "1"), ("neg", "pos"), ("no", "fraud"), ("not spam", "spam")],
    ],
)
@pytest.mark.parametrize("rarer", ["bad", "good"])
def test_the_word_that_says_no_is_never_the_positive_class(negative, positive, rarer):
    frame = loans().assign(status=lambda f: np.where(f["status"] == rarer, negative, positive))
    assert prepared(frame, "status").data.labels == (negative, positive)


def test_positive_matches_an_exact_spelling_first():
    values = pd.Series(pd.Categorical(["AA", "aa", "aa"]), name="y")
    for positive in ("AA", "aa"):
        assert read_target(values, DatasetSpec(name="d", positive=positive))[2][1] == positive
    with pytest.raises(InputError, match="unknown label"):
        read_target(values, DatasetSpec(name="d", positive="Aa"))


def test_a_row_without_a_group_is_its_own():
    groups = np.where(np.arange(400) < 10, np.nan, np.arange(400) // 10)
    assert prepared(loans().assign(g=groups), "status", group="g").data.n_units == 10 + 39
