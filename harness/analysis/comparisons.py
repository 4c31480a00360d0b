"""Leaderboards and paired comparisons, on the folds, the holdout and named segments."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from harness.analysis.evidence import COSTS, Evidence, Question, segment_labels
from harness.analysis.inference import Estimate, verdict

Record = dict[str, Any]
MAX_SEGMENT_LEVELS = 20


def leaderboard(evidence: Evidence) -> list[Record]:
    """A model with a failed fold comes last, with no rank and no score."""
    run, metric, records = evidence.run, evidence.metric.name, []
    for model in dict.fromkeys([*evidence.ranked, *sorted(evidence.comparison.entries)]):
        cells = evidence.cells(model)
        record: Record = {"dataset": evidence.name, "model": model, "metric": metric, "rank": None}
        record |= {"folds": sum(run.ok([job]) for job in cells), "of": len(cells), "mean": None}
        if scores := evidence.scores(model, Question(metric)):
            record |= {
                "rank": evidence.ranked.index(model) + 1,
                "mean": scores.draws.mean(),
                "std": scores.draws.std(ddof=1),
                **_interval(scores.estimate()),
                **{name: np.mean([run.costs(job)[name] for job in cells]) for name in COSTS},
                **{
                    name: np.mean([run.scores(job)[name] for job in cells])
                    for name in evidence.comparison.metrics
                },
            }
        records.append(record)
    return records


def comparisons(evidence: Evidence, scope: str = "cv") -> list[Record]:
    """Every pair, with the baseline always the one compared against."""
    question = Question(evidence.metric.name, scope)
    pairs = list(combinations(sorted(evidence.ranked, key=lambda m: m == evidence.baseline), 2))
    family = sum((frozenset(pair), question) not in evidence.claimed for pair in pairs)
    return list(filter(None, (compare(evidence, *pair, question, family) for pair in pairs)))


def compare(
    evidence: Evidence, model: str, against: str, question: Question, family: int
) -> Record:
    """`difference` is the model's score minus the other's. Empty where it cannot be estimated.

    A pair that a claim is about takes the claims' adjustment, so that the two agree.
    """
    family = evidence.claimed.get((frozenset((model, against)), question), family)
    gap = evidence.gap(model, against, question)
    estimate = gap and gap.estimate(family)
    if not gap or not estimate:
        return {}
    is_main = question.metric == evidence.metric.name
    sign, margin = (evidence.metric.sign, evidence.run.plan.spec.margin) if is_main else (-1, None)
    judge, repeats = partial(verdict, sign=sign, margin=margin), None
    repeatable = is_main and question.scope == "cv" and evidence.data.times is None
    if judge(estimate) == "inconclusive" and repeatable and against == evidence.baseline:
        repeats = gap.repeats_to_settle(evidence.comparison.repeats, family, judge)
    return {
        "dataset": evidence.name,
        "model": model,
        "against": against,
        "metric": question.metric,
        "difference": estimate.value,
        **_interval(estimate),
        "p": estimate.p(),
        "verdict": judge(estimate),
        "repeats_to_settle": repeats,
        "family": family,
    }


def holdout_board(evidence: Evidence, gaps: list[Record]) -> list[Record]:
    holdout, run, records = evidence.prepared.holdout, evidence.run, []
    to_baseline = {gap["model"]: gap for gap in gaps if gap["against"] == evidence.baseline}
    for model in evidence.ranked:
        scores = evidence.scores(model, Question(evidence.metric.name, "holdout"))
        predictions, entry = evidence.on_holdout(model), evidence.comparison.entries[model]
        if holdout is None or scores is None or predictions is None:
            continue
        gap, metrics = to_baseline.get(model, {}), evidence.comparison.metrics
        records.append(
            {"dataset": evidence.name, "model": model, "n": len(holdout), "score": scores.observed}
            | _interval(scores.estimate())
            | {key: gap.get(key) for key in ("against", "difference", "p", "verdict")}
            | {"difference_low": gap.get("low"), "difference_high": gap.get("high")}
            | {
                name: score(holdout.y, predictions, holdout.weights)
                for name, score in metrics.items()
            }
            | {"params": run.values(entry.final)["params"], "sha256": run.model_hash(entry)}
        )
    return records


def segments(evidence: Evidence) -> list[Record]:
    """Each model in each named segment, and its gap to the baseline; one family for each scope."""
    prepared, records = evidence.prepared, []
    levels = [
        (column, level)
        for column in prepared.spec.segments
        for level in sorted(
            segment_labels(prepared, column).value_counts().index[:MAX_SEGMENT_LEVELS]
        )
    ]
    family = max(1, len(levels) * (len(evidence.ranked) - 1))
    tested = prepared.data.take(evidence.out_of_fold(evidence.ranked[0])[0]) if levels else None
    for scope, data in (("cv", tested), ("holdout", prepared.holdout)):
        for segment in levels if data else []:
            question = Question(evidence.metric.name, scope, segment)
            n_rows = evidence.in_segment(data or prepared.data, segment).sum()
            for model in evidence.ranked:
                scores = evidence.scores(model, question)
                estimate = scores.estimate() if scores else None
                gap = model != evidence.baseline and compare(
                    evidence, model, evidence.baseline, question, family
                )
                records.append(
                    {"scope": scope, "column": segment[0], "level": segment[1], "rows": n_rows}
                    | {"model": model, "score": estimate and estimate.value, **_interval(estimate)}
                    | {"gap": gap or None}
                )
    return records


def bias_and_variance(evidence: Evidence) -> list[Record]:
    """Noise cannot be told from bias without the truth, but it cancels between two models."""
    models = [model for model in evidence.ranked if evidence.scores(model, Question("variance"))]
    records = []
    for model in models:
        record: Record = {"model": model}
        for part in ("bias", "variance", "true_bias"):
            scores = evidence.scores(model, Question(part))
            record[part] = scores and scores.draws.mean()
        for part in ("bias", "variance") if model != evidence.baseline else ():
            family = max(1, 2 * (len(models) - 1))
            record[f"{part}_gap"] = compare(
                evidence, model, evidence.baseline, Question(part), family
            )
        records.append(record)
    return records


def sweep(evidence: Evidence) -> list[Record]:
    records = []
    for model, entry in evidence.comparison.entries.items():
        for value, cells in entry.sweep.items():
            scores = evidence.scores(model, Question(evidence.metric.name, at=(value,)))
            if scores and (estimate := scores.estimate()):
                costs = {
                    name: np.mean([evidence.run.costs(job)[name] for job in cells])
                    for name in COSTS
                }
                record = {"model": model, "value": value, "score": estimate.value}
                records.append(record | _interval(estimate) | costs)
    return records


def _interval(estimate: Estimate | None) -> Record:
    return {"low": estimate and estimate.low, "high": estimate and estimate.high}
