"""The default search, against random search or against running every trial in full.

Each draw tunes a model on a few rows of a real table, and scores it on up to 8,000 others, so that
the test rows add little noise. `random` has the same 30 trials and the same stages. `exact` skips
no stage, but keeps the model's surrogate. None of these tables played a part in the design.
"""

import argparse
from dataclasses import replace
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
TEST_ROWS = 8000


def errors(train, test, config, seed):
    """Of the best screened trial, of the winner on all inner folds, and of its refit, held out."""
    metric, training = METRICS[DEFAULT_METRIC[train.task]], TrainingSet.of(train, config, seed)
    tuning = tune(InnerFolds(train, config, metric, 3, seed), training.defaults)
    score = metric(test.y, training.fit(tuning.params).predict(test.features))
    screened = np.nan if config.exact else min(trial.screened.loss for trial in tuning.trials)
    return np.array([screened, tuning.winner.curve.loss, -metric.sign * score]) + (metric.sign > 0)


def at_random(train, test, config, seed):
    with mock.patch("optuna.samplers.TPESampler", return_value=optuna.samplers.RandomSampler(seed)):
        return errors(train, test, config, seed)


def exactly(train, test, config, seed):
    return errors(train, test, replace(config, exact=True), seed)


OTHERS = {"random": at_random, "exact": exactly}


def compare(name, args):
    spec, _ = load_spec({"name": name, "datasets": [name], "models": [args.model]})
    prepared = prepare(spec.datasets[0], Path())
    config, records = resolve(spec.models[0], spec, prepared)[0], []
    for seed in range(args.draws):
        rows = np.random.default_rng(seed).permutation(len(prepared.data))[: args.rows + TEST_ROWS]
        draw = *map(prepared.data.take, np.split(rows, [args.rows])), config, seed
        records.append([name, *100 * np.log(errors(*draw) / OTHERS[args.against](*draw))])
    return records


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("against", choices=OTHERS)
    parser.add_argument("--model", default="scratch_gbm")
    parser.add_argument("--rows", type=int, default=1500, help="to tune and train on")
    parser.add_argument("--draws", type=int, default=12)
    args = parser.parse_args()
    parts = joblib.Parallel(-1)(joblib.delayed(compare)(name, args) for name in DATASETS)
    columns = ["dataset", "best screened", "inner folds", "held out"]
    table = pd.DataFrame([row for part in parts for row in part], columns=columns)
    table = table.set_index("dataset").dropna(axis=1)
    print(f"The default search's error, in percent above that of the {args.against} one:")
    print(table.groupby("dataset", sort=False).mean().round(2))
    print(table.agg(["mean", "sem"]).round(2))
    print("The default is better, and worse, in this many draws:")
    print(pd.DataFrame({"better": (table < 0).sum(), "worse": (table > 0).sum()}))


if __name__ == "__main__":
    main()
