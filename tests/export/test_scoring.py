"""A batch or a holdout file is read as training was, or refused by the column's name."""

import dataclasses
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness.data.holdout import require_alike
from harness.errors import InputError
from harness.models.model_file import to_bytes
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.models.predictor import Interface, Predictor
from tests.helpers import cli, prepared


def applicants(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "rating": rng.choice(["Good", "Average", "Poor"], rows),
            "use": rng.uniform(5, 95, rows).round(1),
            "pay": rng.lognormal(10, 0.4, rows).round(),
            "owner": rng.random(rows) < 0.5,
            "cover": rng.choice(["None", "Part", "Full"], rows),
        }
    )
    risk = frame["use"] / 30 + frame["owner"] + (frame["cover"] == "None") - frame["pay"] / 9000
    return frame.assign(y=(risk + rng.logistic(size=rows) > 0) * 1)


def train(frame, **keys):
    ready = prepared(frame, **keys)
    pipeline = TrainingSet.of(ready.data, ModelConfig("linear"), 0).fit({})
    return Predictor(Interface.of(ready, ready.data), pipeline)


def signed(values):
    return values.astype("str") + "%"


@pytest.fixture(scope="module")
def model():
    return train(applicants())


@pytest.fixture
def predict(model, tmp_path):
    def predict(text, *options):
        (tmp_path / "m.joblib").write_bytes(to_bytes(model))
        (tmp_path / "new.csv").write_text(text)
        paths = [tmp_path / "m.joblib", tmp_path / "new.csv", "--output", tmp_path / "out.csv"]
        result = cli("predict", *paths, *options)
        return result if result.exit_code else pd.read_csv(tmp_path / "out.csv")

    return predict


BATCH = applicants(100, seed=1).drop(columns="y")
RESPELT = {
    "percent signs": {"use": signed(BATCH["use"])},
    "1 for True": {"owner": BATCH["owner"] * 1},
    "Y for True": {"owner": BATCH["owner"].map({True: "Y", False: "N"})},
    "capitals": {"rating": BATCH["rating"].str.upper()},
    "full stops": {"rating": BATCH["rating"] + "."},
    "None as a gap": {"cover": BATCH["cover"].replace("None", None)},
    "currency": {"pay": BATCH["pay"].map("${:,.2f}".format)},
    "whole dollars": {"pay": BATCH["pay"].map("${:,.0f}".format)},
}
UNLIKE = {
    "fractions": {"use": BATCH["use"] / 100},
    "thousands": {"pay": BATCH["pay"] / 1000},
    "cents": {"pay": BATCH["pay"] * 100},
    "no numbers": {"pay": np.nan},
    "zeros": {"pay": 0},
    "other sign": {"pay": -BATCH["pay"]},
    "1 and 2 for a flag": {"owner": BATCH["owner"] + 1},
    "no labels": {"rating": None},
    "initials": {"rating": BATCH["rating"].str[0]},
    "some renamed": {"rating": BATCH["rating"].replace({"Good": "High", "Poor": "Low"})},
}


@pytest.mark.parametrize("rows", [1, 100])
@pytest.mark.parametrize("change", RESPELT)
def test_another_spelling_scores_the_same_by_either_route(model, predict, change, rows):
    batch, expected = BATCH.assign(**RESPELT[change])[:rows], model.predict_frame(BATCH[:rows])
    pd.testing.assert_frame_equal(model.predict_frame(batch), expected)
    pd.testing.assert_frame_equal(predict(batch.to_csv(index=False)), expected)


@pytest.mark.parametrize("change", UNLIKE)
def test_a_column_unlike_trainings_is_refused_by_name(model, predict, change):
    (name,), batch = UNLIKE[change], BATCH.assign(**UNLIKE[change])
    with pytest.raises(InputError, match=f"column '{name}'.*`as_is"):
        model.predict(batch)
    assert len(model.predict(batch, as_is=[name])) == 100
    refusal = predict(batch.to_csv(index=False))
    assert (refusal.exit_code, f"'{name}'" in refusal.output) == (2, True)
    assert len(predict(batch.to_csv(index=False), "--set", f"as_is: [{name}]")) == 100


@pytest.mark.parametrize("change", UNLIKE)
def test_one_odd_row_still_scores(model, change):
    odd = BATCH.assign(**UNLIKE[change])[:1]
    assert len(model.predict(odd)) == 1
    assert len(model.predict(pd.concat([BATCH, odd]))) == 101


@pytest.mark.parametrize(
    "pay", [BATCH["pay"] * 3, BATCH["pay"] / 3, BATCH["pay"] / -4, BATCH["pay"] + 300_000]
)
def test_drift_still_scores(model, pay):
    batch = BATCH.assign(pay=pay, rating=BATCH["rating"].replace("Good", "Prime"))
    assert model.features_of(batch)["pay"].tolist() == pay.tolist()


@pytest.mark.parametrize("rows", [1, 100])
@pytest.mark.parametrize("trained", [signed, lambda use: use / 100])
def test_a_model_of_shares_takes_percentages_and_fractions(trained, rows):
    frame, use = applicants(), BATCH["use"][:rows]
    model = train(frame.assign(use=trained(frame["use"])))
    for form in [signed(use), use / 100, *[use] * (trained is signed)]:
        np.testing.assert_allclose(
            model.features_of(BATCH[:rows].assign(use=form))["use"], use / 100
        )


