"""The leaderboard, and models' gaps: on the folds, on the holdout and by segment."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from harness.analysis.estimate import ALPHA, Estimate, rows_to_settle, verdict
from harness.analysis.evidence import PARTS, Evidence, Quantity
from harness.analysis.summary import (
    BiasVariance,
    Comparison,
    HoldoutScore,
    Scope,
    SegmentScore,
    Standing,
)
from harness.analysis.uncertainty import average
from harness.analysis.validation import SampleScores, UnjudgedGap
from harness.spec.schema import Spec
from harness.study.protocol import Context, Protocol
from harness.study.study import Cell, DatasetStudy, ModelStudy

BOOSTERS = "boosters"  # stands for a model's name where they are pooled


def leaderboard(evidence: Evidence) -> list[Standing]:
    """A model with a failed fold comes last, as does one that may have seen the rows."""
    ranked, standings = evidence.ranked, []
    for model in dict.fromkeys([*ranked, *evidence.study.models]):
        cells, score = evidence.study.models[model].cells, evidence.score(model, evidence.main)
        standings.append(
            Standing(
                dataset=evidence.name,
                model=model,
                metric=evidence.metric.name,
                rank=ranked.index(model) + 1 if model in ranked else None,
                folds=sum(isinstance(cell, Cell) for cell in cells),
                of=len(cells),
                averages=evidence.averages[model] if model in ranked else None,
                low=score.low if score else None,
                high=score.high if score else None,
            )
        )
    return standings


def pairs(evidence: Evidence, scope: Scope) -> list[Comparison]:
    """Each model against the baseline, which is one family, and then the rest, which is another."""
    quantity = Quantity(evidence.metric.name, scope)
    others = list(combinations([m for m in evidence.order(scope) if m != evidence.baseline], 2))
    gaps = {pair: evidence.gap(*pair, quantity, len(others)) for pair in others}
    rest = [comparison(evidence, *pair, quantity, gap) for pair, gap in gaps.items() if gap]
    return [*to_baseline(evidence, quantity).values(), *rest]


def may_be_real(protocol: Protocol, spec: Spec, winner: ModelStudy, loser: ModelStudy) -> bool:
    """Whether a gap on the folds could get a verdict. Any family would only widen its interval."""
    pair = DatasetStudy(protocol, {each.name: each for each in (winner, loser)}, None, {}, None)
    gap = Evidence(pair, spec).gap_at_face_value(winner.name, loser.name)
    return gap is not None and gap.p() < ALPHA


def unjudged(evidence: Evidence) -> list[UnjudgedGap]:
    """The gaps on the folds of the models that may have seen their rows."""
    models = sorted([*evidence.ranked, *evidence.seen], key=lambda m: m == evidence.baseline)
    found = []
    for pair in combinations(models, 2):
        reasons = [evidence.seen[model].text for model in pair if model in evidence.seen]
        if reasons and (gap := evidence.gap_at_face_value(*pair)):
            figures = gap.value, gap.low, gap.high
            found.append(
                UnjudgedGap(evidence.name, *pair, evidence.metric.name, *figures, reasons[0])
            )
    return found


def to_baseline(evidence: Evidence, quantity: Quantity, family: int = 1) -> dict[str, Comparison]:
    return {
        model: comparison(evidence, model, evidence.baseline, quantity, gap)
        for model, gap in evidence.gaps_to_baseline(quantity, family).items()
    }


def pooled(evidence: Evidence, scope: Scope = "cv") -> Comparison | None:
    """Does boosting beat the baseline? That is one question, so it gets one gap: their mean."""
    boosters = evidence.protocol.about.boosters_against(evidence.baseline)
    if not boosters or not {*boosters, evidence.baseline} <= {*evidence.order(scope)}:
        return None
    quantity = Quantity(evidence.metric.name, scope)
    gaps = [evidence.difference(model, evidence.baseline, quantity) for model in boosters]
    gap = average(list(filter(None, gaps))).estimate()
    return comparison(evidence, BOOSTERS, evidence.baseline, quantity, gap) if gap else None


def comparison(
    evidence: Evidence, model: str, against: str, quantity: Quantity, gap: Estimate
) -> Comparison:
    is_main = quantity.metric == evidence.metric.name
    sign, margin = (evidence.metric.sign, evidence.spec.margin) if is_main else (-1, None)
    outcome, n_rows = verdict(gap, sign, margin), evidence.n_rows(quantity)
    undecided = is_main and outcome == "inconclusive"
    return Comparison(
        dataset=evidence.name,
        model=model,
        against=against,
        metric=quantity.metric,
        difference=gap.value,
        low=gap.low,
        high=gap.high,
        p=gap.p(),
        verdict=outcome,
        family=gap.family * max(1, len(gap.loadings)),
        rows_to_settle=rows_to_settle(gap, n_rows, margin=margin) if undecided else None,
    )


def holdout_scores(evidence: Evidence) -> list[HoldoutScore]:
    metric, scores = evidence.metric.name, []
    for model in evidence.order("holdout"):
        if final := evidence.study.models[model].holdout:
            score = evidence.score(model, Quantity(metric, "holdout"))
            scores.append(
                HoldoutScore(
                    dataset=evidence.name,
                    model=model,
                    n=len(final.predictions),
                    score=final.scores[metric],
                    low=score.low if score else None,
                    high=score.high if score else None,
                    scores=dict(final.scores),
                    params=final.params,
                    sha256=final.sha256,
                )
            )
    return scores


def deciding_board(evidence: Evidence, board: list[Standing]) -> list[Standing]:
    """The leaderboard, or with a holdout the same lines with its scores, in its order."""
    if evidence.scope == "cv":
        return board
    lines = {line.model: replace(line, rank=None, averages=None) for line in board}
    for rank, (model, score) in enumerate(evidence.holdout_scores.items(), 1):
        ends, own = evidence.span(model, evidence.deciding), evidence.averages[model]
        lines[model] = replace(
            lines[model], rank=rank, averages=replace(own, mean=score), low=ends.low, high=ends.high
        )
    return sorted(lines.values(), key=lambda line: line.rank or len(lines) + 1)


def samples(evidence: Evidence) -> list[SampleScores]:
    """Each model that met the holdout, in each metric."""
    return [
        SampleScores(
            dataset=evidence.name,
            model=model,
            metric=metric,
            development=final.development[metric] if final.development else None,
            cross_validated=None
            if model in evidence.seen
            else evidence.averages[model].scores[metric],
            holdout=final.scores[metric],
        )
        for metric in evidence.protocol.metrics
        for model in evidence.order("holdout")
        if (final := evidence.study.models[model].holdout)
    ]


def segments(evidence: Evidence) -> list[SegmentScore]:
    """Each model in each named segment, and its gap to the baseline; one family for each scope."""
    scopes: dict[Scope, Context] = {"cv": evidence.tested}
    scopes |= {"holdout": evidence.protocol.holdout} if evidence.protocol.holdout else {}
    columns, scores = sorted(set(evidence.entry.segments)), []
    levels = [(column, level) for column in columns for level in evidence.levels(column)]
    for scope, rows in scopes.items():
        for column, level in levels:
            quantity = Quantity(evidence.metric.name, scope, (column, level))
            gaps = to_baseline(evidence, quantity, len(levels))
            n_rows = int(evidence.in_segment(rows, (column, level)).sum())
            for model in evidence.order(scope):
                score = evidence.score(model, quantity)
                value, low, high = (score.value, score.low, score.high) if score else [None] * 3
                gap = gaps.get(model)
                scores.append(
                    SegmentScore(scope, column, level, n_rows, model, value, low, high, gap)
                )
    return scores


def bias_and_variance(evidence: Evidence) -> list[BiasVariance]:
    """Noise cannot be told from bias without the truth, but it cancels between two models."""
    bias, variance = (to_baseline(evidence, Quantity(part), len(PARTS)) for part in PARTS)
    return [
        BiasVariance(
            model=model,
            bias=float(np.mean([each.bias for each in parts])),
            variance=float(np.mean([each.variance for each in parts])),
            true_bias=float(np.mean([p.true_bias for p in parts]))
            if evidence.knows_truth
            else None,
            bias_gap=bias.get(model),
            variance_gap=variance.get(model),
        )
        for model in evidence.ranked
        if (parts := evidence.parts(model))
    ]
