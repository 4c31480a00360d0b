"""The validator's figures, against the same figures worked out from the rows."""

import json
from dataclasses import replace

import joblib
import numpy as np
import pytest
from scipy import stats
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score

from harness.analysis.comparing import compare_revisions
from harness.analysis.decision import cut_off
from harness.analysis.rates import Rates, ratio
from harness.analysis.summarising import summarise
from harness.analysis.summary_file import from_json, to_json
from harness.commands.report import judged_files
from harness.data.generators import loan_book
from harness.files import write_atomically
from harness.report.render import report_files
from harness.study.protocol import Context
from harness.study.scored import read_scored
from harness.tracking.verdicts import judgements
from tests.helpers import loans, trained

BOOK = loan_book(5000, 0).drop(columns="borrower").rename(columns={"true_probability": "truth"})
BOOK["town"] = [f"<b>town {n}" for n in np.arange(len(BOOK)) % 30]
LATER, BAD = BOOK["opened"] >= "2022-07-01", BOOK["status"] == "bad"
NUMBERS = ["bureau_score", "utilisation", "amount"]
FOREST = ExtraTreesClassifier(10, min_samples_leaf=2, random_state=0)
FOREST.fit(BOOK[~LATER][NUMBERS], BAD[~LATER])
BOOK["in_sample"], BOOK["halved"] = FOREST.predict_proba(BOOK[NUMBERS])[:, 1], BOOK["truth"] / 2
HELD = BOOK[LATER].assign(bad=BAD)
DECISION = {"acceptance": 0.7, "costs": {"false_negative": 5, "false_positive": 1}}
LINEAR = {"name": "linear", "tune": False}


def column(name):
    return {"name": name, "column": name}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    joblib.dump(FOREST, path := tmp_path_factory.mktemp("model") / "forest.joblib")
    dataset = {"time": "opened", "holdout": "2022-07-01", "drop": ["incumbent_score"]}
    dataset |= {"protected": ["age"], "segments": ["age", "town", "income"], "bands": {"age": 30}}
    return trained(
        BOOK,
        dataset=dataset,
        models=[
            *map(column, ["halved", "truth", "in_sample"]),
            {"name": "forest", "fitted": str(path)},
            LINEAR,
        ],
        baseline="linear",
        explain={"importance_rows": 0},
        decision=DECISION,
        claims=[{"model": "truth", "beats": "in_sample"}, {"model": "truth", "beats": "forest"}],
    )


@pytest.fixture(scope="module")
def summary(study):
    return summarise(study)


def judged(study, only, **changes):
    (dataset,) = study.datasets
    models = {name: dataset.models[name] for name in only}
    entries = [entry for entry in study.manifest.spec["models"] if entry["name"] in only]
    spec = study.manifest.spec | {"models": entries, "claims": []} | changes
    manifest = replace(study.manifest, spec=spec)
    return summarise(replace(study, manifest=manifest, datasets=[replace(dataset, models=models)]))


def test_only_scores_that_know_the_development_rows_lose_their_verdicts_there(summary):
    assert {s.model: s.basis for s in summary.seen_rows} == {
        "forest": "fitted",
        "in_sample": "detected",
    }
    content = to_json(summary)
    for row in content["comparisons"]:
        flattered = bool({row["model"], row["against"]} & {"forest", "in_sample"})
        assert (row["verdict"] is None) == ("reason" in row) == flattered
    assert len(content["comparisons"]) == len(content["holdout_comparisons"]) == 10
    assert {row.model for row in summary.leaderboard if row.rank} == {"halved", "truth", "linear"}
    withheld, moved = summary.claims
    assert (withheld.verdict, withheld.estimate) == ("inconclusive", None)
    assert "seems to have seen" in withheld.outlook
    assert (moved.verdict, moved.claim.scope) == ("supported", "holdout")


def test_mlflow_ranks_no_score_that_knows_the_rows(summary):
    found = {model: each for (_, model), each in judgements(summary).items()}
    assert {m for m, each in found.items() if each.metrics["auc"] is None} == {
        "forest",
        "in_sample",
    }
    assert found["forest"].tags["verdict"] == "may have seen the rows"
    assert found["forest"].metrics["holdout_gap"] is not None


def test_revisions_are_compared_on_the_holdout_alone_for_such_a_score(study, summary, tmp_path):
    files = {"study.npz": study.to_bytes(), "manifest.json": study.manifest.to_bytes()}
    for name, content in (files | judged_files(summary, study.manifest)).items():
        write_atomically(tmp_path / name, content)
    scored = read_scored(tmp_path)
    changes = compare_revisions(scored, scored, 0).changes
    assert [each.scope for each in changes if each.model == "in_sample"] == ["holdout"]
    assert [each.scope for each in changes if each.model == "linear"] == ["cv", "holdout"]


