"""How often `harness compare --fail-if-worse 0` fails on harmless and on harmful changes.

Each draw makes a dataset, cross-validates three quick models on harness's folds, and does so again
after each change. The models are fitted directly, since whole runs would allow too few draws.
"""

import argparse
from collections import Counter
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from harness.analysis.comparing import compare_revisions
from harness.data.dataset import Dataset
from harness.data.folds import Fold, make_folds
from harness.machine import this_machine
from harness.metrics import as_output, get_metric
from harness.spec.schema import Spec
from harness.study.manifest import Manifest
from harness.study.protocol import Context
from harness.study.scored import FoldScores, ScoredDataset, ScoredRevision

ROWS, GROUPS = 1000, 100
FOLDS = {"binary": 5, "regression": 3, "groups": 5, "time": 5}
SPEC = Spec(name="gate", datasets=[{"name": "data", "target": "y"}], models=["linear"])
MANIFEST = Manifest(1, "", SPEC.model_dump(), {}, {}, {}, "", {}, "", "", None, this_machine())


def draw(design, rng, n_rows):
    X = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=["strong", "weak", "a", "b", "noise"])
    signal = X["strong"] + 0.5 * X["weak"] + 0.7 * X["a"] + 0.7 * (X["b"].abs() - 0.8)
    rows = units = np.arange(n_rows)
    if design == "groups":
        units = rng.integers(0, GROUPS, n_rows)
        X["a"] += (effect := rng.normal(size=GROUPS)[units])
        signal += effect
    if design == "time":
        signal += X["b"] * (rows / ROWS - 0.5)
    times = rows.astype(float) if design == "time" else None
    if design == "regression":
        y = signal.to_numpy() + rng.normal(size=n_rows)
        return Dataset("regression", X, y, (), None, units, times, 0.0, rows)
    y = (signal > rng.logistic(size=n_rows)).to_numpy(float)
    return Dataset("binary", X, y, ("no", "yes"), None, units, times, 0.0, rows)


def linear(X, y, test, rng):
    weights = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0]
    return test @ weights[:-1] + weights[-1]


def tree(X, y, test, rng):
    model = DecisionTreeRegressor(min_samples_leaf=20, max_features=0.6)
    return model.set_params(random_state=rng.integers(2**31)).fit(X, y).predict(test)


def booster(X, y, test, rng):
    """A rate drawn for each fold stands for unsteady tuning."""
    settings = {"learning_rate": rng.uniform(0.1, 0.4), "num_leaves": 6, "max_bin": 31}
    settings |= {"num_threads": 1, "verbose": -1, "force_col_wise": True}
    return lightgbm.train(settings, lightgbm.Dataset(X, y), 12).predict(test, num_threads=1)


def revision(design, data, seed, drop=(), first_id=0):
    X = data.features.drop(columns=list(drop)).to_numpy()
    splits = make_folds(data, FOLDS[design], seed)
    metric = get_metric("auc" if data.labels else "mse", data.task)
    predictions, scores = {}, {}
    for model in (linear, tree, booster):
        rng = np.random.default_rng(seed)
        values = [model(X[train], data.y[train], X[test], rng) for train, test in splits]
        own = [as_output(each, len(data.labels)) for each in values]
        by_fold = [metric(data.y[test], each) for (_, test), each in zip(splits, own, strict=True)]
        predictions[model.__name__], scores[model.__name__] = own, {metric.name: by_fold}
    ids = (data.rows + first_id).astype(bytes)
    rows = Context(data.rows, data.y, data.weights_or_ones, data.units, None, None, {}, ids)
    folds = [Fold(0, index, test, len(train)) for index, (train, test) in enumerate(splits)]
    cv = FoldScores(folds, scores, [], rows, predictions, whole=True, ordered=design == "time")
    about = SPEC.datasets[0], data.task, data.labels, metric.name, len(data)
    return ScoredRevision(
        replace(MANIFEST, revision=str(seed)), SPEC, {"data": ScoredDataset(*about, cv, None)}
    )


def comparisons(design, seed):
    rng = np.random.default_rng([seed, list(FOLDS).index(design)])
    more = draw(design, rng, ROWS + ROWS // 10)
    data, other_seed = more.take(np.arange(ROWS)), seed + 1_000_000
    old = revision(design, data, seed)
    changes = {
        "new seed": revision(design, data, other_seed),
        "noise column dropped": revision(design, data, seed, ["noise"]),
        "10% more rows": revision(design, more, seed),
        "other rows, unpaired": revision(design, draw(design, rng, ROWS), seed, first_id=ROWS),
        "strong signal lost": revision(design, data, seed, ["strong"]),
        "weak signal lost": revision(design, data, seed, ["weak"]),
        "weak signal lost, new seed": revision(design, data, other_seed, ["weak"]),
    }
    return {name: compare_revisions(old, new, 0.0) for name, new in changes.items()}


def report(design, seeds):
    stopped, losses = Counter(), Counter()
    for seed in seeds:
        for name, found in comparisons(design, seed).items():
            stopped[name] += found.gate.outcome != "passed"
            losses[name] -= np.mean([change.gain.value for change in found.changes])
    for name, count in stopped.items():
        loss = f"mean loss {losses[name] / len(seeds):+.4f}"
        print(f"{design}, {name}: {count} of {len(seeds)} did not pass; {loss}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", nargs="*", choices=FOLDS, default=list(FOLDS))
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    args = parser.parse_args()
    for design in args.designs:
        report(design, range(args.first_seed, args.first_seed + args.draws))
