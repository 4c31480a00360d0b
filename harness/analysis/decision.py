"""What changes for the business. The positive class is the bad outcome; low risks are accepted.

Models are compared at equal volume: each accepts the same share of the deciding rows, which needs
no outcome. The cut-off of least cost does need outcomes, so it is never chosen on the rows that it
decides: for the holdout it comes from the out-of-fold predictions, and for a fold from the other
folds (in time order, the earlier ones).
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from harness.analysis.estimate import verdict
from harness.analysis.evidence import Evidence, Quantity
from harness.analysis.families import jointly
from harness.analysis.rates import span
from harness.analysis.summary import Cases, Decisions, ModelDecisions
from harness.analysis.uncertainty import Measurement
from harness.analysis.validation import Gain
from harness.arrays import Array
from harness.metrics import ranked_counts
from harness.spec.schema import Costs, Decision
from harness.study.protocol import Context
from harness.study.study import DatasetStudy

RATES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]
_NEAR = 0.05  # the share of rows, either side of a cut-off, that shows the bad rate at it


def cut_off(study: DatasetStudy, model: str, decision: Decision) -> float:
    """The highest probability of the positive class at which the final model accepts a row.

    It comes from the out-of-fold predictions: that of least cost if the decision has costs, and
    else the one that accepts its share. It is -1 if refusing every row costs least.
    """
    rows, risk = study.protocol.rows.take(study.protocol.tested), study.out_of_fold(model)[:, 1]
    if decision.costs:
        return _cheapest(rows, risk, decision.costs)
    share = decision.acceptance
    return float(np.quantile(risk, share, weights=rows.weights, method="inverted_cdf"))


def queue(evidence: Evidence, model: str) -> Array:
    """For each deciding row, the share of its fold that is accepted by the time that it is.

    Lots break ties, since a score of a few grades could not otherwise meet a given share.
    """
    rows, risk = evidence.deciding_rows, evidence.deciding_predictions(model)[:, 1]
    lots = np.random.default_rng(0).random(rows.source_rows.max() + 1)[rows.source_rows]
    places = np.empty(len(rows))
    for fold in _folds(evidence):
        order = fold[np.lexsort((lots[fold], risk[fold]))]
        places[order] = rows.weights[order].cumsum() / rows.weights[order].sum()
    return places.round(12)


@dataclass(frozen=True)
class _Policy:
    """One way to decide, and what comes of it."""

    accepted: Array
    among: Array | None  # the rows that it decides, if not all
    bad_rate: Measurement
    loss: Measurement | None


def decisions(evidence: Evidence, decision: Decision) -> Decisions:
    baseline, costs = evidence.baseline, decision.costs
    queues = {model: queue(evidence, model) for model in evidence.standing}
    equal = {model: _at_equal_volume(evidence, own, decision) for model, own in queues.items()}
    # A model that knows the development rows would pick its cut-off from flattering predictions.
    fair = [model for model in queues if model not in evidence.seen]
    cheapest = {model: _at_least_cost(evidence, model, costs) for model in fair} if costs else {}
    fewer_bad = _gains({model: own.bad_rate for model, own in equal.items()}, baseline)
    savings, own_savings = (
        _gains({model: own.loss for model, own in policies.items() if own.loss}, baseline)
        for policies in (equal, cheapest)
    )

    def outcome(model: str) -> ModelDecisions:
        places, own, least = queues[model], equal[model], cheapest.get(model)
        theirs = equal[baseline].accepted if baseline in equal else None
        ranking = evidence.span(model, Quantity("gini", evidence.scope))
        return ModelDecisions(
            model=model,
            gini=ranking.value,
            gini_low=ranking.low,
            gini_high=ranking.high,
            at_acceptance=_cases(evidence, own.accepted, own.bad_rate),
            fewer_bad=fewer_bad.get(model),
            loss=span(own.loss) if own.loss else None,
            saving=savings.get(model),
            curve=[
                _cases(evidence, places <= rate, _bad_rate(evidence, places, rate))
                for rate in RATES
            ],
            cost=least.loss.value if least and least.loss else None,
            at_least_cost=_cases(evidence, least.accepted, least.bad_rate, least.among)
            if least
            else None,
            least_loss=span(least.loss) if least else None,
            least_saving=own_savings.get(model),
            cut_off=cut_off(evidence.study, model, decision) if model in fair else None,
            swap_in=None if theirs is None else _cases(evidence, own.accepted & ~theirs),
            swap_out=None if theirs is None else _cases(evidence, ~own.accepted & theirs),
        )

    models = list(map(outcome, queues))
    return Decisions(evidence.scope, decision.acceptance, costs, RATES, models, equal_volume=True)


def _at_equal_volume(evidence: Evidence, places: Array, decision: Decision) -> _Policy:
    accepted, loss = places <= decision.acceptance, None
    if costs := decision.costs:
        surplus, bad = _at_margin(evidence.deciding_rows, places, decision.acceptance)
        displaced = costs.false_negative * bad - costs.false_positive * (1 - bad)
        losses = _losses(evidence.deciding_rows, accepted, costs)
        loss = evidence.rates.mean(losses, extra=-surplus * displaced)
    return _Policy(accepted, None, _bad_rate(evidence, places, decision.acceptance), loss)


def _bad_rate(evidence: Evidence, places: Array, share: float) -> Measurement:
    rows, accepted = evidence.deciding_rows, places <= share
    surplus, at_margin = _at_margin(rows, places, share)
    inside = np.average(rows.y[accepted], weights=rows.weights[accepted]) if accepted.any() else 0
    return evidence.rates.mean(rows.y, accepted, extra=-surplus * (at_margin - inside))


def _at_margin(rows: Context, places: Array, share: float) -> tuple[Array, float]:
    """At a fixed volume, each row that is accepted displaces one at the cut-off.

    Gives how far each row is above the mean acceptance, and the bad rate of those at the cut-off.
    """
    accepted, distance = places <= share, np.abs(places - share)
    near = distance <= max(_NEAR, distance.min())
    surplus = accepted - np.average(accepted, weights=rows.weights)
    return surplus, float(np.average(rows.y[near], weights=rows.weights[near]))


def _at_least_cost(evidence: Evidence, model: str, costs: Costs) -> _Policy:
    rows, risk = evidence.deciding_rows, evidence.deciding_predictions(model)[:, 1]
    limits = np.full(len(rows), np.nan)
    if evidence.scope == "holdout":
        limits[:] = cut_off(evidence.study, model, Decision(costs=costs))
    else:
        folds, timed = _folds(evidence), evidence.protocol.about.timed
        for index, fold in enumerate(folds):
            if others := folds[:index] + ([] if timed else folds[index + 1 :]):
                known = np.concatenate(others)
                limits[fold] = _cheapest(rows.take(known), risk[known], costs)
    accepted, among = risk <= limits, ~np.isnan(limits)  # the first period has no earlier one
    loss = evidence.rates.mean(_losses(rows, accepted, costs), among)
    return _Policy(accepted, among, evidence.rates.mean(rows.y, accepted), loss)


def _cheapest(rows: Context, risk: Array, costs: Costs) -> float:
    refused_bad, refused_good = ranked_counts(rows.y == 1, risk, rows.weights)
    savings = costs.false_negative * refused_bad - costs.false_positive * refused_good
    highest_accepted = np.concatenate([[1.0], np.unique(risk)[::-1][1:], [-1.0]])
    return float(highest_accepted[np.append(0, savings).argmax()])


def _losses(rows: Context, accepted: Array, costs: Costs) -> Array:
    return np.where(accepted, costs.false_negative * rows.y, costs.false_positive * (1 - rows.y))


def _folds(evidence: Evidence) -> list[Array]:
    """Positions among the deciding rows. Each fold had a model of its own; the holdout is one."""
    positions = np.arange(len(evidence.deciding_rows))
    if evidence.scope == "holdout":
        return [positions]
    sizes = [len(fold.test) for fold in evidence.protocol.folds if fold.repeat == 0]
    return np.split(positions, np.cumsum(sizes)[:-1])


def _gains(losses: Mapping[str, Measurement], baseline: str) -> dict[str, Gain]:
    """Their intervals hold together."""
    others = [model for model in losses if model != baseline and baseline in losses]
    gaps = jointly({model: losses[baseline] - losses[model] for model in others})
    return {m: Gain(gap.value, gap.low, gap.high, verdict(gap, 1, None)) for m, gap in gaps.items()}


def _cases(
    evidence: Evidence,
    chosen: Array,
    bad_rate: Measurement | None = None,
    among: Array | None = None,
) -> Cases:
    rows = evidence.deciding_rows
    rate = span(bad_rate or evidence.rates.mean(rows.y, chosen))
    total = rows.weights.sum() if among is None else rows.weights[among].sum()
    share = float(rows.weights[chosen].sum() / total)
    return Cases(
        int(chosen.sum()), share, int(rows.y[chosen].sum()), rate.value, rate.low, rate.high
    )