@pytest.mark.parametrize("baseline", ["in_sample", "forest"])
def test_a_baseline_that_knows_the_rows_is_beaten_on_the_holdout(study, baseline):
    summary = judged(study, ["truth", baseline], baseline=baseline)
    (chosen,) = summary.recommendations
    assert (chosen.model, chosen.scope, chosen.contenders) == ("truth", "holdout", ["truth"])
    assert f"{roc_auc_score(HELD['bad'], HELD['in_sample']):.4f}" in chosen.text
    assert "No verdict" in report_files(summary, study.manifest)["report.md"].decode()


def test_the_holdout_overrules_the_folds_and_drift_that_hits_all_accuses_none():
    noise = np.random.default_rng(0).random(len(BOOK))
    book = BOOK[["opened", "status", "truth", "bureau_score"]]
    keys = {
        "dataset": {"time": "opened", "holdout": "2022-07-01"},
        "explain": {"importance_rows": 0},
    }
    broken = book.assign(bureau_score=book["bureau_score"].mask(LATER, 600 + 100 * noise))
    broken["truth"] = book["truth"].mask(~LATER, noise)
    summary = summarise(trained(broken, models=[column("truth"), LINEAR], **keys))
    assert (summary.leaderboard[0].model, summary.recommendations[0].model) == ("linear", "truth")
    shuffled = book.assign(status=book["status"].mask(LATER, np.where(noise < 0.15, "bad", "good")))
    assert summarise(trained(shuffled, models=[column("truth"), LINEAR], **keys)).seen_rows == []


def test_the_samples_stand_side_by_side(summary):
    own = {s.model: s for s in summary.samples if s.metric == "auc"}
    expected = [roc_auc_score(BAD[rows], BOOK["in_sample"][rows]) for rows in (~LATER, LATER)]
    assert [own["forest"].development, own["forest"].holdout] == pytest.approx(expected)
    assert own["forest"].cross_validated is None
    board = {row.model: row.averages for row in summary.leaderboard}
    assert own["linear"].cross_validated == board["linear"].mean != own["linear"].development


def test_the_back_test_is_jeffreys_and_tells_true_probabilities_from_halved_ones(study):
    decision = {"grades": [0.05, 0.2]}
    found = judged(study, ["truth", "halved"], baseline="halved", decision=decision).back_tests
    assert [(test.model, test.passed) for test in found] == [("truth", True), ("halved", False)]
    assert "too low" in found[1].text
    assert "too high" not in found[1].text
    rows, grade = HELD.query("0.05 <= truth < 0.2"), found[0].grades[1]
    posterior = stats.beta(rows["bad"].sum() + 0.5, (~rows["bad"]).sum() + 0.5)
    assert (grade.rows, grade.bad) == (len(rows), rows["bad"].sum())
    assert (grade.low, grade.high) == pytest.approx(posterior.interval(0.95))
    assert grade.p == pytest.approx(posterior.cdf(rows["truth"].mean()))


def test_models_accept_equal_numbers_and_the_intervals_match_a_bootstrap(summary):
    found = {r.model: r for r in summary.datasets[0].details.decision.models}
    assert {r.at_acceptance.rows for r in found.values()} == {int(0.7 * len(HELD))}
    own = found["truth"]
    assert own.swap_in.rows == own.swap_out.rows > 0
    assert found["forest"].at_least_cost is None

    def outcome(rows):
        bad = HELD["bad"].to_numpy()[rows[HELD["truth"].to_numpy()[rows].argsort()]]
        accepted, refused = np.split(bad, [int(0.7 * len(bad))])
        return accepted.mean(), (5 * accepted.sum() + (~refused).sum()) / len(bad)

    assert (own.at_acceptance.bad_rate, own.loss.value) == pytest.approx(
        outcome(np.arange(len(HELD)))
    )
    draws = np.random.default_rng(0).integers(0, len(HELD), (1500, len(HELD)))
    widths = [each.high - each.low for each in (own.at_acceptance, own.loss)]
    assert widths == pytest.approx(3.92 * np.std(list(map(outcome, draws)), axis=0), rel=0.06)


def test_the_final_cut_off_comes_from_the_folds(study, summary):
    (dataset,), decision = study.datasets, study.spec.decision
    tested = BOOK[~LATER].iloc[dataset.protocol.tested]
    risk, bad = tested["truth"].to_numpy(), (tested["status"] == "bad").to_numpy()
    cheapest = min(risk, key=lambda limit: np.where(risk <= limit, 5 * bad, ~bad).sum())
    own = next(r for r in summary.datasets[0].details.decision.models if r.model == "truth")
    assert cut_off(dataset, "truth", decision) == own.cut_off == pytest.approx(cheapest)
    assert own.at_least_cost.rows == (HELD["truth"] <= own.cut_off + 1e-12).sum()
    by_share = cut_off(dataset, "truth", decision.model_copy(update={"costs": None}))
    assert (risk <= by_share).mean() == pytest.approx(0.7, abs=0.001)


