"""The leaderboard, and models' gaps: on the folds, on the holdout, by segment and in a sweep."""

from functools import partial
from itertools import combinations

import numpy as np

from harness.analysis.averages import COSTS, averages
from harness.analysis.evidence import Evidence, Measure
from harness.analysis.inference import Estimate, verdict
from harness.analysis.summary import (
    BiasVariance,
    Comparison,
    HoldoutScore,
    Scope,
    SegmentScore,
    Standing,
    SweepScore,
)
from harness.study.protocol import Context
from harness.study.study import Cell

MAX_SEGMENT_LEVELS = 20


def leaderboard(evidence: Evidence) -> list[Standing]:
    """A model with a failed fold comes last."""
    metric, ranked, standings = evidence.metric.name, evidence.ranked, []
    for model in dict.fromkeys([*ranked, *evidence.study.models]):
        cells, estimate = (
            evidence.study.models[model].cells,
            _estimate(evidence, model, Measure(metric)),
        )
        standings.append(
            Standing(
                dataset=evidence.name,
                model=model,
                metric=metric,
                rank=ranked.index(model) + 1 if model in ranked else None,
                folds=sum(isinstance(cell, Cell) for cell in cells),
                of=len(cells),
                averages=evidence.averages.get(model),
                low=estimate.low if estimate else None,
                high=estimate.high if estimate else None,
            )
        )
    return standings


def pairs(evidence: Evidence, scope: Scope) -> list[Comparison]:
    """Every pair, with the baseline always the one compared against."""
    measure = Measure(evidence.metric.name, scope)
    every = list(combinations(sorted(evidence.ranked, key=lambda m: m == evidence.baseline), 2))
    family = sum((frozenset(pair), measure) not in evidence.claimed for pair in every)
    return list(filter(None, (compare(evidence, *pair, measure, family) for pair in every)))


def compare(
    evidence: Evidence, model: str, against: str, measure: Measure, family: int
) -> Comparison | None:
    """A pair that a claim is about takes the claims' adjustment, so that the two agree."""
    family = evidence.claimed.get((frozenset((model, against)), measure), family)
    gap = evidence.gap(model, against, measure)
    estimate = gap and gap.estimate(family)
    if model == against or not gap or not estimate:
        return None
    is_main = measure.metric == evidence.metric.name
    sign, margin = (evidence.metric.sign, evidence.spec.margin) if is_main else (-1, None)
    judge, repeats = partial(verdict, sign=sign, margin=margin), None
    repeatable = is_main and measure.scope == "cv" and not evidence.protocol.about.timed
    if judge(estimate) == "inconclusive" and repeatable and against == evidence.baseline:
        repeats = gap.repeats_to_settle(evidence.protocol.about.repeats, family, judge)
    return Comparison(
        dataset=evidence.name,
        model=model,
        against=against,
        metric=measure.metric,
        difference=estimate.value,
        low=estimate.low,
        high=estimate.high,
        p=estimate.p(),
        verdict=judge(estimate),
        repeats_to_settle=repeats,
        family=family,
    )


def holdout_scores(evidence: Evidence) -> list[HoldoutScore]:
    metric, scores = evidence.metric.name, []
    for model in evidence.ranked:
        if final := evidence.study.models[model].holdout:
            estimate = _estimate(evidence, model, Measure(metric, "holdout"))
            scores.append(
                HoldoutScore(
                    dataset=evidence.name,
                    model=model,
                    n=len(final.predictions),
                    score=final.scores[metric],
                    low=estimate.low if estimate else None,
                    high=estimate.high if estimate else None,
                    scores=dict(final.scores),
                    params=final.params,
                    sha256=final.sha256,
                )
            )
    return scores


def segments(evidence: Evidence) -> list[SegmentScore]:
    """Each model in each named segment, and its gap to the baseline; one family for each scope."""
    scopes: dict[Scope, Context] = {"cv": evidence.tested}
    scopes |= {"holdout": evidence.protocol.holdout} if evidence.protocol.holdout else {}
    levels = _commonest_levels([evidence.protocol.rows, *list(scopes.values())[1:]])
    family, scores = max(1, len(levels) * (len(evidence.ranked) - 1)), []
    for scope, rows in scopes.items():
        for segment in levels:
            measure = Measure(evidence.metric.name, scope, segment)
            n_rows = int(rows.in_segment(segment).sum())
            for model in evidence.ranked:
                estimate = _estimate(evidence, model, measure)
                scores.append(
                    SegmentScore(
                        *(scope, *segment, n_rows, model),
                        score=estimate.value if estimate else None,
                        low=estimate.low if estimate else None,
                        high=estimate.high if estimate else None,
                        gap=compare(evidence, model, evidence.baseline, measure, family),
                    )
                )
    return scores


def _commonest_levels(parts: list[Context]) -> list[tuple[str, str]]:
    found = []
    for column, levels in parts[0].segments.items():
        counts = np.bincount(np.concatenate([part.segments[column].codes for part in parts]))
        commonest = np.argsort(-counts, kind="stable")[:MAX_SEGMENT_LEVELS]
        found += sorted((column, levels.names[code]) for code in commonest if counts[code])
    return found


def bias_and_variance(evidence: Evidence) -> list[BiasVariance]:
    """Noise cannot be told from bias without the truth, but it cancels between two models."""
    models = [model for model in evidence.ranked if evidence.scores(model, Measure("variance"))]
    family = max(1, 2 * (len(models) - 1))

    def mean(model: str, part: str) -> float:
        scores = evidence.scores(model, Measure(part))
        assert scores
        return float(scores.draws.mean())

    return [
        BiasVariance(
            model=model,
            bias=mean(model, "bias"),
            variance=mean(model, "variance"),
            true_bias=None if evidence.tested.truth is None else mean(model, "true_bias"),
            bias_gap=compare(evidence, model, evidence.baseline, Measure("bias"), family),
            variance_gap=compare(evidence, model, evidence.baseline, Measure("variance"), family),
        )
        for model in models
    ]


def sweep(evidence: Evidence) -> list[SweepScore]:
    metric, scores = evidence.metric.name, []
    for model, search in evidence.protocol.searches.items():
        for value in search.sweep:
            if estimate := _estimate(evidence, model, Measure(metric, at=(value,))):
                own = averages(evidence.cells(model, (value,)), metric)
                costs = {name: getattr(own, name) for name in COSTS}
                scores.append(
                    SweepScore(model, value, estimate.value, estimate.low, estimate.high, **costs)
                )
    return scores


def _estimate(evidence: Evidence, model: str, measure: Measure) -> Estimate | None:
    scores = evidence.scores(model, measure)
    return scores.estimate() if scores else None
