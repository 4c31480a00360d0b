"""Across datasets, each dataset casts one vote: folds of one dataset are not independent."""

from itertools import combinations

import numpy as np
import pandas as pd

from harness.analysis.inference import ALPHA, holm
from harness.analysis.summary import MeanRank, Ranks, Standing, Tally
from harness.metrics import METRICS


def across_datasets(leaderboard: list[Standing]) -> Ranks | None:
    """Uses the datasets on which every model finished."""
    board = pd.DataFrame([(row.dataset, row.model, _error(row)) for row in leaderboard])
    errors = board.pivot(index=0, columns=1, values=2).dropna()
    if min(errors.shape) < 2:
        return None
    from scipy.stats import wilcoxon

    ranks = errors.rank(axis=1).mean().sort_values(kind="stable")
    leads = {}
    for model, against in combinations(ranks.index, 2):
        # Errors come in different units, so their differences are made relative.
        total = errors[model] + errors[against]
        lead = (errors[against] - errors[model]) / total.where(total > 0, 1)
        leads[model, against] = lead.to_numpy()
    p_values = [wilcoxon(lead[lead != 0]).pvalue if lead.any() else 1.0 for lead in leads.values()]
    needed = int(np.log2(2 * len(leads) / ALPHA)) + 1
    firsts = errors.eq(errors.min(axis=1), axis=0).sum()
    return Ranks(
        datasets=len(errors),
        datasets_needed=needed,
        models=[MeanRank(model, rank, int(firsts[model])) for model, rank in ranks.items()],
        pairs=[
            Tally(
                *pair,
                wins=int((lead > 0).sum()),
                losses=int((lead < 0).sum()),
                ties=int((lead == 0).sum()),
                p=float(p) if len(errors) >= needed else None,
            )
            for (pair, lead), p in zip(leads.items(), holm(np.array(p_values)), strict=True)
        ],
    )


def _error(row: Standing) -> float:
    if row.averages is None:
        return np.nan
    return 1 - row.averages.mean if METRICS[row.metric].sign > 0 else row.averages.mean
