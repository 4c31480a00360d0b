"""Where the data can mean two things, `prepare` stops and `init` takes the safe side."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from harness.data.prepare import prepare
from harness.data.questions import OpenQuestions
from harness.spec.schema import DatasetSpec
from tests.data.designs import ages, as_classes, dated, patients, subjects, table, towns
from tests.helpers import cli, prepared


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def asked(frame, **keys):
    """The safe answer to each open question."""
    try:
        prepared(frame, **keys)
    except OpenQuestions as stop:
        return [(question.safe.key, question.safe.value) for question in stop.questions]
    return []


def initialised(frame):
    """The dataset that `init` writes, and the whole text, once `check` has accepted it."""
    frame.to_csv("d.csv", index=False)
    assert cli("init", "d.csv", "--target", "y").exit_code == 0
    assert cli("check", "d.yaml").exit_code == 0
    text = Path("d.yaml").read_text(encoding="utf-8")
    return yaml.safe_load(text)["datasets"][0], text


@pytest.mark.parametrize("target", [lambda frame: frame, as_classes], ids=["numbers", "classes"])
@pytest.mark.parametrize(
    ("design", "keys"),
    [
        (lambda rng: subjects(rng, 12, 50), {}),
        (lambda rng: subjects(rng, 500, 2, text=True), {}),
        (lambda rng: subjects(rng, 100, 5, text=True), {"drop": ["who"]}),
        (patients, {}),
    ],
    ids=["many rows", "two rows", "dropped", "age and sex"],
)
def test_repeated_subjects_are_found(rng, design, keys, target):
    assert asked(target(design(rng)), **keys) == [("group", "who")]


def test_an_identifier_that_is_set_aside_can_mark_subjects(rng):
    frame = subjects(rng, 400, 2).rename(columns={"who": "id"})
    assert asked(frame) == [("group", "id")]
    assert "id" not in prepared(frame, group=False).data.features


def test_a_target_fixed_for_each_subject_is_no_leak(rng):
    frame = subjects(rng, 30, 30).assign(y=lambda f: rng.normal(size=30)[f["who"]])
    with pytest.raises(OpenQuestions, match=r"^[^\n]*`group: who`.*`group: false`[^\n]*$"):
        prepared(frame)
    assert prepared(frame, group="who").data.n_units == 30
    for ask in (True, False):
        spec = DatasetSpec(name="d", frame=frame, target="y", group=False)
        assert {"who", "t1"} <= set(prepare(spec, Path(), ask=ask).data.features)


def test_a_target_that_can_be_looked_up_by_the_column_marks_subjects(rng):
    who = np.arange(900) // 3
    frame = table(900, rng).assign(who=[f"P{k}" for k in who], y=rng.integers(0, 2, 300)[who])
    assert asked(frame) == [("group", "who")]


def test_rare_positives_among_many_subjects(rng):
    frame = as_classes(subjects(rng, 10_000, 4, effect=3), share=0.005)
    assert asked(frame) == [("group", "who")]


@pytest.mark.parametrize(
    "design",
    [
        towns,
        lambda rng: towns(rng, 12, 300),
        lambda rng: towns(rng, 300),
        lambda rng: subjects(rng, effect=0),
        ages,
        lambda rng: ages(rng, step=True),
        dated,
    ],
    ids=["towns", "few towns", "zip codes", "no effect", "births", "retirement", "steady dates"],
)
def test_ordinary_columns_raise_no_question(rng, design):
    assert asked(design(rng)) == []


@pytest.mark.parametrize("change", [{"wander": 0.2}, {"trend": 5}, {"flip": True}], ids=str)
def test_drift_is_found_in_any_order_of_rows(rng, change):
    frame = dated(rng, **change).sample(frac=1, random_state=0)
    with pytest.raises(OpenQuestions, match=r"`time: day`.*`time: false`"):
        prepared(frame)
    assert "day.days" in prepared(frame, time=False).data.features
    assert prepared(frame, time="day").data.times is not None


@pytest.mark.parametrize("form", ["%Y%m", "%Y%m%d%H%M%S", "unix"])
def test_drift_is_found_along_numbers_that_are_times(rng, form):
    frame = dated(rng, wander=0.3)
    seconds = (frame["day"] - pd.Timestamp(0)).dt.total_seconds() + 1e9
    frame["day"] = seconds if form == "unix" else frame["day"].dt.strftime(form).astype("int64")
    assert asked(frame) == [("time", "day")]
    assert prepared(frame, time="day").data.times is not None


def test_a_large_amount_is_no_time(rng):
    assert asked(table(1000, rng).assign(a=lambda f: (1.7e9 + 1e7 * f["a"]).round())) == []


def test_a_date_that_explains_nearly_all_is_drift_and_no_leak(rng):
    frame = dated(rng, trend=200)
    assert asked(frame) == [("time", "day")]
    assert "day.days" in prepared(frame, time=False).data.features


def test_the_holdout_is_not_looked_at(rng, folder):
    frame = subjects(rng)
    frame.assign(who=rng.permutation(frame["who"]) + 1000).head(100).to_csv("a.csv", index=False)
    frame.tail(800).to_csv("b.csv", index=False)
    assert asked(None, path="a.csv", holdout="b.csv") == []


def test_a_dropped_column_that_cannot_be_read_stops_nothing(rng):
    frame = table(300, rng).assign(note=["oops", *map(str, range(299))], when="01/02/2024")
    assert prepared(frame, drop=["note", "when"]).remarks == []


def test_a_feature_that_explains_nearly_all_needs_a_decision(rng):
    frame = table(800, rng).assign(last=rng.lognormal(5, 0.5, 800))
    frame["y"] = frame["last"] * rng.normal(1, 0.04, 800)
    with pytest.raises(OpenQuestions, match=r"`drop: \[last\]`.*`keep: \[last\]`"):
        prepared(frame)
    assert "last" in prepared(frame, keep=["last"]).data.features
    # Version 0.2.0 set it aside, and its runs must be rebuilt as they were.
    rebuilt = prepare(DatasetSpec(name="d", frame=frame, target="y"), Path(), ask=False)
    assert list(rebuilt.data.features) == list("abcd")
    assert [(r.kind, r.column) for r in rebuilt.remarks] == [("set_aside", "last")]


def test_a_strong_predictor_is_kept_by_init_too(rng, folder):
    frame = table(800, rng).assign(y=lambda f: f["a"] + rng.normal(0, 0.2, 800))
    dataset, text = initialised(frame)
    assert "drop" not in dataset
    assert "strong predictor" in text


@pytest.mark.parametrize("rate", [0.2, 0.01])
def test_columns_filled_in_after_the_outcome(rng, rate):
    frame = as_classes(table(8000, rng), rate)
    bad, chance = frame["y"] == 1, rng.random((3, 8000))
    amounts = rng.lognormal(6, 1, 8000)
    frame["recoveries"] = amounts * (bad & (chance[0] < 0.6))
    frame["last_payment"] = np.exp(rng.normal(np.where(bad, 4, 8), 1))
    frame["collector"] = np.where(chance[1] < np.where(bad, 0.98, 0.01), "agency", "none")
    names = ["recoveries", "last_payment", "collector"]
    assert asked(frame) == [("drop", [name]) for name in names]


@pytest.mark.parametrize("codes", [[-1], [9], [99], [-999], [2], [-1, 99]], ids=str)
def test_stray_codes_do_not_make_a_regression(rng, codes):
    frame = as_classes(table(600, rng))
    frame.loc[:2, "y"] = np.resize(codes, 3)
    texts = list(map(str, codes))
    assert asked(frame) == asked(frame, positive=1) == [("missing", texts)]
    data = prepared(frame, missing=texts).data
    assert (data.task, len(data)) == ("binary", 597)
    assert prepared(frame, task="regression").data.task == "regression"


def test_a_stray_word_does_not_make_a_third_class(rng):
    frame = table(600, rng).assign(y=["unknown"] * 3 + list(rng.choice(["yes", "no"], 597)))
    assert asked(frame) == [("missing", ["unknown"])]


@pytest.mark.parametrize("mean", [0.1, 0.5, None])
def test_counts_and_scales_are_no_stray_codes(rng, mean):
    y = rng.poisson(mean, 2000) if mean else rng.integers(-1, 2, 2000)
    assert prepared(table(2000, rng).assign(y=y)).data.task == "regression"


def test_init_spares_a_feature_in_which_the_code_is_real(rng, folder):
    frame = as_classes(table(600, rng)).assign(days=rng.integers(-1, 5, 600))
    frame.loc[:2, "y"] = -1
    dataset, text = initialised(frame)
    assert (dataset["task"], "missing" in dataset) == ("binary", False)
    assert "would also blank values of days" in text
    data = prepared(frame, task="binary").data
    assert (len(data), data.features["days"].min()) == (597, -1)


def test_one_stop_has_every_question_and_init_settles_them(rng, folder):
    frame = as_classes(subjects(rng, text=True))
    frame["late fees"] = frame["y"] * (rng.random(900) < 0.97) * rng.random(900)
    frame.loc[:2, "y"] = 99
    assert asked(frame) == [("missing", ["99"]), ("group", "who"), ("drop", ["late fees"])]
    dataset, text = initialised(frame)
    assert (dataset["missing"], dataset["group"], dataset["drop"]) == ([99], "who", ["late fees"])
    assert all(other in text for other in ("task: regression", "group: false", "keep: ["))


def test_init_takes_forward_folds(rng, folder):
    assert initialised(dated(rng, wander=0.2))[0]["time"] == "day"


def test_init_stops_when_the_safe_folds_cannot_be_made(rng, folder):
    frame = dated(rng, wander=0.2)
    frame.loc[7, "day"] = pd.NaT
    frame.to_csv("d.csv", index=False)
    stopped = cli("init", "d.csv", "--target", "y")
    said = " ".join(stopped.output.split())
    assert (stopped.exit_code, Path("d.yaml").exists()) == (2, False)
    assert "empty in data row 8" in said
    assert "`time: false`" in said


def test_init_runs_forward_where_the_same_subjects_drift(rng, folder):
    frame, day = subjects(rng, 20, 75, effect=3), rng.integers(0, 500, 1500)
    frame["y"] += 0.4 * rng.normal(size=500).cumsum()[day]
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
    assert asked(frame) == [("group", "who"), ("time", "day")]
    dataset, text = initialised(frame)
    assert (dataset["time"], dataset["group"]) == ("day", False)
    assert "`group: who`" in text


def test_init_leaves_a_column_to_learn_from(rng, folder):
    frame = dated(rng, 300)[["day", "y"]].assign(x=lambda f: 2 * f["y"], z=lambda f: f["y"] ** 3)
    assert asked(frame, drop=["day"]) == [("drop", ["x"]), ("drop", ["z"])]
    dataset, _ = initialised(frame.drop(columns="day"))
    assert dataset["drop"] == ["x"]
    assert "'z' is a strong predictor" in cli("check", "d.yaml").output


def test_init_keeps_labels_apart_whose_case_matters(rng, folder):
    frame, genes = table(900, rng), rng.integers(0, 3, (2, 900))
    frame["gene"], frame["second: gene"] = np.array(["AA", "Aa", "aa"])[genes]
    dataset, text = initialised(frame.assign(y=frame["y"] + genes.sum(axis=0)))
    assert dataset["case_sensitive"] == {"gene": True, "second: gene": True}
    assert "`case_sensitive: {gene: false}` to merge them" in text


@pytest.mark.parametrize("sign", "+-*/")
def test_two_columns_that_give_the_target_together(rng, sign):
    frame = table(600, rng).assign(p=rng.uniform(50, 150, 600), q=rng.uniform(5, 100, 600))
    frame["y"] = frame.eval(f"p {sign} q").round(3)
    frame.loc[::10, "p"] = np.nan
    assert asked(frame) == [("drop", ["p", "q"])]
    assert asked(frame, keep=["p", "q"]) == asked(frame, drop=["p"]) == []
    assert asked(frame.assign(y=frame["y"] * rng.normal(1, 0.02, 600))) == []


def test_init_drops_both_parts_of_a_total(rng, folder):
    parts = rng.poisson(30, (2, 400))
    dataset, text = initialised(table(400, rng).assign(p=parts[0], q=parts[1], y=parts.sum(axis=0)))
    assert dataset["drop"] == ["p", "q"]
    assert "as you asked" not in text
