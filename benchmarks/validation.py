"""Time each step that a production model and a validator's sections add to a run."""

import argparse
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import joblib
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from harness.analysis import comparisons
from harness.analysis.back_test import back_tests
from harness.analysis.decision import decisions
from harness.analysis.evidence import Evidence
from harness.analysis.fairness import fairness
from harness.commands.console import make_console
from harness.commands.loading import load
from harness.commands.training import Trainer
from harness.data.bands import as_levels
from harness.data.generators import loan_book
from harness.data.prepare import prepare
from harness.models.production import score_rows
from harness.spec.loading import load_spec

NUMBERS = ["income", "amount", "bureau_score", "utilisation", "arrears"]


@contextmanager
def timed(step):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"  {step}: {wall:.2f} s ({cpu:.2f} s of this process's CPU)", flush=True)


def production_model(loans):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer((OneHotEncoder(), ["product"]), (numbers, NUMBERS))
    model = make_pipeline(columns, LogisticRegression())
    return model.fit(loans[["product", *NUMBERS]], loans["status"])


def spec_in(folder):
    dataset = {"name": "loans", "path": str(folder / "loans.csv"), "target": "status"}
    dataset |= {"time": "opened", "holdout": "2023-01-01", "segments": ["income"]}
    dataset |= {"protected": ["age", "region"]}
    return {
        "name": "validation",
        "datasets": [dataset],
        "cv": {"folds": 3},
        "explain": {"importance_rows": 0},
        "models": [
            {"name": "production", "fitted": str(folder / "production.joblib")},
            {"name": "scorecard", "column": "incumbent_score"},
            {"name": "lightgbm", "params": {"rounds": 20}, "tune": False, "early_stopping": False},
        ],
        "decision": {"costs": {"false_negative": 5, "false_positive": 1}},
    }


def time_steps(rows, folder):
    loans = loan_book(rows, seed=0).drop(columns=["borrower", "true_probability"])
    loans.to_csv(folder / "loans.csv", index=False)
    joblib.dump(model := production_model(loans[:5000]), folder / "production.joblib")
    spec, document = load_spec(spec_in(folder))
    print(f"{rows:,} rows, a fifth of them held out")
    with timed("reading and checking the file, for comparison"):
        prepared = prepare(spec.datasets[0], folder, ["incumbent_score"])
    with timed("scoring every row with the fitted pipeline"):
        score_rows(model, spec.models[0], prepared)
    with timed("cutting a column into bands"):
        as_levels(loans["income"], None, prepared.data.rows)

    loaded = load(spec, document)
    trained = Trainer(loaded, None, make_console(quiet=True), workers=1).train_models()
    (study,) = loaded.study(loaded.manifest(folder), trained, {}).datasets
    evidence = Evidence(study, spec)
    steps = {
        "the test for seen rows": lambda each: each.seen,
        "scores side by side": comparisons.samples,
        "business figures": lambda each: decisions(each, spec.decision),
        "back-tests": back_tests,
        "fairness by two columns": fairness,
        "scores by band": comparisons.segments,
    }
    for step, function in steps.items():
        with timed(step):
            function(evidence)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="*", type=int, default=[10_000, 1_000_000])
    for size in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as scratch:
            time_steps(size, Path(scratch))