def test_fairness_by_group_agrees_with_the_rows_and_with_the_segments(study):
    summary = judged(study, ["truth", "linear"], decision={"acceptance": 0.7})
    own, theirs = summary.fairness
    assert (own.model, theirs.model, own.least_accepted) == ("truth", "linear", "under 30")
    rows = HELD.assign(accepted=HELD["truth"].rank() <= int(0.7 * len(HELD)))
    young, group = rows.query("age < 30"), own.groups[0]
    assert (
        *(group.accepted.value, group.ratio.value, group.good_refused.value),
        *(group.bad_accepted.value, group.score.value, group.calibration.predicted),
    ) == pytest.approx(
        (
            young["accepted"].mean(),
            young["accepted"].mean() / rows.query("age >= 30")["accepted"].mean(),
            1 - young.query("~bad")["accepted"].mean(),
            young.query("bad")["accepted"].mean(),
            roc_auc_score(young["bad"], young["truth"]),
            young["truth"].mean(),
        )
    )
    place = ("holdout", "under 30", "truth")
    segments = summary.datasets[0].details.segments
    (segment,) = [s for s in segments if (s.scope, s.level, s.model) == place]
    assert (segment.low, segment.high) == (group.score.low, group.score.high)


def test_with_costs_fairness_describes_the_cut_off_that_is_exported(study):
    own = judged(study, ["truth", "linear"]).fairness[0]
    accepted = HELD["truth"] <= cut_off(study.datasets[0], "truth", study.spec.decision)
    assert own.groups[0].accepted.value == pytest.approx(accepted[HELD["age"] < 30].mean())
    assert own.acceptance == pytest.approx(accepted.mean())
    assert own.acceptance != pytest.approx(0.7, abs=0.01)


def test_no_row_falls_outside_the_segments(summary):
    own = [
        s
        for s in summary.datasets[0].details.segments
        if (s.scope, s.model) == ("holdout", "truth")
    ]
    for name, count in {"age": 2, "town": 21, "income": 6}.items():
        sizes = [segment.rows for segment in own if segment.column == name]
        assert (len(sizes), sum(sizes)) == (count, len(HELD))


def test_the_new_records_survive_the_summary_file(study, summary):
    stored = json.loads(json.dumps(to_json(summary)))
    again = from_json(stored, study.manifest)
    assert to_json(again) == stored
    assert again.unjudged == summary.unjudged != []


def test_sections_that_the_spec_does_not_call_for_stay_out():
    def report(**changes):
        study = trained(loans(), models=["constant", LINEAR], **changes)
        return report_files(summarise(study), study.manifest)["report.md"].decode()

    sections = ["Back-test", "Fairness", "business", "Development"]
    assert [name for name in sections if name in report()] == []
    asked = report(decision=DECISION, dataset={"protected": "home"})
    assert [name for name in sections if name in asked] == sections[:3]


def rates_of(y, units):
    return Rates(Context(np.arange(len(y)), y, np.ones(len(y)), units, None, None, {}))


def test_copies_of_a_borrower_add_no_certainty():
    y = 1.0 * (np.arange(200) % 5 == 0)
    alone, copied = rates_of(y, np.arange(200)), rates_of(y.repeat(5), np.arange(200).repeat(5))

    def ends(rates):
        y = rates.rows.y
        fit, rate = rates.calibration(0 * y + 0.2, y >= 0, 1), rates.mean(y).estimate()
        return fit.low, fit.high, rate.low, rate.high

    assert ends(copied) == pytest.approx(ends(alone))


def test_a_ratios_interval_covers_the_truth():
    rng, small = np.random.default_rng(0), np.arange(340) < 40
    rates, covered = rates_of(np.zeros(340), np.arange(340)), []
    for accepted in rng.random((400, 340)) < np.where(small, 0.2, 0.8):
        found = ratio(rates.mean(accepted, small), rates.mean(accepted, ~small), 1)
        covered.append(found.low <= 0.25 <= found.high)
    assert 0.92 < np.mean(covered) < 0.99


def test_a_handful_of_held_out_rows_passes_no_model():
    dataset = {"time": "row_order", "holdout": 392}
    summary = summarise(trained(loans(), dataset=dataset, models=["constant", LINEAR]))
    assert [test.passed for test in summary.back_tests] == [None, None]
    assert summary.recommendations[0].basis == "too_few"
