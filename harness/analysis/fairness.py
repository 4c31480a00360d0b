"""What the winner and the baseline do to each group of a protected column. No legal test."""

import math
from dataclasses import replace

import numpy as np

from harness.analysis.decision import cut_off, queue
from harness.analysis.evidence import Evidence, Quantity
from harness.analysis.rates import ratio, span
from harness.analysis.validation import Fairness, GroupOutcome
from harness.arrays import Array
from harness.spec.schema import Decision

# A smaller group's rate is too uncertain for every other group to be measured against it.
_LEAST_ROWS, _LEAST_SHARE = 30, 0.02


def fairness(evidence: Evidence) -> list[Fairness]:
    if not evidence.entry.protected:
        return []
    binary, found = evidence.protocol.about.task == "binary", []
    acceptance = _share_accepted(evidence) if binary else 0.0
    for model in evidence.finalists:
        accepted = queue(evidence, model) <= acceptance if binary else None
        for column in dict.fromkeys(evidence.entry.protected):
            scored = _scores(evidence, model, column, "auc" if binary else evidence.metric.name)
            if accepted is not None:
                scored = _with_decisions(evidence, replace(scored, acceptance=acceptance), accepted)
            found.append(scored)
    return found


def _share_accepted(evidence: Evidence) -> float:
    """With costs, the share that the export's cut-off accepts, since that is what will be used."""
    decision = evidence.spec.decision or Decision()
    model = next((each for each in evidence.finalists if each not in evidence.seen), None)
    if not (decision.costs and model):
        return decision.acceptance
    accepted = evidence.deciding_predictions(model)[:, 1] <= cut_off(
        evidence.study, model, decision
    )
    share = round(float(np.average(accepted, weights=evidence.deciding_rows.weights)), 12)
    return share if 0 < share < 1 else decision.acceptance


def _scores(evidence: Evidence, model: str, column: str, metric: str) -> Fairness:
    groups = []
    for level in evidence.levels(column):
        if rows := int(evidence.in_segment(evidence.deciding_rows, (column, level)).sum()):
            quantity = Quantity(metric, evidence.scope, (column, level))
            groups.append(GroupOutcome(level, rows, evidence.span(model, quantity)))
    return Fairness(evidence.name, model, column, evidence.scope, metric, groups)


def _with_decisions(evidence: Evidence, scored: Fairness, accepted: Array) -> Fairness:
    rows, rates, groups = evidence.deciding_rows, evidence.rates, scored.groups
    risk, bad = evidence.deciding_predictions(scored.model)[:, 1], rows.y == 1
    inside = {g.level: evidence.in_segment(rows, (scored.column, g.level)) for g in groups}
    shares = {level: rates.mean(accepted, own) for level, own in inside.items()}
    sizeable = [g.level for g in groups if g.rows >= max(_LEAST_ROWS, _LEAST_SHARE * len(rows))]
    order = sorted(sizeable if len(sizeable) > 1 else shares, key=lambda level: shares[level].value)
    pairs = max(1, math.comb(len(groups), 2))  # the reference is picked afterwards, from all

    def outcome(group: GroupOutcome) -> GroupOutcome:
        own, share = inside[group.level], shares[group.level]
        return replace(
            group,
            accepted=span(share),
            ratio=None if group.level == order[-1] else ratio(share, shares[order[-1]], pairs),
            good_refused=span(rates.mean(~accepted, own & ~bad)),
            bad_accepted=span(rates.mean(accepted, own & bad)),
            calibration=rates.calibration(risk, own, len(groups)),
        )

    return replace(
        scored,
        groups=list(map(outcome, groups)),
        reference=order[-1],
        least_accepted=order[0] if len(order) > 1 else None,
    )
