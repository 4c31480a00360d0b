"""Wilcoxon's signed-rank test of two models' errors, with the interval that agrees with it.

Both come from the means of all pairs of leads (the Walsh averages): the test counts those on each
side of 0, the estimate is their median (Hodges and Lehmann), and the interval trims their tails.
SciPy has the test, but neither the estimate nor the interval.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from harness.analysis.across import Tally
from harness.analysis.estimate import ALPHA
from harness.analysis.families import holm
from harness.arrays import Array

Pair = tuple[str, str]  # a model, and what it is measured against


def datasets_needed(family: int) -> int:
    """The fewest datasets on which even a clean sweep is significant."""
    return int(np.log2(2 * family / ALPHA)) + 1


def tallies(errors: Mapping[Pair, tuple[Array, Array]]) -> list[Tally]:
    """One family, with Holm's adjustment. Errors are by dataset, and a failure's is infinite."""
    leads = {pair: _leads(*both) for pair, both in errors.items()}
    alone = np.array([_p_value(own) for own in leads.values()])
    found = []
    for (pair, own), p_alone, p in zip(leads.items(), alone, holm(alone), strict=True):
        averages = _walsh_averages(own)
        tally = Tally(
            *pair,
            wins=int((own > 0).sum()),
            losses=int((own < 0).sum()),
            ties=int((own == 0).sum()),
            p=None,
            signed_ranks=float(np.sign(averages).sum()),
            relative_error=_relative_error(np.median(averages)),
        )
        if len(own) >= datasets_needed(len(leads)):
            # Holm's adjustment raised p by some factor, so the interval's level falls by as much.
            trimmed = int((_tail_chances(len(own)) < ALPHA * p_alone / p).sum()) - 1
            low, high = _relative_error(averages[-1 - trimmed]), _relative_error(averages[trimmed])
            tally = replace(tally, p=float(p), low=low, high=high)
        found.append(tally)
    return found


def _leads(own: Array, other: Array) -> Array:
    """Relative, since errors have different units, and from -1 to 1, so that a failure has one."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(own == other, 0.0, np.tanh(np.log(other / own) / 2))


def _relative_error(lead: float) -> float | None:
    return float((1 - lead) / (1 + lead)) if lead > -1 else None


def _walsh_averages(leads: Array) -> Array:
    first, second = np.triu_indices(len(leads))
    return np.asarray(np.sort(leads[first] + leads[second]) / 2)


def _p_value(leads: Array) -> float:
    """Two-sided. An average of exactly 0 counts against both sides."""
    averages = _walsh_averages(leads)
    return float(_tail_chances(len(leads))[min((averages <= 0).sum(), (averages >= 0).sum())])


@cache
def _tail_chances(n_datasets: int) -> Array:
    """By count: the chance that so few averages lie on one side, if every sign is a coin's toss."""
    chances = np.ones(1)
    for rank in range(1, n_datasets + 1):
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return np.asarray(np.clip(2 * np.cumsum(chances), np.finfo(float).tiny, 1))
