"""How often a score column is said to have seen the development rows, when it has and has not."""

import argparse
from collections import Counter

import lightgbm
import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from harness.analysis.design import Design
from harness.analysis.measure import measure
from harness.analysis.seen_rows import LEVEL, Ranking, p_of_having_seen
from harness.metrics import METRICS, as_output

DEVELOPMENT, HOLDOUT, FOLDS = 6000, 2000, 5
WORLDS = ("steady, shuffled folds", "steady", "gradual drift", "sudden noise", "more defaults")


def world(rng, name, times):
    """Times run from 0 to 1 through the development rows, and the holdout follows."""
    X, later = rng.normal(size=(len(times), 8)), times >= 1
    turn = 0.8 * times * (name == "gradual drift")  # one feature hands its effect to another
    signal = np.cos(turn) * X[:, 0] + np.sin(turn) * X[:, 1] + 0.6 * X[:, 2] * (1 + (X[:, 3] > 0))
    signal *= np.where(later & (name == "sudden noise"), 0.6, 1)
    level = np.where(later & (name == "more defaults"), -1.0, -2.0)
    return X, 1.0 * (signal + level + rng.logistic(size=len(times)) > 0)


def line(X, y):
    model = LogisticRegression().fit(X, y)
    return lambda rows: model.predict_proba(rows)[:, 1]


def booster(X, y, leaves=6):
    params = {"objective": "binary", "num_leaves": leaves, "learning_rate": 0.2, "max_bin": 31}
    return lightgbm.train(
        params | {"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 25
    ).predict


def accused(rng, name):
    X, y = world(rng, name, np.arange(DEVELOPMENT + HOLDOUT) / DEVELOPMENT)
    own, later = np.arange(DEVELOPMENT), np.arange(DEVELOPMENT, len(y))
    ordered = "shuffled" not in name
    tests = np.array_split(own, FOLDS + ordered)[ordered:]
    trains = [own[own < test[0]] if ordered else np.setdiff1d(own, test) for test in tests]
    design = Design(tests, list(map(len, trains)), [0] * FOLDS, own, ordered)

    def ranking(on_folds, final):
        folds = [as_output(model(X[test]), 2) for model, test in zip(on_folds, tests, strict=True)]
        held = [as_output(final(X[later]), 2)]
        return Ranking(
            measure(METRICS["auc"], y[own], None, folds, design),
            measure(METRICS["auc"], y[later], None, held, Design.holdout(later)),
        )

    trained = [
        ranking([fit(X[train], y[train]) for train in trains], fit(X[own], y[own]))
        for fit in (line, booster)
    ]
    earlier = world(rng, name, np.linspace(-0.5, 0, DEVELOPMENT, endpoint=False))
    columns = {
        "honest line": line(*earlier),
        "honest booster": booster(*earlier),
        **{f"seen, {n} leaves": booster(X[own], y[own], n) for n in (6, 16, 48)},
    }
    found = {column: ranking([model] * FOLDS, model) for column, model in columns.items()}
    return {
        column: (p_of_having_seen(each, trained) < LEVEL, each.fall)
        for column, each in found.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=60)
    threadpool_limits(1)
    draws = parser.parse_args().draws
    print("The share of draws in which a column is accused, and its mean fall in AUC.")
    for seed, name in enumerate(WORLDS):
        rng, counts, falls = np.random.default_rng(seed), Counter(), Counter()
        for _ in range(draws):
            for column, (is_accused, fall) in accused(rng, name).items():
                counts[column] += is_accused
                falls[column] += fall
        shares = [f"{c} {counts[c] / draws:.0%} ({falls[c] / draws:+.3f})" for c in counts]
        print(f"{name}: {'; '.join(shares)}", flush=True)
