"""Judge the spec's claims, which share one 5% among them."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from harness.analysis.evidence import COSTS, PARTS, Evidence, Question, segment_labels
from harness.analysis.inference import Estimate, Scores
from harness.errors import InputError, unknown
from harness.metrics import METRICS, get_metric
from harness.runner.plan import Comparison, Plan
from harness.spec.schema import Claim
from harness.text import label_key


@dataclass(frozen=True)
class Case:
    """A claim on one dataset."""

    claim: Claim
    dataset: str
    question: Question
    label: str
    sign: int  # 1 where more of the metric is better

    @property
    def text(self) -> str:
        claim, question = self.claim, self.question
        if claim.beats:
            size = (
                f" by {claim.by:g}"
                if claim.by
                else f" by a factor of {claim.times:g}" * (claim.times != 1)
            )
            text = f"{claim.model} beats {claim.beats} on {self.label}{size}"
        elif claim.matches:
            text = f"{claim.model} matches {claim.matches} on {self.label} within {claim.within:g}"
        else:
            text = f"{claim.model} reaches {self.label} {claim.reaches:g}"
        text += f" where {question.segment[0]} is {question.segment[1]}" if question.segment else ""
        text += f" at sweep value {question.at[0]}" if question.at else ""
        return text + " on the holdout" * (question.scope == "holdout")


def cases(plan: Plan) -> list[Case]:
    """Each claim on each dataset that it covers; checked here, before any training."""
    found = []
    for index, claim in enumerate(plan.spec.claims):
        with plan.document.blame("claims", index):
            covered = [c for name, c in plan.comparisons.items() if claim.dataset in (None, name)]
            own = [_case(claim, comparison, plan) for comparison in covered]
            has_units = claim.by or not claim.beats
            if has_units and len({case.label for case in own}) > 1:
                raise InputError("the datasets have different metrics; name a `dataset`.")
        found += own
    return found


def _case(claim: Claim, comparison: Comparison, plan: Plan) -> Case:
    prepared, name = comparison.prepared, claim.metric or comparison.metric.name
    if name in COSTS | PARTS:
        label, sign = (COSTS | PARTS)[name], -1
        if claim.scope == "holdout" or claim.segment or (name in PARTS and claim.at is not None):
            raise InputError(f"{name} is measured on whole outer folds only.", "metric")
        if name in PARTS and not plan.spec.explain.bias_variance:
            raise InputError("this needs `explain: {bias_variance: 2}` or more.", "metric")
    elif name in METRICS:
        metric = get_metric(name, prepared.data.task)
        label, sign = metric.label, metric.sign
    else:
        raise unknown("metric", name, [*METRICS, *COSTS, *PARTS], "metric")
    if claim.times != 1 and sign > 0:
        raise InputError("a ratio needs a loss or a cost; use `by` for a score.", "times")
    if claim.scope == "holdout" and prepared.holdout is None:
        raise InputError(f"{comparison.name} has no `holdout`.", "scope")
    at = None
    if claim.at is not None:
        if claim.scope == "holdout":
            raise InputError("a sweep is not scored on the holdout.", "at")
        for model in filter(None, (claim.model, claim.against)):
            if claim.at not in (values := comparison.entries[model].sweep):
                raise unknown(f"sweep value for {model}:", claim.at, values, "at")
        at = (claim.at,)
    segment = None
    for column, level in (claim.segment or {}).items():
        if column not in prepared.spec.segments:
            raise unknown("entry of `segments`:", column, prepared.spec.segments, "segment")
        levels = {label_key(known): known for known in segment_labels(prepared, column).unique()}
        if label_key(level) not in levels:
            raise unknown(f"level of {column}:", level, levels.values(), "segment")
        segment = (column, levels[label_key(level)])
    return Case(claim, comparison.name, Question(name, claim.scope, segment, at), label, sign)


def judge(case: Case, evidence: Evidence, family: int) -> dict[str, Any]:
    claim, question = case.claim, case.question
    record = {
        "text": case.text,
        "dataset": case.dataset,
        **claim.model_dump(exclude={"dataset", "metric"}, exclude_defaults=True),
        "metric": question.metric,
        "scope": question.scope,
    }
    scores = _quantity(case, evidence)
    estimate = scores and scores.estimate(family)
    if not scores or not estimate:
        reason = "These rows are too few to judge it." if scores else "A fit that it needs failed."
        return record | {"verdict": "inconclusive", "estimate": None, "outlook": reason}
    verdict, shown = _verdict(case, estimate), math.exp if claim.times != 1 else float
    return record | {
        "verdict": verdict,
        "quantity": "ratio"
        if claim.times != 1
        else "lead"
        if claim.beats
        else "difference"
        if claim.matches
        else "score",
        "estimate": shown(estimate.value),
        "low": shown(estimate.low),
        "high": shown(min(estimate.high, 700) if claim.times != 1 else estimate.high),
        "p": None if claim.matches else estimate.p(_threshold(claim)),
        "outlook": _outlook(case, scores, evidence, family) if verdict == "inconclusive" else None,
    }


def _quantity(case: Case, evidence: Evidence) -> Scores | None:
    """The score itself, a difference, or for `beats` a lead (or log ratio): positive if it wins."""
    claim, own = case.claim, evidence.scores(case.claim.model, case.question)
    if claim.against is None or own is None:
        return own
    other = evidence.scores(claim.against, case.question)
    if other is None:
        return None
    if claim.times != 1:
        return other.log() - own.log()
    return other - own if claim.beats and case.sign < 0 else own - other


def _threshold(claim: Claim) -> float:
    return claim.by + math.log(claim.times) if claim.reaches is None else claim.reaches


def _verdict(case: Case, estimate: Estimate) -> str:
    low, high, within = estimate.low, estimate.high, case.claim.within
    if within is not None:
        holds, fails = -within < low and high < within, low > within or high < -within
    else:
        holds, fails = low > _threshold(case.claim), high < _threshold(case.claim)
        if case.claim.reaches is not None and case.sign < 0:
            holds, fails = fails, holds
    return "supported" if holds else "refuted" if fails else "inconclusive"


def _outlook(case: Case, scores: Scores, evidence: Evidence, family: int) -> str:
    if scores.observed is not None:
        return "Only a larger holdout can settle it."
    if evidence.data.times is not None or case.question.metric in PARTS:
        return "Repeats do not apply here; only more data can settle it."
    if wanted := scores.repeats_to_settle(
        evidence.comparison.repeats, family, partial(_verdict, case)
    ):
        return f"About {wanted} repeats could settle it, if the estimate holds."
    return "More repeats are unlikely to settle it; it needs more data."
