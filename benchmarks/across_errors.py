"""How often the statements across datasets are wrong, in simulated studies whose truth is known.

    python benchmarks/across_errors.py [DRAWS]

Each model's log error on a dataset is the dataset's own level, plus a heavy-tailed deviation that
is larger where rows are few. The five boosters' deviations are correlated.
"""

import sys

import numpy as np
import pandas as pd

from harness.analysis.across import DatasetLead
from harness.analysis.ranks import across_datasets
from harness.analysis.trends import trend

BOOSTERS = [f"booster {number}" for number in range(5)]
MODELS = ["forest", "linear", *BOOSTERS]
TRAITS = ("rows", "noise", "categories")


def mistakes(rng: np.random.Generator, n_datasets: int) -> dict[str, bool]:
    rows = 10 ** rng.uniform(2.7, 4.8, n_datasets)
    spread = 0.04 * (rows / 5000) ** -0.25
    deviations = rng.standard_t(4, (n_datasets, len(MODELS)))
    deviations[:, 2:] = 0.9 * deviations[:, 2:3] + 0.44 * rng.standard_t(4, (n_datasets, 5))
    level = rng.uniform(0.1, 0.9, (n_datasets, 1))
    equal = pd.DataFrame(level * np.exp(spread[:, None] * deviations), columns=MODELS)
    alike = across_datasets(equal, "forest", BOOSTERS)
    ahead = across_datasets(equal * [1, 1.2, *[0.95] * 5], "forest", BOOSTERS)

    forest, boosting = equal["forest"], equal[BOOSTERS].mean(axis=1)
    shares = rng.random(n_datasets) * (rng.random(n_datasets) < 0.6)
    columns = zip(forest - boosting + 0.01, rows, (forest + boosting) / 2, shares, strict=True)
    leads = [DatasetLead("", *own) for own in columns]
    one = ahead.tallies()[BOOSTERS[0], "forest"]
    differing = [pair.against for pair in alike.pairs if pair.verdict != "inconclusive"]
    return {
        "equal models: the boosters' average differs": alike.pooled.verdict != "inconclusive",
        "equal models: any differs from the baseline": "forest" in differing,
        "equal models: any other pair differs": bool(set(differing) - {"forest"}),
        "the interval of the boosters' average misses": not (
            ahead.pooled.low <= 0.95 <= ahead.pooled.high
        ),
        "one model's interval misses": not one.low <= 0.95 <= one.high,
        "no trend: any of the three is found": any(
            trend(trait, leads).direction != "inconclusive" for trait in TRAITS
        ),
    }


if __name__ == "__main__":
    draws, rng = int(sys.argv[1]) if sys.argv[1:] else 500, np.random.default_rng(0)
    rates = {}
    for n_datasets in (12, 32):
        found = pd.DataFrame([mistakes(rng, n_datasets) for _ in range(draws)])
        rates[f"{n_datasets} datasets"] = found.mean().map("{:.1%}".format)
    print(pd.DataFrame(rates).to_string())
