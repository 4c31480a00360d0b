"""Does Optuna's TPE beat random search at the default budget?

Each draw tunes the scratch GBM on 1,500 rows of a real table, and scores it on up to 8,000 others.
Random search has the same 30 trials and the same stages. None of these tables played a part in
the design of the search.
"""

import argparse
from pathlib import Path
from unittest import mock

import joblib
import numpy as np
import optuna
import pandas as pd

from harness.data.prepare import prepare
from harness.metrics import DEFAULT_METRIC, METRICS
from harness.models.pipeline import TrainingSet
from harness.search.folds import InnerFolds
from harness.search.resolving import resolve
from harness.search.tuner import tune
from harness.spec.loading import load_spec

DATASETS = [
    *("credit_data", "lending_club", "HI", "taxi", "spam7", "stackoverflow"),
    *("check_times", "BudgetFood", "NMES1988", "injury"),
]
TRAIN, TEST = 1500, 8000


def errors(train, test, config, seed):
    """Of the best screened trial, which is what a sampler is asked to lower, and held out."""
    metric, training = METRICS[DEFAULT_METRIC[train.task]], TrainingSet.of(train, config, seed)
    tuning = tune(InnerFolds(train, config, metric, 3, seed), training.defaults)
    score = metric(test.y, training.fit(tuning.params).predict(test.features))
    losses = np.array([min(trial.screened.loss for trial in tuning.trials), -metric.sign * score])
    return losses + (metric.sign > 0)


def compare(name, draws):
    spec, _ = load_spec({"name": name, "datasets": [name], "models": ["scratch_gbm"]})
    prepared = prepare(spec.datasets[0], Path())
    config, records = resolve(spec.models[0], spec, prepared)[0], []
    for seed in range(draws):
        rows = np.random.default_rng(seed).permutation(len(prepared.data))
        train, test = (prepared.data.take(own) for own in np.split(rows[: TRAIN + TEST], [TRAIN]))
        ours = errors(train, test, config, seed)
        blind = optuna.samplers.RandomSampler(seed)
        with mock.patch("optuna.samplers.TPESampler", return_value=blind):
            records.append([name, *100 * np.log(ours / errors(train, test, config, seed))])
    return records


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=12)
    draws = parser.parse_args().draws
    parts = joblib.Parallel(-1)(joblib.delayed(compare)(name, draws) for name in DATASETS)
    columns = ["dataset", "best screened", "held out"]
    table = pd.DataFrame([row for part in parts for row in part], columns=columns)
    table = table.set_index("dataset")
    print("TPE's error, in percent above random search's:")
    print(table.groupby("dataset", sort=False).mean().round(2))
    print(table.agg(["mean", "sem"]).round(2))
    print("TPE is better, and worse, in this many draws:")
    print(pd.DataFrame({"better": (table < 0).sum(), "worse": (table > 0).sum()}))


if __name__ == "__main__":
    main()
