"""Statements that share one 5% chance of error."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from harness.analysis.estimate import ALPHA, Estimate
from harness.analysis.max_t import factor_loadings
from harness.analysis.uncertainty import Measurement
from harness.arrays import Array


def jointly(gaps: Mapping[str, Measurement], family: int = 1) -> dict[str, Estimate]:
    """Intervals that all hold together, for measurements on the same rows.

    `family` counts such sets that share the 5%, such as one for each segment. A measurement that
    has no estimate is left out.
    """
    alone = {name: found for name in sorted(gaps) if (found := gaps[name].estimate(family))}
    if not alone:
        return {}
    loadings = factor_loadings(_correlations([(gaps[name], alone[name]) for name in alone]))
    return {name: replace(alone[name], loadings=loadings) for name in gaps if name in alone}


def _correlations(members: list[tuple[Measurement, Estimate]]) -> Array:
    """Off the diagonal. A few folds cannot show a correlation, and assuming none is safe."""
    scaled = {
        index: errors / estimate.error
        for index, (measurement, estimate) in enumerate(members)
        if (errors := measurement.row_errors()) is not None and estimate.error > 0
    }
    correlations = np.zeros((len(members), len(members)))
    if scaled:
        rows = np.array(list(scaled.values()))
        correlations[np.ix_(list(scaled), list(scaled))] = rows @ rows.T
    return correlations


def may_be_best(scores: Mapping[str, Measurement], sign: int) -> list[str]:
    """The models that no other is shown to beat, best first. `sign` is 1 where higher is better.

    Each model in turn is the baseline of all the others (multiple comparisons with the best). Only
    the true best's turn can drop it, so looking at every turn costs nothing more.
    """

    def is_beaten(model: str) -> bool:
        gaps = jointly({name: scores[name] - scores[model] for name in scores if name != model})
        leads = [gap for gap in gaps.values() if sign * gap.value > 0]
        # All share one adjustment, which is slow to compute, so only the clearest lead needs it.
        clearest = min(leads, key=lambda lead: replace(lead, loadings=()).p(), default=None)
        return clearest is not None and clearest.p() < ALPHA

    ranked = sorted(scores, key=lambda name: (-sign * scores[name].value, name))
    return [model for model in ranked if not is_beaten(model)]


def holm(p_values: Array) -> Array:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(adjusted, 1)[np.argsort(order)])
