"""Does the report name the cause of a gap where that cause was planted?

    python benchmarks/why.py [--seeds 20] [--first-seed 0] [CASE ...]

Each run is a whole study of 5,000 rows, with four features that matter and four of pure noise.
"""

import argparse
import sys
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


def forest(**params):
    return {"model": "random_forest", "params": {"rounds": 40, "colsample": 0.5} | params}


def waves(x):
    """Four curves that add up. Each leaf of a forest can be narrow in only some of them."""
    return 2 * (np.sin(2 * x.x0) + x.x1.abs() + np.sin(2 * x.x2) + x.x3.abs())


def slopes(x):
    return x.x0 + 0.7 * x.x1 - 0.5 * x.x2 + 0.3 * x.x3


def three_way(x):
    """With the slopes taken out, no single feature or pair has any effect."""
    return 3 * np.sign(x.x0 * x.x1 * x.x2) - slopes(x)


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
    "smoothing": Case(
        waves, booster(rounds=300), forest(min_samples_leaf=10, colsample=1.0), ("smoothing",)
    ),
    # In these a forest loses for another reason, and smoothing must not take the credit.
    "forest_product": Case(
        lambda x: 1.2 * x.x2 * x.x3, booster(), forest(max_depth=4), ("interaction", "x2", "x3")
    ),
    "small_forest": Case(lambda x: 0, booster(), forest(rounds=4), ("variance",)),
    "three_way": Case(three_way, booster(max_depth=8), forest(max_depth=5), ("unexplained",)),
}


def study_of(case: Case, classes: bool, seed: int, rows: int = ROWS):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(rows, 8)), columns=["x0", "x1", "x2", "x3", *NOISE])
    score = slopes(x) + case.planted(x)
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


def cause_of(source) -> tuple[str, ...]:
    return (source.kind,) if source.kind == "smoothing" else (source.kind, *source.features)


def sources_of(case: Case, classes: bool, seed: int) -> dict:
    (study,) = study_of(case, classes, seed).datasets
    sources = gap_sources(TracedRows(study, study.gap)) if study.gap else []
    return {cause_of(each): each for each in sources}


def figures(case: Case, runs: list[dict]) -> list[str]:
    def median(cause):
        return f"{np.median([run[cause].share if cause in run else 0 for run in runs]):.0%}"

    named = [run[case.cause] for run in runs if case.cause in run]
    firsts = [max(run.values(), key=lambda each: each.share) for run in runs if run]
    n_first = sum(cause_of(each) == case.cause and each.model == "winner" for each in firsts)
    n_noisy = sum(any(set(each.features) & set(NOISE) for each in run.values()) for run in runs)
    # A share's true value is taken to be its mean over the other seeds.
    total, n_others = sum(each.share for each in named), max(len(named) - 1, 1)
    n_covered = sum(each.low <= (total - each.share) / n_others <= each.high for each in named)
    return [
        f"{n_first} of {len(runs)}",
        median(case.cause),
        f"{n_covered} of {len(named)}",
        median(("smoothing",)),
        f"{n_noisy} of {len(runs)}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    print("| planted | target | named first | median share | covered | smoothing | noise named |")
    print("|---" * 7 + "|")
    for name in given.cases:
        for classes in (True, False):
            runs = [sources_of(CASES[name], classes, seed) for seed in seeds]
            cells = [name, "classes" if classes else "a number", *figures(CASES[name], runs)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
