"""How often do the intervals cry wolf, and how often do they see a real gap?

Two learners each see one of two interchangeable blocks of features, so by symmetry their expected
scores are equal, and any verdict but `inconclusive` is a false alarm. For `reaches`, the threshold
is the learner's expected score at that training size: its mean over all the datasets. For power,
on a quarter as many datasets, the second block's signal is halved. Folds, scores and intervals are
the harness's own.
"""

import argparse
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import signal, special

from harness.analysis.inference import fold_scores
from harness.data.dataset import Dataset
from harness.data.folds import make_folds
from harness.gbm.binning import bin_data
from harness.gbm.boosting import Settings
from harness.gbm.losses import SquaredError
from harness.gbm.team import Team
from harness.gbm.training import Training
from harness.metrics import METRICS

ROWS, FOLDS, WIDTH = 500, 5, 4


@dataclass(frozen=True)
class Design:
    repeats: int = 1
    groups: int = 0
    drift_rows: int = 0  # how long the features' effects take to change
    metric: str = "auc"


DESIGNS = {
    "shuffled": Design(),
    "3 repeats": Design(repeats=3),
    "10 repeats": Design(repeats=10),
    "3 repeats, MSE": Design(repeats=3, metric="mse"),
    "25 groups": Design(groups=25),
    "10 groups, 3 repeats": Design(repeats=3, groups=10),
    "25 groups, 3 repeats, MSE": Design(repeats=3, groups=25, metric="mse"),
    "time, fast drift": Design(drift_rows=25),
    "time, slow drift": Design(drift_rows=100),
    "time, slow drift, MSE": Design(drift_rows=100, metric="mse"),
}


def ridge(X, y, X_test):
    centred = X - X.mean(axis=0)
    slopes = np.linalg.solve(centred.T @ centred + np.eye(WIDTH), centred.T @ y)
    return y.mean() + (X_test - X.mean(axis=0)) @ slopes


def boosting(X, y, X_test):
    """The scratch GBM's engine, without the estimator's checks, which would take longer."""
    settings = Settings(0.4, 3, None, 5, 1.0, 1.0, 0.0, 0.0, True, np.zeros(WIDTH, np.int64), 0)
    data = bin_data(X, np.zeros(WIDTH, bool), 32, Team(1))
    training = Training(data, y, None, SquaredError(), settings, Team(1))
    list(islice(training, 8))
    return training.watch(data.bins.apply(X_test, Team(1)))()[0]


def simulate(rng, design, weaken):
    """In groups and over time, neighbouring rows share their features' effects."""
    X, slopes = rng.normal(size=(ROWS, 2 * WIDTH)), np.full((ROWS, 2 * WIDTH), 0.5)
    units = rows = np.arange(ROWS)
    if design.groups:
        units = rng.choice(design.groups, ROWS, p=rng.dirichlet([5] * design.groups))
        X = 0.8 * X + 0.6 * rng.normal(size=X.shape)[units]
        slopes += 0.3 * rng.normal(size=X.shape)[units]
    if design.drift_rows:
        kept = np.exp(-1 / design.drift_rows)
        shocks = rng.normal(size=(2 * ROWS, 2 * WIDTH))
        slopes += 0.3 * signal.lfilter([np.sqrt(1 - kept**2)], [1, -kept], shocks, axis=0)[ROWS:]
    slopes[:, WIDTH:] *= weaken
    y = (X * slopes).sum(axis=1) + rng.logistic(size=ROWS)
    task, labels = ("binary", ("0", "1")) if design.metric == "auc" else ("regression", ())
    y = (y > 0).astype(float) if labels else y
    times = rows.astype(float) if design.drift_rows else None
    return X, Dataset(task, pd.DataFrame(), y, labels, None, units, times, 0.0, rows)


def one_dataset(seed, learner, design, weaken):
    X, data = simulate(np.random.default_rng(seed), design, weaken)
    splits = [s for r in range(design.repeats) for s in make_folds(data, FOLDS, 100 * seed + r)]

    def score(block, train, test):
        p = learner(block[train], data.y[train], block[test])
        return METRICS[design.metric](data.y[test], np.column_stack([p, p]) if data.labels else p)

    first, second = (
        np.array([score(block, *split) for split in splits]) for block in np.hsplit(X, 2)
    )
    sizes, gaps = [(len(train), len(test)) for train, test in splits], first - second
    own, other = (fold_scores(scores, sizes, data) for scores in (first, second))
    ratio = np.divide(*np.sum(sizes, axis=0)[::-1])
    corrected = gaps.mean() / np.sqrt((1 / len(gaps) + ratio) * gaps.var(ddof=1))
    plain = gaps.mean() / np.sqrt(gaps.var(ddof=1) / len(gaps))
    return {
        "harness": (own - other).estimate().p() < 0.05,
        "corrected t": 2 * special.stdtr(len(gaps) - 1, -abs(corrected)) < 0.05,
        "plain t": 2 * special.stdtr(len(gaps) - 1, -abs(plain)) < 0.05,
        "estimate": own.estimate(),
    }


def rates(learner, name, n_datasets):
    null, real = (
        pd.DataFrame(one_dataset(s, learner, DESIGNS[name], weaken) for s in range(count))
        for weaken, count in ((1.0, n_datasets), (0.5, n_datasets // 4))
    )
    truth = np.mean([estimate.value for estimate in null["estimate"]])
    reaches = np.mean([estimate.p(truth) < 0.05 for estimate in null["estimate"]])
    alarms, power = null.iloc[:, :3].mean(), real.iloc[:, :2].mean()
    cells = [learner.__name__, name, *(f"{rate:.1%}" for rate in (*alarms, reaches, *power))]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=1000)
    parser.add_argument("--designs", nargs="+", default=[""], help="parts of the designs' names")
    args = parser.parse_args()
    names = [name for name in DESIGNS if any(part in name for part in args.designs)]
    header = ["learner", "folds", "false alarms", "corrected t", "plain t", "`reaches`", "power"]
    print(f"| {' | '.join(header)} | corrected t's power |\n{'|---' * 8}|")
    jobs = (delayed(rates)(f, name, args.datasets) for f in (ridge, boosting) for name in names)
    for line in Parallel(-1, return_as="generator")(jobs):
        print(line, flush=True)


if __name__ == "__main__":
    main()
