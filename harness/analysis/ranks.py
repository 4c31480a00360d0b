"""Across datasets, each dataset casts one vote: folds of one dataset are not independent."""

from itertools import combinations

import numpy as np
import pandas as pd

from harness.analysis.comparisons import BOOSTERS
from harness.analysis.estimate import ALPHA
from harness.analysis.families import holm
from harness.analysis.summary import MeanRank, Ranks, Standing, Tally
from harness.arrays import Array
from harness.metrics import METRICS


def across_datasets(
    leaderboard: list[Standing], baseline: str, boosters: list[str]
) -> Ranks | None:
    """Uses the datasets on which every model finished that finished anywhere."""
    board = pd.DataFrame([(row.dataset, row.model, _error(row)) for row in leaderboard])
    errors = board.pivot(index=0, columns=1, values=2)
    errors = errors.dropna(axis=1, how="all").dropna()
    if min(errors.shape) < 2 or baseline not in errors:
        return None
    boosters = boosters if set(boosters) <= set(errors) else []
    ranks = errors.rank(axis=1).mean().sort_values(kind="stable")
    others = [model for model in ranks.index if model != baseline]
    to_baseline = {(model, baseline): _lead(errors[model], errors[baseline]) for model in others}
    rest = {(a, b): _lead(errors[a], errors[b]) for a, b in combinations(others, 2)}
    pooled = {(BOOSTERS, baseline): _lead(errors[boosters].mean(axis=1), errors[baseline])}
    firsts = errors.eq(errors.min(axis=1), axis=0).sum()
    return Ranks(
        datasets=len(errors),
        datasets_needed=_needed(len(to_baseline)),
        models=[MeanRank(model, rank, int(firsts[model])) for model, rank in ranks.items()],
        pairs=_tallies(to_baseline) + _tallies(rest),
        pooled=_tallies(pooled)[0] if boosters else None,
    )


def _lead(own: pd.Series, other: pd.Series) -> Array:
    """Errors come in different units, so their differences are made relative."""
    total = own + other
    return np.asarray((other - own) / total.where(total > 0, 1))


def _needed(family: int) -> int:
    """The fewest datasets on which even a clean sweep is significant."""
    return int(np.log2(2 * family / ALPHA)) + 1


def _tallies(family: dict[tuple[str, str], Array]) -> list[Tally]:
    """Wilcoxon's test with Holm's adjustment, where there are enough datasets for it."""
    leads = list(family.values())
    p_values: list[float | None] = [None] * len(leads)
    if leads and len(leads[0]) >= _needed(len(leads)):
        from scipy.stats import wilcoxon

        alone = [wilcoxon(lead[lead != 0]).pvalue if lead.any() else 1.0 for lead in leads]
        p_values = holm(np.array(alone)).tolist()
    return [
        Tally(
            *pair,
            wins=int((lead > 0).sum()),
            losses=int((lead < 0).sum()),
            ties=int((lead == 0).sum()),
            p=p,
            signed_ranks=float(np.sign(lead) @ pd.Series(np.abs(lead)).rank()),
        )
        for (pair, lead), p in zip(family.items(), p_values, strict=True)
    ]


def _error(row: Standing) -> float:
    if row.averages is None:
        return np.nan
    return 1 - row.averages.mean if METRICS[row.metric].sign > 0 else row.averages.mean
