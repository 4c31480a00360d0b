"""What changes for the business. The positive class is the bad outcome; low risks are accepted.

A threshold is never chosen on the rows that it decides: for the holdout it comes from the
out-of-fold predictions, and for a fold from the other folds (in time order, the earlier ones).
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness.analysis.evidence import Evidence
from harness.arrays import Array
from harness.metrics import METRICS, ranked_counts
from harness.spec.schema import Costs, Decision

RATES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
Rule = Callable[[Array, Array, Array], Array]  # thresholds from outcomes, risks and weights


def decision_view(evidence: Evidence, decision: Decision) -> dict[str, Any]:
    rates = np.array([decision.acceptance, *RATES])

    def by_rate(bad: Array, risk: Array, weights: Array) -> Array:
        return np.asarray(np.quantile(risk, rates, weights=weights, method="inverted_cdf"))

    models = [
        m
        for m in evidence.ranked
        if not evidence.prepared.holdout or evidence.on_holdout(m) is not None
    ]
    records, accepted = [], {}
    for model in models:
        bad, risk, weights, accepts = _decide(evidence, model, by_rate)
        accepted[model] = accepts[:, 0]
        groups = [_outcomes(bad, weights, column) for column in accepts.T]
        record: dict[str, Any] = {
            "model": model,
            "gini": METRICS["gini"](bad, np.column_stack([risk, risk]), weights),
        }
        record |= {"at_acceptance": groups[0], "curve": groups[1:]}
        if costs := decision.costs:
            cheapest = _decide(evidence, model, _cheapest(costs))[3][:, 0]
            each = np.where(cheapest, costs.false_negative * bad, costs.false_positive * ~bad)
            record |= {
                "cost": np.average(each, weights=weights),
                "at_least_cost": _outcomes(bad, weights, cheapest),
            }
        records.append(record)
    if (theirs := accepted.get(evidence.baseline)) is not None:
        for record in records:
            ours = accepted[record["model"]]
            record["swap_in"] = _outcomes(bad, weights, ours & ~theirs)
            record["swap_out"] = _outcomes(bad, weights, ~ours & theirs)
    scope = "holdout" if evidence.prepared.holdout else "cv"
    return {"scope": scope, **decision.model_dump(), "rates": RATES, "models": records}


def _decide(evidence: Evidence, model: str, rule: Rule) -> tuple[Array, Array, Array, Array]:
    """For the rows decided: outcomes, risks, weights, and acceptance under each threshold."""
    data, holdout = evidence.data, evidence.prepared.holdout
    test, predictions = evidence.out_of_fold(model)
    bad, risk = data.y[test] == 1, predictions[:, 1]
    weights = data.weights_or_ones[test]

    def untied(risk: Array, rows: Array) -> Array:
        """A score of a few grades could not otherwise meet a given acceptance rate."""
        lots = np.random.default_rng(0).random(len(evidence.prepared.context))
        return np.asarray(risk + 1e-12 * lots[rows])

    ranked = untied(risk, data.rows[test])
    if holdout and (later := evidence.on_holdout(model)) is not None:
        return (
            holdout.y == 1,
            later[:, 1],
            holdout.weights_or_ones,
            untied(later[:, 1], holdout.rows)[:, None] <= rule(bad, ranked, weights),
        )
    n_folds, timed = evidence.run.plan.spec.cv.folds, data.times is not None
    folds = np.repeat(np.arange(n_folds), [size for _, size in evidence.comparison.sizes[:n_folds]])
    accepts = []
    for fold in range(timed, n_folds):
        others = folds < fold if timed else folds != fold
        accepts.append(
            ranked[folds == fold, None] <= rule(bad[others], ranked[others], weights[others])
        )
    decided = folds >= timed
    return bad[decided], risk[decided], weights[decided], np.concatenate(accepts)


def _cheapest(costs: Costs) -> Rule:
    def rule(bad: Array, risk: Array, weights: Array) -> Array:
        refused_bad, refused_good = ranked_counts(bad, risk, weights)
        savings = costs.false_negative * refused_bad - costs.false_positive * refused_good
        highest_accepted = np.concatenate([[np.inf], np.unique(risk)[::-1][1:], [-np.inf]])
        return np.array([highest_accepted[np.append(0, savings).argmax()]])

    return rule


def _outcomes(bad: Array, weights: Array, chosen: Array) -> dict[str, Any]:
    return {
        "rows": chosen.sum(),
        "share": np.average(chosen, weights=weights),
        "bad": (bad & chosen).sum(),
        "bad_rate": np.average(bad[chosen], weights=weights[chosen]) if chosen.any() else None,
    }
