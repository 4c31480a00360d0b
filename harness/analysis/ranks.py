"""Across datasets, each dataset casts one vote: folds of one dataset are not independent."""

import math
from collections.abc import Collection, Iterable
from itertools import combinations

import pandas as pd

from harness.analysis.across import MeanRank, RankedLast, Ranks, Tally
from harness.analysis.comparisons import BOOSTERS
from harness.analysis.signed_ranks import Pair, datasets_needed, tallies
from harness.analysis.summary import Standing
from harness.metrics import METRICS


def error_of(score: float, metric: str) -> float:
    return max(0.0, 1 - score if METRICS[metric].sign > 0 else score)


def error_table(board: list[Standing], seen: Collection[tuple[str, str]] = ()) -> pd.DataFrame:
    """Datasets by models. A failure is infinite, and a model that may have seen the rows is NaN."""

    def error(row: Standing) -> float:
        if row.averages is None:
            return math.nan if (row.dataset, row.model) in seen else math.inf
        score = row.averages.mean
        return error_of(score, row.metric) if math.isfinite(score) else math.inf

    entries = pd.DataFrame([(row.dataset, row.model, error(row)) for row in board])
    return entries.pivot(index=0, columns=1, values=2)


def mean_error(errors: pd.DataFrame, models: list[str]) -> pd.Series:
    """Of those that finished, so that one library's fault is not charged to all of boosting."""
    return errors[models].where(errors[models] < math.inf).mean(axis=1).fillna(math.inf)


def across_datasets(every: pd.DataFrame, baseline: str, boosters: list[str]) -> Ranks | None:
    """From an `error_table`. A failure ranks last: dropping its dataset would reward it."""
    if baseline not in every:
        return None
    errors = every[(every < math.inf).any(axis=1) & every[baseline].notna()].dropna(axis=1)
    if min(errors.shape) < 2 or errors[baseline].min() == math.inf:
        return None
    ranks = errors.rank(axis=1).mean().sort_values(kind="stable")
    firsts = errors.eq(errors.min(axis=1), axis=0).sum()
    others = [model for model in ranks.index if model != baseline]

    def family(pairs: Iterable[Pair]) -> list[Tally]:
        return tallies({(a, b): (errors[a].to_numpy(), errors[b].to_numpy()) for a, b in pairs})

    pooled = None
    if boosters and set(boosters) <= set(errors):
        both = mean_error(errors, boosters).to_numpy(), errors[baseline].to_numpy()
        (pooled,) = tallies({(BOOSTERS, baseline): both})
    return Ranks(
        datasets=len(errors),
        datasets_needed=datasets_needed(len(others)),
        models=[
            MeanRank(model, rank, int(firsts[model]), win_rate=(len(ranks) - rank) / len(others))
            for model, rank in ranks.items()
        ],
        pairs=family((model, baseline) for model in others) + family(combinations(others, 2)),
        pooled=pooled,
        ranked_last=[
            RankedLast(*place) for place, error in errors.stack().items() if error == math.inf
        ],
        datasets_left_out=list(every.index.difference(errors.index)),
        models_left_out=list(every.columns.difference(errors.columns)),
    )
