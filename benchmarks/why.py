"""Does the report name the cause of a gap where that cause was planted?

    python benchmarks/why.py [--seeds 20] [--first-seed 0] [CASE ...]

Each run is a whole study of 5,000 rows, with four features that matter and four of pure noise.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))

from harness.analysis.gap_sources import TracedRows, gap_sources
from tests.helpers import trained

ROWS, NOISE = 5000, ("n0", "n1", "n2", "n3")


def booster(**params):
    fixed = {"rounds": 150, "learning_rate": 0.08, "max_depth": 3} | params
    return {"model": "scratch_gbm", "params": fixed, "early_stopping": False}


LINE = {"model": "linear"}
SHRUNKEN_LINE = {"model": "linear", "params": {"l2": 3000}}
OVERFITTED = booster(rounds=60, learning_rate=0.5, max_depth=6, min_samples_leaf=2)
SMALL_FOREST = {"model": "random_forest", "params": {"rounds": 4}}


@dataclass(frozen=True)
class Case:
    planted: Callable[[pd.DataFrame], pd.Series | float]
    winner: dict
    loser: dict
    cause: tuple[str, ...]
    metric_of_classes: str = "auc"


CASES = {
    "bend": Case(lambda x: 1.5 * x.x2.abs(), booster(), LINE, ("curve", "x2")),
    "step": Case(lambda x: 3.0 * (x.x2 > 0.5), booster(), LINE, ("curve", "x2")),
    "product": Case(lambda x: 1.2 * x.x2 * x.x3, booster(), LINE, ("interaction", "x2", "x3")),
    "rescaling": Case(lambda x: 0, booster(), SHRUNKEN_LINE, ("scale",), "log_loss"),
    "overfitted": Case(lambda x: 0, booster(), OVERFITTED, ("variance",)),
    "small_forest": Case(lambda x: 0, booster(), SMALL_FOREST, ("variance",)),
}


def study_of(case: Case, classes: bool, seed: int, rows: int = ROWS):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(rows, 8)), columns=["x0", "x1", "x2", "x3", *NOISE])
    score = x.x0 + 0.7 * x.x1 - 0.5 * x.x2 + 0.3 * x.x3 + case.planted(x)
    score -= score.mean()
    y = (score + rng.logistic(size=rows) > 0) if classes else score + rng.normal(size=rows)
    return trained(
        x.assign(y=y),
        "y",
        seed=seed,
        metric=case.metric_of_classes if classes else "mse",
        cv={"folds": 5},
        search={"trials": 0},
        models=[{"name": "winner"} | case.winner, {"name": "loser"} | case.loser],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    print("| planted | target | named first | median share | noise named |\n|---|---|---|---|---|")
    for name in given.cases:
        for classes in (True, False):
            counts, shares, case = Counter(), [], CASES[name]
            for seed in range(given.first_seed, given.first_seed + given.seeds):
                (study,) = study_of(case, classes, seed).datasets
                sources = gap_sources(TracedRows(study, study.gap))
                found = {(each.kind, *each.features): each.share for each in sources}
                first = max(found, key=found.get, default=None)
                counts["first"] += first == case.cause and study.gap.winner == "winner"
                counts["noise"] += any(part in NOISE for source in found for part in source)
                shares.append(found.get(case.cause, 0))
            print(
                f"| {name} | {'classes' if classes else 'a number'} "
                f"| {counts['first']} of {given.seeds} | {np.median(shares):.0%} "
                f"| {counts['noise']} of {given.seeds} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
