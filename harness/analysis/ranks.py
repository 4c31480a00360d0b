"""Across datasets, each dataset casts one vote: folds of one dataset are not independent."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.inference import ALPHA, holm
from harness.metrics import METRICS


def across_datasets(leaderboard: list[dict[str, Any]]) -> dict[str, Any] | None:
    """Uses the datasets on which every model finished."""
    board = pd.DataFrame(leaderboard).astype({"mean": float})
    is_score = board["metric"].map(lambda name: METRICS[name].sign > 0)
    board["error"] = board["mean"].mask(is_score, 1 - board["mean"])
    errors = board.pivot(index="dataset", columns="model", values="error").dropna()
    if min(errors.shape) < 2:
        return None
    from scipy.stats import wilcoxon

    ranks = errors.rank(axis=1)
    order = ranks.mean().sort_values(kind="stable").index
    pairs = []
    for model, against in combinations(order, 2):
        # Errors come in different units, so their differences are made relative.
        total = errors[model] + errors[against]
        lead = ((errors[against] - errors[model]) / total.where(total > 0, 1)).to_numpy()
        p = wilcoxon(lead[lead != 0]).pvalue if lead.any() else 1.0
        counts = {"wins": (lead > 0).sum(), "losses": (lead < 0).sum(), "ties": (lead == 0).sum()}
        pairs.append({"model": model, "against": against, **counts, "p": p})
    needed = (
        int(np.floor(np.log2(2 * len(pairs) / ALPHA))) + 1
    )  # even a clean sweep needs this many
    for pair, p in zip(pairs, holm(np.array([pair["p"] for pair in pairs])), strict=True):
        pair["p"] = p if len(errors) >= needed else None
    return {
        "datasets": len(errors),
        "datasets_needed": needed,
        "models": [
            {
                "model": m,
                "mean_rank": ranks[m].mean(),
                "firsts": (errors[m] == errors.min(axis=1)).sum(),
            }
            for m in order
        ],
        "pairs": pairs,
    }
