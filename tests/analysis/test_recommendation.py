"""What is recommended, and that each quantity has one interval."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness.analysis.summarising import summarise
from harness.report.render import report_files
from tests.helpers import loans, trained

FIXED = {"tune": False, "early_stopping": False}


def booster(name, **params):
    return {"name": name, "model": "scratch_gbm", "params": {"max_depth": 2} | params, **FIXED}


MODELS = ["constant", "linear", booster("weak", rounds=1, max_depth=1), booster("good", rounds=80)]


@pytest.fixture(scope="module", params=["auc", "brier"])
def study(request):
    return trained(loans(900), models=MODELS, metric=request.param)


def judged(study, only=None, **changes):
    (dataset,) = study.datasets
    models = {name: model for name, model in dataset.models.items() if name in (only or [name])}
    manifest = replace(study.manifest, spec=study.manifest.spec | changes)
    return summarise(replace(study, manifest=manifest, datasets=[replace(dataset, models=models)]))


def first_screen(summary, study):
    return report_files(summary, study.manifest)["report.md"].decode().partition("\n## ")[0]


def test_the_best_is_recommended_when_it_is_shown_to_beat_the_baseline(study):
    (chosen,) = judged(study).recommendations
    assert (chosen.model, chosen.basis, chosen.contenders[0]) == (
        "linear",
        "beats_baseline",
        "linear",
    )
    assert not {"constant", "weak"} & set(chosen.contenders)
    (chosen,) = judged(study, baseline="linear").recommendations
    assert (chosen.model, chosen.basis) == ("linear", "baseline_best")


def test_the_baseline_stays_unless_the_whole_interval_clears_the_margin(study):
    summary = judged(study)
    sign = 1 if summary.leaderboard[0].metric == "auc" else -1
    lead = summary.comparisons[0].lead(sign)
    under, inside, over = (
        judged(study, margin=margin).recommendations[0]
        for margin in (0.99 * lead.low, (lead.low + lead.value) / 2, 1.01 * lead.high)
    )
    assert (under.model, inside.model, over.model) == ("linear", "constant", "constant")
    assert (inside.basis, over.basis) == ("undecided", "within_margin")
    assert inside.possible_lead == lead.high
    assert inside.rows_to_settle > 4 * 900  # half the room needs four times the rows, and more
    assert f"{inside.rows_to_settle:,}" in inside.text


def test_the_boosters_are_pooled_into_one_gap(study):
    summary = judged(study)
    (pooled,) = summary.pooled
    own = [
        c.difference for c in summary.comparisons if c.against == "constant" and c.model != "linear"
    ]
    assert (pooled.difference, pooled.family) == (pytest.approx(np.mean(own)), 1)
    assert "the 2 boosters beat constant" in first_screen(summary, study)
    assert judged(study, baseline="weak").pooled == []


def test_a_claimed_quantity_has_the_claims_interval_everywhere(study):
    claims = [{"model": "constant", "beats": "good"}, {"model": "good", "reaches": 0.3}]
    claims += [{"model": "linear", "matches": "weak", "within": 0.01}]
    summary = judged(study, claims=claims)
    sign = 1 if summary.leaderboard[0].metric == "auc" else -1
    pairs = {(pair.model, pair.against): pair for pair in summary.comparisons}
    beats, reaches, matches = ((claim.low, claim.high) for claim in summary.claims)
    lead, standing = pairs["good", "constant"].lead(sign), summary.leaderboard[1]
    assert beats == pytest.approx((-lead.high, -lead.low))
    assert (standing.model, (standing.low, standing.high)) == ("good", reaches)
    assert matches == (pairs["linear", "weak"].low, pairs["linear", "weak"].high)


def test_the_first_screen_has_no_jargon_and_shows_a_better_loss_as_a_positive_lead(study):
    text = first_screen(judged(study), study)
    assert not any(word in text.lower() for word in ("challenger", "adjusted", "bonferroni"))
    assert "95% interval +0." in text
    assert "900 rows" in text


def test_a_sweep_of_the_data_says_who_suffers_more():
    models = [
        booster("deep", rounds=150, max_depth=8, min_samples_leaf=1, learning_rate=0.5),
        "linear",
    ]
    study = trained(loans(1500), models=models, sweep={"over": "label_noise", "values": [0.3, 0]})
    summary = summarise(study)
    linear, deep = summary.datasets[0].details.sweep_answers
    assert (linear.first, linear.last, deep.best, deep.worse) == (0, 0.3, 0, [0.3])
    assert linear.change_gap.difference == pytest.approx(linear.change - deep.change)
    assert "from 0 to 0.3, linear fares better" in first_screen(summary, study).split("\n")[2]
    findings = {
        name: [f.kind for f in own.findings]
        for name, own in summary.datasets[0].details.models.items()
    }
    assert ("overfits" in findings["deep"], "overfits" in findings["linear"]) == (True, False)


def test_a_sweep_that_sits_at_its_ceiling_of_rounds_is_flagged():
    model = {"name": "scratch_gbm", "params": {"rounds": 60, "max_depth": 2}, "tune": False}
    sweep = {"over": "learning_rate", "values": [0.005, 1]}
    study = trained(loans(), models=[model], metric="log_loss", sweep=sweep)
    summary = summarise(study)
    assert [each.at_ceiling for each in summary.datasets[0].details.sweep] == [True, False]
    assert "ceiling of rounds stopped" in first_screen(summary, study)


def test_parts_add_up():
    search = {
        "trials": 12,
        "space": {
            "rounds": 30,
            "max_depth": [1, 2, 6],
            "learning_rate": {"low": 0.01, "high": 0.5},
            "colsample": {"low": 0.2, "high": 1.0},
        },
    }
    study = trained(
        None,
        datasets=[{"name": "friedman", "rows": 500}],
        models=["scratch_gbm", "constant"],
        search=search,
        explain={"bias_variance": 1},
    )
    details = summarise(study).datasets[0].details
    assert 0.3 < sum(details.models["scratch_gbm"].knobs.values()) <= 1
    baseline, other = details.bias_variance
    assert other.bias_gap.difference == pytest.approx(other.true_bias - baseline.true_bias)


def test_a_handful_of_positives_gives_no_verdict_and_keeps_the_baseline():
    frame = loans(600)
    frame["status"] = np.where(
        frame["debt"].where(frame.index % 2 == 0).rank(ascending=False) <= 8, "bad", "good"
    )
    summary = summarise(trained(frame, dataset={"keep": ["debt"]}, models=["constant", "linear"]))
    (chosen,) = summary.recommendations
    assert (chosen.best, chosen.model, chosen.basis) == ("linear", "constant", "too_few")
    assert (summary.comparisons, summary.leaderboard[0].low) == ([], None)


def test_the_baseline_is_a_contender_unless_a_shown_interval_beats_it(study):
    for n_claims in (1, 30, 300):
        claims = [{"model": "linear", "beats": "good"}] * n_claims
        summary = judged(study, only=["linear", "good"], baseline="good", claims=claims)
        (chosen,) = summary.recommendations
        assert ("good" in chosen.contenders) == (summary.comparisons[0].verdict != "better")
    assert chosen.model == "good"


def test_a_baseline_that_is_narrowly_best_says_how_far_ahead_another_could_be():
    models = ["linear", {"name": "damped", "model": "linear", "params": {"l2": 100}}]
    study = trained(loans(), models=models)
    (chosen,) = judged(study, baseline=summarise(study).leaderboard[0].model).recommendations
    assert (chosen.basis, chosen.possible_lead > 0) == ("baseline_best", True)
    assert "could truly lead" in chosen.text


def test_a_sweep_whose_claims_are_about_time_is_headlined_by_time():
    study = trained(
        loans(),
        models=["constant", booster("long", rounds=300)],
        sweep={"over": "train_size", "values": [1.0, 100]},
        claims=[{"model": "constant", "beats": "long", "metric": "fit_seconds"}],
    )
    assert "from 100 to 1.0, the time to fit goes" in first_screen(summarise(study), study)


@pytest.mark.parametrize("outlier", [0, 30])
def test_the_first_screen_doubts_an_error_that_one_row_dominates(outlier):
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    frame = pd.DataFrame({"x": x, "y": x + noise + outlier * (np.arange(300) == 7)})
    study = trained(frame, "y", models=["linear", "constant"], search={"trials": 0})
    doubts = first_screen(summarise(study), study)
    assert ("of its squared error to one row" in doubts) == bool(outlier)
