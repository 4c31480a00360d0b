"""Figures of the summary against what they must be, and the report against the summary."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from harness.analysis.summarising import summarise
from harness.models.encoding import learn_codes
from harness.report.render import report_files
from tests.helpers import loans, prepared, trained

FRAME = loans(900).assign(noise=np.random.default_rng(1).normal(size=900), size=[1, 1, 6] * 300)
DATASET = {"weight": "size", "segments": ["home"]}
STUMPS = [
    {"name": f"stumps {seed}", "model": "scratch_gbm", "tune": False, "early_stopping": False}
    | {
        "params": {
            "max_depth": 1,
            "rounds": 3 + seed,
            "colsample": 0.3,
            "learning_rate": 0.3 + seed / 9,
        }
    }
    for seed in range(3)
]


@pytest.fixture(scope="module")
def study():
    return trained(FRAME, dataset=DATASET, models=["constant", "linear", *STUMPS])


def respecified(study, **changes):
    return replace(study, manifest=replace(study.manifest, spec=study.manifest.spec | changes))


def gap(summary, model="linear"):
    return next(c for c in summary.comparisons if (c.model, c.against) == (model, summary.baseline))


def test_more_models_and_more_claims_widen_an_interval(study):
    (dataset,) = study.datasets
    pair = replace(dataset, models={name: dataset.models[name] for name in ("constant", "linear")})
    alone, among = gap(summarise(replace(study, datasets=[pair]))), gap(summarise(study))
    assert alone.difference == among.difference
    assert among.high - among.low > 1.05 * (alone.high - alone.low)
    claims = [{"model": "linear", "reaches": level} for level in (0.5, 0.6, 0.7, 0.8)]
    one, four = (summarise(respecified(study, claims=claims[:n])).claims[0] for n in (1, 4))
    assert four.high - four.low > 1.15 * (one.high - one.low)


def test_scores_and_segments_are_weighted_means_over_the_folds(study):
    summary, (dataset,) = summarise(study), study.datasets

    def by_hand(rows):
        scores = []
        for fold, cell in zip(dataset.protocol.folds, dataset.models["linear"].cells, strict=True):
            test = FRAME.iloc[fold.test].assign(risk=cell.predictions[:, 1]).query(rows)
            scores.append(
                roc_auc_score(test["status"] == "bad", test["risk"], sample_weight=test["size"])
            )
        return pytest.approx(np.mean(scores))

    best = summary.leaderboard[0]
    assert (best.model, best.rank, best.averages.mean) == ("linear", 1, by_hand("size > 0"))
    assert best.low < best.averages.mean < best.high
    segments = summary.datasets[0].details.segments
    renting = next(s for s in segments if (s.level, s.model) == ("rent", "linear"))
    assert (renting.score, renting.rows) == (
        by_hand("home == 'rent'"),
        (FRAME["home"] == "rent").sum(),
    )


@pytest.mark.parametrize("metric", ["auc", "brier"])
def test_the_headline_names_the_winner_and_gives_each_its_own_score(metric):
    study = trained(FRAME, models=["constant", "linear"], metric=metric)
    summary = summarise(study)
    linear, constant = (row.averages.mean for row in summary.leaderboard)
    assert (gap(summary).difference, gap(summary).verdict) == (
        pytest.approx(linear - constant),
        "better",
    )
    report = report_files(summary, study.manifest)["report.md"].decode().partition("\n## ")[0]
    assert "Use linear: it beats constant" in report
    assert f"{linear:.4f} against {constant:.4f}" in report


def test_a_margin_makes_a_small_gap_equivalent(study):
    assert gap(summarise(respecified(study, margin=0.9))).verdict == "equivalent"
    assert gap(summarise(respecified(study, margin=0.01))).verdict == "better"


def test_columns_set_aside_are_on_the_first_screen():
    study = trained(FRAME.assign(loan_id=np.arange(900)), models=["constant", "linear"])
    report = report_files(summarise(study), study.manifest)["report.md"].decode()
    assert "loan_id" in report.partition("\n## ")[0]


def test_no_training_row_is_encoded_with_its_own_target():
    rng = np.random.default_rng(0)
    town = rng.integers(0, 300, 1500)
    effect, noise = rng.normal(size=300)[town], rng.normal(size=1500)
    frame = pd.DataFrame(
        {"town": [f"t{n}" for n in town], "x": rng.random(1500), "y": effect + noise}
    )
    encoded = learn_codes(prepared(frame).data, seed=0)[1][:, 0]
    assert np.corrcoef(encoded, effect)[0, 1] > 0.7
    assert abs(np.corrcoef(encoded, noise)[0, 1]) < 0.08


def test_other_pairs_and_segments_are_families_of_their_own(study):
    summary = summarise(study)
    assert {pair.family for pair in summary.comparisons if pair.against != "constant"} == {6}
    assert {s.gap.family for s in summary.datasets[0].details.segments if s.gap} == {3 * 4}


def test_groups_and_time_widen_the_intervals():
    rng = np.random.default_rng(0)
    client = rng.integers(0, 150, 3000)
    frame = loans(3000).drop(columns="status").assign(client=client, day=client)
    frame["y"] = frame["debt"] + 3 * rng.normal(size=150)[client]  # mostly the client's own

    def widths(study, **changes):
        (dataset,) = study.datasets
        protocol = replace(dataset.protocol, **changes)
        summary = summarise(replace(study, datasets=[replace(dataset, protocol=protocol)]))
        return np.array([row.high - row.low for row in summary.leaderboard + summary.holdout])

    def as_single_rows(rows):
        return replace(rows, units=rows.source_rows)

    keys = {"group": "client", "time": "day", "holdout": 100}
    grouped = trained(frame, "y", {"group": "client", "drop": ["day"]}, models=["linear"])
    rows = grouped.datasets[0].protocol.rows
    assert widths(grouped) > 1.1 * widths(grouped, rows=as_single_rows(rows))

    timed = trained(frame, "y", keys, models=["linear"])
    protocol = timed.datasets[0].protocol
    assert widths(timed)[0] > 1.1 * widths(timed, about=replace(protocol.about, timed=False))[0]
    assert widths(timed)[1] > 2 * widths(timed, holdout=as_single_rows(protocol.holdout))[1]
