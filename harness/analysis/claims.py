"""Judge the spec's claims, which share one 5% among them."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import product

from harness.analysis.averages import COSTS
from harness.analysis.estimate import Estimate, rows_to_settle
from harness.analysis.evidence import PARTS, Claimed, Evidence, Quantity
from harness.analysis.summary import ClaimVerdict, JudgedClaim
from harness.analysis.uncertainty import Measurement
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
    quantity: Quantity
    label: str
    sign: int  # 1 where more of the metric is better

    @property
    def subject(self) -> Claimed:
        return frozenset(filter(None, (self.claim.model, self.claim.against))), self.quantity

    @property
    def text(self) -> str:
        claim, quantity = self.claim, self.quantity
        if claim.beats:
            text = f"{claim.model} beats {claim.beats} on {self.label}"
            text += f" by {claim.by:g}" if claim.by else ""
            text += f" by a factor of {claim.times:g}" if claim.times != 1 else ""
        elif claim.matches:
            text = f"{claim.model} matches {claim.matches} on {self.label} within {claim.within:g}"
        else:
            text = f"{claim.model} reaches {self.label} {claim.reaches:g}"
        text += f" where {quantity.segment[0]} is {quantity.segment[1]}" if quantity.segment else ""
        text += f" at sweep value {quantity.at[0]}" if quantity.at else ""
        return text + " on the holdout" * (quantity.scope == "holdout")


def cases(spec: Spec, protocols: list[Protocol]) -> list[Case]:
    """Each claim on each dataset that it covers. This checks them, and needs no training."""
    found = []
    for index, claim in enumerate(spec.claims):
        try:
            if claim.metric and claim.metric not in (known := [*METRICS, *COSTS, *PARTS]):
                raise unknown("metric", claim.metric, known, "metric")
            own = [_case(claim, p, spec) for p in protocols if claim.dataset in (None, p.name)]
            has_units = claim.by or not claim.beats
            if has_units and len({case.label for case in own}) > 1:
                raise InputError("the datasets have different metrics; name a `dataset`.")
        except InputError as error:
            raise InputError(str(error), "claims", index, *error.place) from None
        found += own
    return found


def not_judged(spec: Spec, unloaded: list[str]) -> list[JudgedClaim]:
    """The claims on datasets that did not load. They keep their share of the 5%."""
    found, metrics = [], {entry.name: entry.metric or spec.metric for entry in spec.datasets}
    for claim, name in product(spec.claims, unloaded):
        if claim.dataset in (None, name):
            metric = claim.metric or metrics[name] or "its ranked metric"
            label = METRICS[metric].label if metric in METRICS else (COSTS | PARTS).get(metric)
            segment = next(iter((claim.segment or {}).items()), None)
            at = None if claim.at is None else (claim.at,)
            case = Case(claim, name, Quantity(metric, claim.scope, segment, at), label or metric, 1)
            own = claim.model_copy(update={"dataset": name})
            found.append(JudgedClaim(case.text, name, own, "not judged", "Its data did not load."))
    return found


def _case(claim: Claim, protocol: Protocol, spec: Spec) -> Case:
    name, claim = claim.metric or protocol.metric.name, _for_fitted_models(claim, spec)
    if name in COSTS | PARTS:
        label, sign = (COSTS | PARTS)[name], -1
        if claim.scope == "holdout" or claim.segment or (name in PARTS and claim.at is not None):
            raise InputError(f"{name} is measured on whole outer folds only.", "metric")
        if name in PARTS and not spec.explain.bias_variance:
            raise InputError("this needs `explain: {bias_variance: 2}` or more.", "metric")
    else:
        metric = protocol.metric_for(name)
        label, sign = metric.label, metric.sign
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
    return Case(claim, protocol.name, Quantity(name, claim.scope, segment, at), label, sign)


def _for_fitted_models(claim: Claim, spec: Spec) -> Claim:
    """A claim about a model that may have seen the development rows moves to the holdout."""
    for model in spec.models:
        if model.fitted and model.name in (claim.model, claim.against):
            if claim.metric in COSTS | PARTS:
                problem = f"{model.name} is never refitted, so its {claim.metric} is not measured."
                raise InputError(problem, "metric")
            if model.may_have_seen_rows:
                claim = claim.model_copy(update={"scope": "holdout"})
    return claim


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


def judge(case: Case, evidence: Evidence) -> JudgedClaim:
    claim = case.claim.model_copy(update={"metric": case.quantity.metric, "dataset": case.dataset})
    judged = partial(JudgedClaim, case.text, case.dataset, claim)
    measured = _measured(case, evidence)
    seen = [evidence.seen[m] for m in (claim.model, claim.against) if m in evidence.seen]
    if measured is None and seen and claim.scope == "cv":
        return judged("inconclusive", f"No verdict. {seen[0].text} Write `scope: holdout`.")
    estimate = measured.estimate(evidence.n_claims) if measured else None
    if estimate is None:
        reason = (
            "These rows are too few to judge it." if measured else "A fit that it needs failed."
        )
        return judged("inconclusive", reason)
    verdict = _verdict(case, estimate)
    outlook = _outlook(case, estimate, evidence) if verdict == "inconclusive" else None
    span = (estimate.value, estimate.low, estimate.high)
    if claim.matches:
        return judged(verdict, outlook, "difference", *span)
    p = estimate.p(_threshold(claim))
    if claim.times != 1:
        value, low, high = (math.exp(min(end, 700)) for end in span)
        return judged(verdict, outlook, "ratio", value, low, high, p)
    return judged(verdict, outlook, "lead" if claim.beats else "score", *span, p)


def _measured(case: Case, evidence: Evidence) -> Measurement | None:
    """The score itself, a difference, or for `beats` a lead (or log ratio): positive if it wins."""
    claim, own = case.claim, evidence.measured(case.claim.model, case.quantity)
    if claim.against is None or own is None:
        return own
    other = evidence.measured(claim.against, case.quantity)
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


def _outlook(case: Case, estimate: Estimate, evidence: Evidence) -> str:
    if case.quantity.metric in COSTS | PARTS:  # only the folds can show how these vary
        return "More folds may settle it."
    within = case.claim.within
    threshold = math.copysign(within, estimate.value) if within else _threshold(case.claim)
    rows = rows_to_settle(estimate, evidence.n_rows(case.quantity), threshold)
    if rows is None:
        return "The estimate lies on the claim's very threshold."
    kind = "such holdout rows" if case.quantity.scope == "holdout" else evidence.more_data
    return f"About {rows:,} {kind} would settle it, if the estimate holds."
