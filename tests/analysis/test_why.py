"""The causes of a gap, where they were planted. benchmarks/why.py repeats this over many seeds."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from benchmarks.why import CASES, LINE, NOISE, booster, study_of
from harness.analysis.summarising import summarise
from harness.engine import training
from harness.engine.jobs import Batch
from harness.engine.plan import plan_gap
from harness.errors import InputError
from harness.models.model_file import from_bytes
from harness.report import why
from harness.report.render import report_files
from harness.report.view import views
from harness.study.study import Study
from tests.helpers import loans, outcomes_of, plan_of, trained

PAIR = [{"name": "line"} | LINE, {"name": "trees"} | booster(rounds=60, learning_rate=0.2)]
UNTUNED = {"search": {"trials": 0}}


@cache
def planted(case, classes):
    return study_of(CASES[case], classes, seed=0, rows=4000)


def numbers(rows, columns="abc"):
    values = np.random.default_rng(0).normal(size=(rows, len(columns) + 1))
    return pd.DataFrame(values[:, 1:], columns=list(columns)), values[:, 0]


def said(summary):
    return why.sentences(views(summary)[0])


@pytest.mark.parametrize(
    ("case", "classes", "words"),
    [
        ("bend", True, "loser misses the shape of x2's effect"),
        ("step", False, "winner wins by lower bias"),
        ("product", True, "an interaction of x2 with x3"),
        ("rescaling", True, "the right scale"),
        ("overfitted", False, "by lower variance: "),
    ],
)
def test_a_planted_cause_comes_first_and_the_parts_add_up(case, classes, words):
    summary = summarise(planted(case, classes))
    sources, (gap,) = summary.gap_sources, summary.comparisons
    assert (sources[0].kind, *sources[0].features) == CASES[case].cause
    assert 0.3 < sources[0].low < sources[0].share < sources[0].high
    assert not {name for source in sources for name in source.features} & set(NOISE)
    assert sum(source.share for source in sources) == pytest.approx(1)
    assert sum(source.gain for source in sources) == pytest.approx(abs(gap.difference))
    assert words in said(summary)


def test_the_curve_shows_the_winner_closer_to_the_outcome():
    (profile,) = summarise(planted("bend", True)).datasets[0].details.gap.outcomes[0]
    errors = {
        m: np.abs(np.subtract(own, profile.observed)).mean() for m, own in profile.means.items()
    }
    assert profile.feature == "x2"
    assert errors["winner"] < errors["loser"] / 3


def test_a_stored_study_says_the_same(tmp_path):
    study = planted("product", True)
    (tmp_path / "study.npz").write_bytes(study.to_bytes())
    before, after = summarise(study), summarise(Study.read(tmp_path / "study.npz"))
    assert (after.gap_sources, after.drivers) == (before.gap_sources, before.drivers)
    assert b"x2 \xc3\x97 x3" in report_files(after, study.manifest)["report.md"]


def test_the_trace_uses_no_held_out_label():
    x, noise = numbers(600)
    plan = plan_of(x.assign(y=x.a.abs() + noise), models=PAIR, **UNTUNED)
    gap, data = plan_gap(*plan.models), plan.inputs[0].prepared.data
    known = outcomes_of(plan.jobs + gap.jobs[:-1], plan.datasets).results
    batch = Batch(data.fingerprint, gap.jobs[-1].config, [gap.trace], known)
    first, second = (batch.run(d).results[gap.trace.key] for d in (data, replace(data, y=noise)))
    assert first.folds[0].shift.any()
    assert all((a.shift == b.shift).all() for a, b in zip(first.folds, second.folds, strict=True))


@pytest.mark.parametrize("baseline", ["line", "trees"])
def test_many_classes_and_a_category_whichever_model_is_the_baseline(baseline):
    x, noise = numbers(1500)
    x["kind"] = np.where(x.pop("c") > 0, "up", "down")
    score = 2 * x.a * np.where(x.kind == "up", 1, -1) + x.b + noise
    frame = x.assign(y=pd.cut(score, [-99, -1, 1, 99], labels=["low", "mid", "high"]).astype(str))
    summary = summarise(trained(frame, "y", models=PAIR, baseline=baseline, **UNTUNED))
    first = summary.gap_sources[0]
    assert (first.model, first.against, first.features) == ("trees", "line", ["a", "kind"])
    assert {each.feature for each in summary.drivers} == {"a", "b", "kind"}
    panels = summary.datasets[0].details.gap.outcomes[0]
    assert {panel.where for panel in panels} == {"kind is up", "kind is down"}


def test_under_auc_the_features_keep_their_credit_against_a_poor_score_column():
    x, noise = numbers(1500)
    frame = x.assign(y=x.a + x.b + noise > 0)
    models = [{"name": "card", "column": "c"}, {"name": "line"} | LINE]
    study = trained(frame, "y", models=models, cv={"folds": 5}, **UNTUNED)
    first, second, *_ = summarise(study).gap_sources
    assert {*first.features, *second.features} == {"a", "b"}
    assert first.share + second.share == pytest.approx(1, abs=0.1)


def test_a_gap_that_could_be_chance_is_not_explained():
    models = ["linear", {"name": "twin", "model": "linear", "params": {"l2": 1.1}}]
    summary = summarise(trained(loans(), models=models, **UNTUNED))
    assert summary.gap_sources == []
    assert "little to explain" in said(summary)


def test_drivers_have_shares_and_directions_and_a_leak_is_pointed_out():
    x, noise = numbers(900, "abcd")
    frame = x.assign(y=6 * x.a - x.b + 1.5 * x.c.abs() + noise)
    study = trained(frame, "y", {"keep": ["a"]}, models=PAIR, **UNTUNED)
    summary = summarise(study)
    own = {each.feature: each for each in summary.drivers if each.model == "trees"}
    assert [own[name].direction for name in "abc"] == ["rising", "falling", "mixed"]
    assert own["a"].share == pytest.approx(6 / (6 + 1 + 0.9), abs=0.05)
    assert own["d"].share < 0.02
    opening = report_files(summary, study.manifest)["report.html"].split(b"</header>")[0]
    assert b"a carries most of the signal" in opening
    assert why.dominant_features(views(summarise(planted("bend", True)))) is None


def test_explanations_can_be_turned_off():
    study = trained(loans(), models=PAIR, explain={"importance_rows": 0}, **UNTUNED)
    assert (study.datasets[0].gap, summarise(study).drivers) == (None, [])


def test_dropping_a_feature_gets_a_paired_verdict_and_is_named_as_the_cause():
    models = [
        {"name": "all"} | LINE,
        {"name": "dropped", "drop": "debt"} | LINE,
        {"name": "listed", "features": ["home", "income"]} | LINE,
    ]
    study = trained(loans(1200), models=models, baseline="dropped", **UNTUNED)
    summary, (dataset,) = summarise(study), study.datasets
    assert (dataset.out_of_fold("dropped") == dataset.out_of_fold("listed")).all()
    assert {each.feature for each in summary.drivers if each.model == "listed"} == {
        "home",
        "income",
    }
    assert (summary.gap_sources[0].model, summary.gap_sources[0].features) == ("all", ["debt"])


def test_the_final_model_needs_only_its_own_columns():
    plan = plan_of(loans(), "status", models=[{"name": "linear", "drop": "debt"}], **UNTUNED)
    final = plan.models[0].final
    predictor = from_bytes(
        outcomes_of([final.job], plan.datasets).of(final.package).content.tobytes()
    )
    rows = pd.DataFrame({"income": [-2.0, 2.0], "home": ["own", "own"]})
    assert list(predictor.predict(rows)) == ["bad", "good"]


def test_a_date_is_dropped_with_all_its_parts():
    days = pd.to_timedelta(np.random.default_rng(0).integers(900, size=400), unit="D")
    frame = loans().assign(born=pd.Timestamp("1990-01-01") + days)
    plan = plan_of(frame, "status", models=["linear", {"name": "undated", "drop": "born"} | LINE])
    every, undated = (list(each.model.data.features) for each in plan.models)
    assert len(every) > 4
    assert undated == ["income", "debt", "home"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"drop": ["dept"]}, "Did you mean 'debt'"),
        ({"features": ["status"]}, "unknown feature 'status'"),
        ({"features": []}, "features"),
        ({"drop": ["income", "debt", "home"]}, "every feature"),
        ({"features": ["debt"], "drop": ["home"]}, "not both"),
    ],
)
def test_a_wrong_list_of_features_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        plan_of(loans(), "status", models=[{"name": "linear"} | keys])


def test_the_sweep_chooses_its_features_inside_each_training_fold(monkeypatch):
    seen, tune = [], training.tune
    monkeypatch.setattr(
        training, "tune", lambda data, *rest: seen.append(tuple(data.features)) or tune(data, *rest)
    )
    x, noise = numbers(300, [f"x{index}" for index in range(60)])
    keys = {"models": ["linear"], "sweep": {"over": "features", "values": [2, 60]}} | UNTUNED
    summary = summarise(trained(x.assign(y=x.x7 + x.x41 + noise), "y", **keys))
    few, every = summary.datasets[0].details.sweep
    assert [names for names in seen if len(names) < 60] == [("x7", "x41")] * 3
    assert few.score < every.score == summary.leaderboard[0].averages.mean

    seen.clear()
    trained(x.assign(y=noise), "y", **keys)  # chosen on all rows, they would be the same each time
    assert len({names for names in seen if len(names) < 60}) > 1
