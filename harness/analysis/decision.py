"""What changes for the business. The positive class is the bad outcome; low risks are accepted.

A threshold is never chosen on the rows that it decides: for the holdout it comes from the
out-of-fold predictions, and for a fold from the other folds (in time order, the earlier ones).
"""

from dataclasses import dataclass

import numpy as np

from harness.analysis.evidence import Evidence
from harness.analysis.summary import Cases, Decisions, ModelDecisions
from harness.arrays import Array
from harness.metrics import METRICS, as_output, ranked_counts
from harness.spec.schema import Costs, Decision
from harness.study.protocol import Context
from harness.study.study import DatasetStudy

RATES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]


@dataclass(frozen=True)
class _Decided:
    rows: Context
    risk: Array
    accepted: Array  # (n_rows, n_thresholds): the spec's rate, then RATES, then the least cost


def cut_off(study: DatasetStudy, model: str, decision: Decision) -> float:
    """The highest probability of the positive class at which the final model accepts a row."""
    rows, risk = study.protocol.rows.take(study.protocol.tested), study.out_of_fold(model)[:, 1]
    return float(_thresholds(rows, risk, decision)[-1 if decision.costs else 0].clip(-1, 1))


def decisions(evidence: Evidence, decision: Decision) -> Decisions:
    holdout = evidence.protocol.holdout
    models = list(evidence.on_holdout) if holdout else evidence.ranked
    decided = {model: _decide(evidence, model, decision) for model in models}
    theirs = decided.get(evidence.baseline)
    return Decisions(
        scope="holdout" if holdout else "cv",
        acceptance=decision.acceptance,
        costs=decision.costs,
        rates=RATES,
        models=[_outcome(model, own, theirs, decision.costs) for model, own in decided.items()],
    )


def _outcome(
    model: str, own: _Decided, baseline: _Decided | None, costs: Costs | None
) -> ModelDecisions:
    rows, ours, cheapest = own.rows, own.accepted[:, 0], own.accepted[:, -1]
    cost = None
    if costs:
        each = np.where(
            cheapest, costs.false_negative * rows.y, costs.false_positive * (1 - rows.y)
        )
        cost = float(np.average(each, weights=rows.weights))
    return ModelDecisions(
        model=model,
        gini=METRICS["gini"](rows.y, as_output(own.risk, 2), rows.weights),
        at_acceptance=_cases(rows, ours),
        curve=[_cases(rows, chosen) for chosen in own.accepted.T[1 : 1 + len(RATES)]],
        cost=cost,
        at_least_cost=_cases(rows, cheapest) if costs else None,
        swap_in=_cases(rows, ours & ~baseline.accepted[:, 0]) if baseline else None,
        swap_out=_cases(rows, ~ours & baseline.accepted[:, 0]) if baseline else None,
    )


def _decide(evidence: Evidence, model: str, decision: Decision) -> _Decided:
    protocol, tested, risk = (
        evidence.protocol,
        evidence.tested,
        evidence.study.out_of_fold(model)[:, 1],
    )
    ranked = _untied(risk, tested)
    if protocol.holdout:
        later = evidence.on_holdout[model][:, 1]
        accepted = _untied(later, protocol.holdout)[:, None] <= _thresholds(
            tested, ranked, decision
        )
        return _Decided(protocol.holdout, later, accepted)
    sizes = [len(fold.test) for fold in protocol.folds if fold.repeat == 0]
    folds, timed = np.repeat(np.arange(len(sizes)), sizes), protocol.about.timed
    first, accepts = 1 if timed else 0, []  # the first period has no earlier one
    for fold in range(first, len(sizes)):
        others = folds < fold if timed else folds != fold
        thresholds = _thresholds(tested.take(others), ranked[others], decision)
        accepts.append(ranked[folds == fold, None] <= thresholds)
    return _Decided(tested.take(folds >= first), risk[folds >= first], np.concatenate(accepts))


def _untied(risk: Array, rows: Context) -> Array:
    """A score of a few grades could not otherwise meet a given acceptance rate."""
    lots = np.random.default_rng(0).random(rows.source_rows.max() + 1)
    return np.asarray(risk + 1e-12 * lots[rows.source_rows])


def _thresholds(rows: Context, risk: Array, decision: Decision) -> Array:
    rates = [decision.acceptance, *RATES]
    by_rate = np.quantile(risk, rates, weights=rows.weights, method="inverted_cdf")
    if (costs := decision.costs) is None:
        return np.asarray(by_rate)
    refused_bad, refused_good = ranked_counts(rows.y == 1, risk, rows.weights)
    savings = costs.false_negative * refused_bad - costs.false_positive * refused_good
    highest_accepted = np.concatenate([[np.inf], np.unique(risk)[::-1][1:], [-np.inf]])
    return np.append(by_rate, highest_accepted[np.append(0, savings).argmax()])


def _cases(rows: Context, chosen: Array) -> Cases:
    bad, weights = rows.y[chosen], rows.weights[chosen]
    return Cases(
        rows=int(chosen.sum()),
        share=float(weights.sum() / rows.weights.sum()),
        bad=int(bad.sum()),
        bad_rate=float(np.average(bad, weights=weights)) if chosen.any() else None,
    )
