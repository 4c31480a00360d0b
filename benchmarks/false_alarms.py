"""How often do the intervals cry wolf, and how often do they see a real gap?

Two learners each see one of two interchangeable blocks of features, so by symmetry their expected
scores are equal, and any verdict but `inconclusive` is a false alarm. For `reaches`, the threshold
is the learner's expected score at that training size, measured on fresh rows. For power, the second
block's signal is weakened. Folds, scores and intervals are the harness's own.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

from harness.analysis.inference import fold_scores
from harness.data.dataset import Dataset
from harness.data.folds import make_folds
from harness.gbm import GBMClassifier
from harness.metrics import METRICS

ROWS, FOLDS, WIDTH = 500, 5, 4
DESIGNS = {
    "shuffled": ("plain", 1),
    "3 repeats": ("plain", 3),
    "10 repeats": ("plain", 10),
    "25 groups": ("groups", 1),
    "25 groups, 3 repeats": ("groups", 3),
    "time-ordered": ("time", 1),
}


def ridge(X, y, X_test):
    centred = X - X.mean(axis=0)
    return X_test @ np.linalg.solve(centred.T @ centred + np.eye(WIDTH), centred.T @ y)


def boosting(X, y, X_test):
    model = GBMClassifier(n_estimators=8, learning_rate=0.3, max_depth=3, max_bins=32, n_jobs=1)
    return model.fit(X, y).decision_function(X_test)


def simulate(rng, kind, weaken=1.0, rows=ROWS):
    """In groups and over time, features and their effects are shared by neighbouring rows."""
    X, slopes, units = (
        rng.normal(size=(rows, 2 * WIDTH)),
        np.full((rows, 2 * WIDTH), 0.5),
        np.arange(rows),
    )
    if kind == "groups":
        units = np.arange(rows) // 20
        X = 0.8 * X + 0.6 * rng.normal(size=X.shape)[units]
        slopes += 0.3 * rng.normal(size=X.shape)[units]
    if kind == "time":
        shocks, fading = rng.normal(size=(rows + 150, 2 * WIDTH)), 0.97 ** np.arange(151)
        slopes += 0.3 * np.apply_along_axis(
            np.convolve, 0, shocks, fading / np.linalg.norm(fading), "valid"
        )
    slopes[:, WIDTH:] *= weaken
    y = ((X * slopes).sum(axis=1) + rng.logistic(size=rows) > 0).astype(float)
    times = np.arange(rows, dtype=float) if kind == "time" else None
    return X, Dataset(
        "binary", pd.DataFrame(), y, ("0", "1"), None, units, times, 0.0, np.arange(rows)
    )


def auc(y, scores):
    return METRICS["auc"](y, np.column_stack([scores, scores]))


def one_dataset(seed, learner, kind, repeats, weaken):
    rng = np.random.default_rng([seed, ROWS])
    X, data = simulate(rng, kind, weaken)
    splits = [
        split for repeat in range(repeats) for split in make_folds(data, FOLDS, seed * 100 + repeat)
    ]
    first, second = (
        np.array(
            [
                auc(data.y[test], learner(block[train], data.y[train], block[test]))
                for train, test in splits
            ]
        )
        for block in (X[:, :WIDTH], X[:, WIDTH:])
    )
    sizes = [(len(train), len(test)) for train, test in splits]
    own = fold_scores(first, sizes, len(set(data.units)))
    gap, gaps = replace(own, draws=first - second), first - second
    corrected = gaps.mean() / np.sqrt((1 / len(gaps) + own.overlap) * gaps.var(ddof=1))
    fresh_X, fresh = simulate(rng, kind, rows=4000)
    train = splits[0][0]
    return {
        "harness": gap.estimate().p() < 0.05,
        "corrected t": 2 * stats.t.sf(abs(corrected), len(gaps) - 1) < 0.05,
        "plain t": stats.ttest_1samp(gaps, 0).pvalue < 0.05,
        "estimate": own.estimate(),
        "fresh": auc(fresh.y, learner(X[train, :WIDTH], data.y[train], fresh_X[:, :WIDTH])),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=1000)
    parser.add_argument("--learners", nargs="+", default=["ridge", "boosting"])
    args = parser.parse_args()
    print(
        "| learner | folds | false alarms | corrected t | plain t | `reaches` | power | "
        "corrected t's power |"
    )
    print("|---" * 8 + "|")
    for learner in (learner for learner in (ridge, boosting) if learner.__name__ in args.learners):
        for design, (kind, repeats) in DESIGNS.items():
            null, real = (
                pd.DataFrame(
                    Parallel(-1)(
                        delayed(one_dataset)(seed, learner, kind, repeats, weaken)
                        for seed in range(args.datasets)
                    )
                )
                for weaken in (1.0, 0.5)
            )
            # Over time, training size and nearness matter, so the truth is the mean over datasets.
            truth = (
                np.mean([e.value for e in null["estimate"]])
                if kind != "plain"
                else null["fresh"].mean()
            )
            reaches = np.mean([estimate.p(truth) < 0.05 for estimate in null["estimate"]])
            rates = [
                *null[["harness", "corrected t", "plain t"]].mean(),
                reaches,
                *real[["harness", "corrected t"]].mean(),
            ]
            print(
                f"| {learner.__name__} | {design} | "
                f"{' | '.join(f'{rate:.1%}' for rate in rates)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
