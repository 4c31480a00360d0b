"""Time predictions, the shift report and reasons, and the whole `harness predict` command."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from harness.data.distribution import Distribution
from harness.data.prepare import prepare
from harness.export.batch import ScoredBatch
from harness.export.estimator import ExportedModel
from harness.export.scoring import Scoring, joined
from harness.export.shift import references
from harness.models.model_file import to_bytes
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.models.predictor import Interface, Predictor
from harness.spec.schema import DatasetSpec

MAIN = ["xgboost", "lightgbm", "scratch_gbm", "hist_gbm", "sklearn_gbm", "random_forest"]
TRAINING_ROWS = 10_000
BOOSTER = {"rounds": 300, "max_depth": 5, "colsample": 0.3}  # the forest is 300 unpruned trees


def applicants(rows, seed):
    """18 numbers and 2 categories."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(18, rows)).round(3)
    frame = pd.DataFrame({f"x{number}": x for number, x in enumerate(X)})
    frame["home"] = home = rng.choice(["own", "rent", "other"], rows)
    frame["town"] = rng.choice([f"town {number}" for number in range(40)], rows)
    risk = X[0] + X[1] * X[2] + X[3:].sum(axis=0) / 4 + (home == "rent") - 2
    return frame.assign(no=np.arange(rows), bad=risk + rng.logistic(size=rows) > 0)


def fitted(kind, ready):
    config = ModelConfig(kind, {} if kind == "random_forest" else BOOSTER)
    pipeline = TrainingSet.of(ready.data, config, seed=0).fit({})
    rows = ready.data.features
    scores = references(ready.data.labels, [pipeline.predict(rows)])
    features = {name: Distribution.of(values) for name, values in rows.items()}
    predictor = Predictor(Interface.of(ready, ready.data), pipeline)
    return ExportedModel.of(predictor, Scoring("no", None, scores, features))


def timed(function, *arguments, **keywords):
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    function(*arguments, **keywords)
    return f"{time.perf_counter() - wall:.2f} ({sum(os.times()[:4]) - cpu:.2f})"


def steps(model, frame):
    batch = ScoredBatch(model.predictor, model.scoring, model.predictor.features_of(frame))
    return [
        timed(lambda: (model.predictor.features_of(frame), batch.scores)),
        timed(batch.shift),
        timed(model.explainer.reasons, batch.features, batch.classes_to_explain(), 3),
    ]


def command(model, frame, folder):
    (folder / "m.joblib").write_bytes(joined(to_bytes(model.predictor), model.scoring))
    frame.to_parquet(folder / "new.parquet")
    words = "-m harness predict m.joblib new.parquet --output scores.csv --reasons 3"
    arguments = [sys.executable, *words.split()]
    return timed(subprocess.run, arguments, cwd=folder, check=True, capture_output=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", default=MAIN)
    parser.add_argument("--rows", nargs="*", type=int, default=[10_000, 100_000])
    parser.add_argument(
        "--first-rows",
        nargs="*",
        type=int,
        default=[1_000_000],
        help="further sizes for the first model, which also runs the whole command",
    )
    args = parser.parse_args()
    training = applicants(TRAINING_ROWS, seed=0)
    ready = prepare(DatasetSpec(name="d", frame=training, target="bad", id="no"), Path(), ask=False)
    print("Seconds, with CPU seconds in brackets.\n")
    print("| model | rows | predict | shift | 3 reasons | command |\n" + "|---" * 6 + "|")
    for position, kind in enumerate(args.models):
        model = fitted(kind, ready)
        steps(model, training[:10])  # compiles, and imports
        for rows in args.rows + args.first_rows * (position == 0):
            frame = applicants(rows, seed=1)
            with tempfile.TemporaryDirectory() as scratch:
                whole = "" if position else command(model, frame, Path(scratch))
            print(
                f"| `{kind}` | {rows:,} |",
                *(f"{cell} |" for cell in (*steps(model, frame), whole)),
                flush=True,
            )