def test_a_model_of_zeros_and_ones_takes_words_but_not_other_codes():
    model, owner = train(applicants().astype({"owner": int})), BATCH["owner"]
    for form in (owner, owner.map({True: "yes", False: "no"})):
        assert model.features_of(BATCH.assign(owner=form))["owner"].tolist() == owner.tolist()
    with pytest.raises(InputError, match="1 and 2"):
        model.predict(BATCH.assign(owner=owner + 1))


def test_a_label_that_pandas_lost_in_training_or_at_scoring():
    through_pandas = pd.read_csv(io.StringIO(applicants().to_csv(index=False)))
    cover = train(through_pandas).features_of(BATCH)["cover"]
    assert cover.isna().tolist() == (BATCH["cover"] == "None").tolist()
    both = train(applicants().replace({"cover": {"Part": None}}))
    with pytest.raises(InputError, match=r"'cover'.*keep_default_na"):
        both.predict(BATCH.replace({"cover": {"Part": None, "None": None}}))


def test_an_ignored_column_does_not_change_the_decimal_mark(folder):
    def saved(frame, name):
        pay = frame["pay"].map("{:,.0f}".format).str.replace(",", ".")
        frame.assign(pay=pay, use=frame["use"].round().astype(int)).to_csv(
            name, sep=";", index=False
        )

    saved(applicants(), "old.csv")
    Path("m.joblib").write_bytes(to_bytes(train(None, path="old.csv", decimal=",")))
    saved(BATCH[:3], "plain.csv")
    saved(BATCH[:3].assign(form=[2.1, 2.2, 2.3]), "wider.csv")
    for name in ("plain", "wider"):
        assert cli("predict", "m.joblib", f"{name}.csv", "--output", f"{name}.tsv").exit_code == 0
    assert Path("wider.tsv").read_text() == Path("plain.tsv").read_text()


def test_a_lone_unclear_number_takes_the_mark_that_fits_training(folder):
    applicants().to_csv("old.csv", sep=";", decimal=",", index=False)
    model = train(None, path="old.csv")
    for text in ("83,125", "83.125"):
        assert model.features_of(BATCH[:1].assign(use=text))["use"].tolist() == [83.125]


def test_two_digit_years_take_the_century_of_training():
    born = pd.date_range("1935-01-01", "2004-01-01", periods=300).normalize()
    model = train(applicants().assign(born=born))
    days = model.features_of(BATCH[:2].assign(born=["25/12/38", "25/12/03"]))["born.days"]
    assert pd.to_datetime(days, unit="D").dt.year.tolist() == [1938, 2003]


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        ("Average,20,2000,,", 3),
        ("Total,90,9000,,", 3),
        ("Very Good,,,,", 3),
        ("Total,40,4000,,", 2),
        ("Source: the bank,,,,", 2),
    ],
)
def test_no_applicant_is_dropped_as_a_footer(predict, last, rows):
    text = f"rating,use,pay,owner,cover\nGood,10,1000,1,Full\nPoor,30,3000,0,Part\n{last}\n"
    assert len(predict(text)) == rows


@pytest.mark.parametrize("dtype", ["int64", "float64", "bool", "str", "category", "boolean"])
def test_labels_keep_the_targets_type(dtype):
    frame = applicants().astype({"y": dtype})
    model, plain = train(frame), np.array(frame["y"].tolist())
    for labels in (model.predict(frame), model.classes_):
        assert {type(label) for label in labels.tolist()} == {type(plain.tolist()[0])}
    assert (model.predict(frame) == plain).mean() > 0.65


@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["no", "yes"], [0.5, 1.5]])
def test_labels_from_a_file_have_the_type_that_pandas_gives_them(folder, labels):
    frame = applicants()
    frame.assign(y=np.array(labels)[frame["y"]]).to_csv("old.csv", index=False)
    assert repr(sorted(train(None, path="old.csv").classes_.tolist())) == repr(labels)


def with_holdout(later, **keys):
    applicants().to_csv("old.csv", index=False)
    later.assign(y=[0, 1] * 50).to_csv("later.csv", index=False)
    ready = prepared(None, path="old.csv", holdout="later.csv", **keys)
    require_alike(ready.data, ready.holdout, ready.columns, ready.spec)
    return ready


@pytest.mark.parametrize("change", RESPELT)
def test_a_holdout_file_in_another_spelling_is_the_same_holdout(folder, change):
    found = with_holdout(BATCH.assign(**RESPELT[change]))
    assert found.holdout.fingerprint == with_holdout(BATCH).holdout.fingerprint


@pytest.mark.parametrize("change", UNLIKE)
def test_a_holdout_file_unlike_training_is_refused(folder, change):
    (name,) = UNLIKE[change]
    with pytest.raises(InputError, match=f"column '{name}'"):
        with_holdout(BATCH.assign(**UNLIKE[change]))
    assert len(with_holdout(BATCH.assign(**UNLIKE[change]), as_is=name).holdout) == 100


def test_the_holdout_leaves_no_trace_on_the_interface():
    def interface(later):
        frame = pd.concat([applicants(), later.assign(y=[0, 1] * 300)]).assign(day=range(900))
        ready = prepared(frame, time="day", holdout=300)
        return json.dumps(dataclasses.asdict(Interface.of(ready, ready.data)))

    later = applicants(600, seed=2)
    changed = later.assign(rating=later["rating"].str.upper(), cover="Gold", pay=later["pay"] * 2)
    assert interface(changed) == interface(later)
    assert '"percent": true' not in interface(later.assign(use=signed(later["use"])))
