"""Judge the spec's claims, which share one 5% among them."""

import math
from dataclasses import dataclass
from functools import partial

from harness.analysis.averages import COSTS
from harness.analysis.evidence import PARTS, Evidence, Measure
from harness.analysis.inference import Estimate, Scores
from harness.analysis.summary import ClaimVerdict, JudgedClaim
from harness.errors import InputError, unknown
from harness.metrics import METRICS
from harness.spec.schema import Claim, Spec
from harness.study.protocol import Protocol
from harness.text import label_key


@dataclass(frozen=True)
class Case:
    """A claim on one dataset."""

    claim: Claim
    dataset: str
    measure: Measure
    label: str
    sign: int  # 1 where more of the metric is better

    @property
    def text(self) -> str:
        claim, measure = self.claim, self.measure
        if claim.beats:
            text = f"{claim.model} beats {claim.beats} on {self.label}"
            text += f" by {claim.by:g}" if claim.by else ""
            text += f" by a factor of {claim.times:g}" if claim.times != 1 else ""
        elif claim.matches:
            text = f"{claim.model} matches {claim.matches} on {self.label} within {claim.within:g}"
        else:
            text = f"{claim.model} reaches {self.label} {claim.reaches:g}"
        text += f" where {measure.segment[0]} is {measure.segment[1]}" if measure.segment else ""
        text += f" at sweep value {measure.at[0]}" if measure.at else ""
        return text + " on the holdout" * (measure.scope == "holdout")


def cases(spec: Spec, protocols: list[Protocol]) -> list[Case]:
    """Each claim on each dataset that it covers. This checks them, and needs no training."""
    found = []
    for index, claim in enumerate(spec.claims):
        try:
            own = [_case(claim, p, spec) for p in protocols if claim.dataset in (None, p.name)]
            has_units = claim.by or not claim.beats
            if has_units and len({case.label for case in own}) > 1:
                raise InputError("the datasets have different metrics; name a `dataset`.")
        except InputError as error:
            raise InputError(str(error), "claims", index, *error.place) from None
        found += own
    return found


def _case(claim: Claim, protocol: Protocol, spec: Spec) -> Case:
    name = claim.metric or protocol.metric.name
    if name in COSTS | PARTS:
        label, sign = (COSTS | PARTS)[name], -1
        if claim.scope == "holdout" or claim.segment or (name in PARTS and claim.at is not None):
            raise InputError(f"{name} is measured on whole outer folds only.", "metric")
        if name in PARTS and not spec.explain.bias_variance:
            raise InputError("this needs `explain: {bias_variance: 2}` or more.", "metric")
    elif name in METRICS:
        metric = protocol.metric_for(name)
        label, sign = metric.label, metric.sign
    else:
        raise unknown("metric", name, [*METRICS, *COSTS, *PARTS], "metric")
    if claim.times != 1 and sign > 0:
        raise InputError("a ratio needs a loss or a cost; use `by` for a score.", "times")
    if claim.scope == "holdout" and protocol.holdout is None:
        raise InputError(f"{protocol.name} has no `holdout`.", "scope")
    at = None
    if claim.at is not None:
        if claim.scope == "holdout":
            raise InputError("a sweep is not scored on the holdout.", "at")
        for model in filter(None, (claim.model, claim.against)):
            if claim.at not in (values := protocol.searches[model].sweep):
                raise unknown(f"sweep value for {model}:", claim.at, values, "at")
        at = (claim.at,)
    segment = _segment(claim, protocol)
    return Case(claim, protocol.name, Measure(name, claim.scope, segment, at), label, sign)


def _segment(claim: Claim, protocol: Protocol) -> tuple[str, str] | None:
    if claim.segment is None:
        return None
    ((column, level),) = claim.segment.items()
    if column not in protocol.rows.segments:
        raise unknown("entry of `segments`:", column, protocol.rows.segments, "segment")
    names = protocol.rows.segments[column].names
    alike = [name for name in names if label_key(name) == label_key(level)]
    if level not in names and len(alike) != 1:
        raise unknown(f"level of {column}:", level, names, "segment")
    return column, level if level in names else alike[0]


def judge(case: Case, evidence: Evidence, family: int) -> JudgedClaim:
    claim = case.claim.model_copy(update={"metric": case.measure.metric, "dataset": case.dataset})
    judged = partial(JudgedClaim, case.text, case.dataset, claim)
    scores = _quantity(case, evidence)
    estimate = scores and scores.estimate(family)
    if not scores or not estimate:
        reason = "These rows are too few to judge it." if scores else "A fit that it needs failed."
        return judged("inconclusive", reason)
    verdict = _verdict(case, estimate)
    outlook = _outlook(case, scores, evidence, family) if verdict == "inconclusive" else None
    span = (estimate.value, estimate.low, estimate.high)
    if claim.matches:
        return judged(verdict, outlook, "difference", *span)
    p = estimate.p(_threshold(claim))
    if claim.times != 1:
        value, low, high = (math.exp(min(end, 700)) for end in span)
        return judged(verdict, outlook, "ratio", value, low, high, p)
    return judged(verdict, outlook, "lead" if claim.beats else "score", *span, p)


def _quantity(case: Case, evidence: Evidence) -> Scores | None:
    """The score itself, a difference, or for `beats` a lead (or log ratio): positive if it wins."""
    claim, own = case.claim, evidence.scores(case.claim.model, case.measure)
    if claim.against is None or own is None:
        return own
    other = evidence.scores(claim.against, case.measure)
    if other is None:
        return None
    if claim.times != 1:
        return other.log() - own.log()
    return other - own if claim.beats and case.sign < 0 else own - other


def _threshold(claim: Claim) -> float:
    return claim.by + math.log(claim.times) if claim.reaches is None else claim.reaches


def _verdict(case: Case, estimate: Estimate) -> ClaimVerdict:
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
    if evidence.protocol.about.timed or case.measure.metric in PARTS:
        return "Repeats do not apply here; only more data can settle it."
    if wanted := scores.repeats_to_settle(
        evidence.protocol.about.repeats, family, partial(_verdict, case)
    ):
        return f"About {wanted} repeats could settle it, if the estimate holds."
    return "More repeats are unlikely to settle it; it needs more data."
