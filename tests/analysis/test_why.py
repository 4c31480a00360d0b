"""The causes of a gap, where they were planted. benchmarks/why.py repeats this over many seeds."""

from dataclasses import replace
from functools import cache

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from benchmarks.why import CASES, LINE, NOISE, booster, forest, study_of
from harness.analysis.summarising import summarise
from harness.engine import gap as tracing
from harness.engine import training
from harness.engine.jobs import Batch
from harness.engine.neighbours import neighbours_means
from harness.engine.plan import plan_gap
from harness.errors import InputError
from harness.models.base import Sample, Setup
from harness.models.model_file import from_bytes
from harness.models.random_forest import RandomForest
from harness.report import why
from harness.report.render import report_files
from harness.report.view import views
from harness.study.study import Study
from tests.helpers import data_of, loans, outcomes_of, plan_of, trained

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


@cache
def against_a_forest(case):
    return study_of(CASES[case], classes=False, seed=0, rows=2000)


def test_a_forest_that_blurs_curves_errs_towards_its_neighbours():
    summary = summarise(against_a_forest("smoothing"))
    first, (errors,) = summary.gap_sources[0], summary.datasets[0].details.gap.outcomes[0]
    assert first.kind == "smoothing"
    assert 0.15 < first.low < first.share < first.high
    assert set(first.features) <= {"x0", "x1", "x2", "x3"}
    assert sum(source.share for source in summary.gap_sources) == pytest.approx(1)
    slopes = {model: np.polyfit(errors.bands, own, 1)[0] for model, own in errors.means.items()}
    assert slopes == pytest.approx({"loser": 1, "winner": 0}, abs=0.3)
    assert "loser averages over rows that differ too much in x" in said(summary)


def test_smoothing_does_not_explain_an_effect_of_three_features():
    x, noise = numbers(1200)
    frame = x.assign(y=3 * np.sign(x.a * x.b * x.c) + noise)
    models = [{"name": "shallow"} | forest(max_depth=4), {"name": "deep"} | booster(max_depth=8)]
    sources = summarise(trained(frame, "y", models=models, **UNTUNED)).gap_sources
    shares = {source.kind: source.share for source in sources}
    assert shares.get("smoothing", 0) < 0.1
    assert shares["unexplained"] > 0.5


def test_a_forests_prediction_is_the_mean_of_its_neighbours():
    x, noise = numbers(300)
    X, y = x.mask(x > 1.5).to_numpy(np.float32), x.a.to_numpy() + noise
    params = RandomForest.defaults_for(0, 3) | {"rounds": 9, "min_samples_leaf": 4}
    model = RandomForest(Setup("random_forest", 0, params | {"subsample": 0.7}))
    model.fit(Sample(X[:200], y[:200], np.linspace(0, 2, 200)))
    means = neighbours_means(model, X[:200], X[200:], y[:200, None])
    assert means[:, 0] == pytest.approx(model.predict(X[200:]))


def test_a_forests_blur_uses_no_held_out_label(monkeypatch):
    frame = loans().assign(grade=lambda rows: np.digitize(rows.debt, [-0.5, 0.5]).astype(str))
    frame["grade"] = "class " + frame["grade"]
    plan = plan_of(frame, "grade", {"keep": ["debt"]}, models=[{"name": "f"} | forest()], **UNTUNED)
    cell, data = plan.models[0].cells[0], data_of(plan)

    def blur():
        batch = Batch("data", data.fingerprint, cell.job.config, [cell.probe], {})
        return batch.run(data).results[cell.probe.key].blur.parts

    first, fold = blur(), cell.probe.fit.encode.rows.fold
    train, test = fold.of(data)
    monkeypatch.setattr(type(fold), "of", lambda *_: (train, replace(test, y=test.y[::-1])))
    assert first.any()
    assert (blur() == first).all()


def test_a_failed_trace_is_in_the_report(monkeypatch):
    monkeypatch.setattr(tracing, "trace", lambda *_: 1 / 0)
    x, noise = numbers(600)
    study = trained(x.assign(y=3 * x.a.abs() + noise), "y", models=PAIR, **UNTUNED)
    report = report_files(summarise(study), study.manifest)["report.md"].decode()
    assert "a job that traces it failed" in report
    assert "gap to line: ZeroDivisionError" in report


def test_drivers_that_are_level_share_their_ranks():
    x, noise = numbers(1500, "abcde")
    x = (x - x.mean()) / (x - x.mean()).abs().mean()
    frame = x.assign(y=4 * x.a + 2.5 * x.b + x.c + x.d + noise)
    summary = summarise(trained(frame, "y", models=["linear"], cv={"folds": 5}, **UNTUNED))
    ranks = {each.feature: (each.best_rank, each.worst_rank) for each in summary.drivers}
    assert ranks == {"a": (1, 1), "b": (2, 2), "c": (3, 4), "d": (3, 4), "e": (5, 5)}
    assert "too close to tell apart" in said(summary)


@pytest.mark.parametrize("smoothed", [False, True])
def test_a_stored_study_says_the_same(tmp_path, smoothed):
    study = against_a_forest("smoothing") if smoothed else planted("product", True)
    (tmp_path / "study.npz").write_bytes(study.to_bytes())
    before, after = summarise(study), summarise(Study.read(tmp_path / "study.npz"))
    assert (after.gap_sources, after.drivers) == (before.gap_sources, before.drivers)
    report = report_files(after, study.manifest)["report.md"].decode()
    assert ("| smoothing |" if smoothed else "x2 × x3") in report


def test_the_trace_uses_no_held_out_label():
    x, noise = numbers(600)
    plan = plan_of(x.assign(y=x.a.abs() + noise), models=PAIR, **UNTUNED)
    gap, data = plan_gap(*plan.models), data_of(plan)
    known = outcomes_of(plan.jobs + gap.jobs[:-1], plan.datasets).results
    batch = Batch("data", data.fingerprint, gap.jobs[-1].config, [gap.trace], known)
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


def test_a_gap_that_could_be_chance_is_neither_traced_nor_explained():
    models = ["linear", {"name": "twin", "model": "linear", "params": {"l2": 1.1}}]
    summary = summarise(study := trained(loans(), models=models, **UNTUNED))
    assert study.datasets[0].gap is None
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
    seen, folds = [], training.InnerFolds
    monkeypatch.setattr(
        training,
        "InnerFolds",
        lambda data, *rest: seen.append(tuple(data.features)) or folds(data, *rest),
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


@pytest.mark.parametrize(
    ("unseen", "words"), [(True, "misses the shape of a"), (False, "only the holdout shows it")]
)
def test_the_gap_to_a_fitted_model_is_described_truthfully(folder, unseen, words):
    x, noise = numbers(2000)
    frame = x.assign(y=3 * x.a.abs() + x.b + noise)
    joblib.dump(LinearRegression().fit(x[:500], frame["y"][:500]), "old.joblib")
    frame[1500:].to_csv("later.csv", index=False)
    models = [PAIR[1], {"name": "old", "fitted": "old.joblib", "unseen": unseen}]
    study = trained(frame[500:1500], "y", {"holdout": "later.csv"}, models=models, **UNTUNED)
    assert words in (text := said(summarise(study)))
    assert "training sample" not in text
