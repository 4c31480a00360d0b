"""Gather every analysis into summary.json, from which the report is drawn."""

from collections.abc import Mapping
from typing import Any

from harness.analysis import comparisons
from harness.analysis.blind_spots import blind_spots
from harness.analysis.claims import Case, judge
from harness.analysis.decision import decision_view
from harness.analysis.diagnostics import diagnose
from harness.analysis.evidence import Evidence
from harness.analysis.ranks import across_datasets
from harness.analysis.stability import by_period, drift
from harness.models.base import as_output
from harness.runner.describe import describe_dataset
from harness.store.folder import RESULTS_FORMAT
from harness.store.run import Run

MAX_DETAILED = 20  # datasets that get diagnostics; all get scores and comparisons


def summarise(run: Run, cases: list[Case], looks: Mapping[str, int]) -> dict[str, Any]:
    """`looks` counts, by dataset, the specs that have been scored on its holdout."""
    spec = run.plan.spec
    evidence = {name: Evidence(run, c) for name, c in run.plan.comparisons.items()}
    for case in cases:
        pair = frozenset((case.claim.model, case.claim.against))
        evidence[case.dataset].claimed[pair, case.question] = len(cases)
    leaderboard, on_folds, on_holdout, holdout, datasets = [], [], [], [], []
    for index, each in enumerate(evidence.values()):
        leaderboard += comparisons.leaderboard(each)
        on_folds += comparisons.comparisons(each)
        if each.prepared.holdout:
            gaps = comparisons.comparisons(each, "holdout")
            on_holdout += gaps
            holdout += comparisons.holdout_board(each, gaps)
        datasets.append(
            describe_dataset(each.comparison, spec)
            | {"challenger": each.challenger, "holdout_looks": looks.get(each.name)}
            | {"details": _details(each) if index < MAX_DETAILED and each.ranked else None}
        )
    return {
        "format": RESULTS_FORMAT,
        "name": spec.name,
        "baseline": spec.baseline_name,
        "leaderboard": leaderboard,
        "comparisons": on_folds,
        "claims": [judge(case, evidence[case.dataset], len(cases)) for case in cases],
        "ranks": across_datasets(leaderboard),
        "holdout": holdout,
        "holdout_comparisons": on_holdout,
        "failures": run.failures(),
        "datasets": datasets,
    }


def _details(evidence: Evidence) -> dict[str, Any]:
    spec, data, holdout = evidence.run.plan.spec, evidence.data, evidence.prepared.holdout
    spots = None
    if evidence.challenger:
        pair = (evidence.challenger, evidence.baseline)
        tested = data.take(evidence.out_of_fold(evidence.baseline)[0])
        spots = blind_spots(tested, {m: evidence.out_of_fold(m)[1] for m in pair}, spec.seed)
    decides = spec.decision if data.task == "binary" else None
    return {
        "models": {model: diagnose(evidence, model) for model in evidence.ranked},
        "best_possible": _score_of_truth(evidence),
        "blind_spots": spots,
        "bias_variance": comparisons.bias_and_variance(evidence),
        "sweep": comparisons.sweep(evidence),
        "segments": comparisons.segments(evidence),
        "periods": by_period(evidence) if data.times is not None else [],
        "drift": holdout and drift(evidence, holdout),
        "decision": decides and decision_view(evidence, decides),
    }


def _score_of_truth(evidence: Evidence) -> float | None:
    truth, data = evidence.prepared.context.get("(truth)"), evidence.data
    if truth is None or data.task == "multiclass":
        return None
    test = evidence.out_of_fold(evidence.ranked[0])[0]
    predictions = as_output(truth.to_numpy(float)[data.rows[test]], len(data.labels))
    return evidence.metric(data.y[test], predictions, data.weights_of(test))
