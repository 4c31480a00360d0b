"""Time `history` and `compare` at 100 revisions and at a million rows.

The folders are made from one small run, whose rows and predictions are replaced by random ones.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scale import measure

import harness
from harness.data.folds import Fold
from harness.metrics import as_output
from harness.study.folder import STUDY_FILE, publish
from harness.study.protocol import Context
from harness.study.study import Study

FOLDS, MODELS = 5, 6
SPEC = {
    "name": "small",
    "datasets": [{"name": "classification", "rows": 500}],
    "cv": {"folds": FOLDS, "repeats": 1},
    "search": {"trials": 0},
    "models": [{"name": f"m{n}", "model": "linear", "params": {"l2": n}} for n in range(MODELS)],
}


def enlarged(study, n_rows, seed, fold_seed, shuffled):
    rng, rows = np.random.default_rng(0), np.arange(n_rows)
    odds = rng.normal(size=n_rows)
    y = (odds > rng.logistic(size=n_rows)).astype(float)
    order = rng.permutation(n_rows) if shuffled else rows
    context = Context(rows, y[order], np.ones(n_rows), rows, None, None, {}, order.astype("S7"))
    tests = map(np.sort, np.array_split(np.random.default_rng(fold_seed).permutation(rows), FOLDS))
    folds = [Fold(0, index, test, n_rows - len(test)) for index, test in enumerate(tests)]
    dataset, noise = study.datasets[0], np.random.default_rng([1, seed])

    def predicted(cell, fold):
        own = odds[order[fold.test]] + noise.normal(0, 0.3, len(fold.test))
        return replace(cell, predictions=as_output(1 / (1 + np.exp(-own)), 2))

    models = {
        name: replace(model, cells=list(map(predicted, model.cells, folds)))
        for name, model in dataset.models.items()
    }
    protocol = replace(dataset.protocol, rows=context, folds=folds)
    return replace(study, datasets=[replace(dataset, protocol=protocol, models=models)])


def add_revision(folder, study, summary, number):
    spec = study.manifest.spec | {"seed": number}
    manifest = replace(study.manifest, revision=f"{number:08}", spec=spec)
    files = {STUDY_FILE: replace(study, manifest=manifest).to_bytes(), "summary.json": summary}
    folder.mkdir(exist_ok=True)
    publish(folder, files | {"manifest.json": manifest.to_bytes()}, manifest.revision, print)


def main(n_revisions, n_rows, home):
    small = harness.run(SPEC, home, workers=1, quiet=True).path
    study, summary = Study.read(small / STUDY_FILE), (small / "summary.json").read_bytes()
    for number in range(n_revisions):
        add_revision(home / "many", study, summary, number)
    measure(f"{n_revisions} revisions", home, "history", "many")
    measure(f"{n_revisions} revisions", home, "compare", "many@previous", "many")

    cases = {"the same folds": (0, False), "other folds": (1, False), "shuffled rows": (1, True)}
    add_revision(home / "large", enlarged(study, n_rows, 0, 0, False), summary, 0)
    for number, (case, how) in enumerate(cases.items(), 1):
        add_revision(home / "large", enlarged(study, n_rows, number, *how), summary, number)
        measure(f"{n_rows:,} rows, {case}", home, "compare", "large@00000000", "large")
    measure(f"{n_rows:,} rows", home, "history", "large")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--revisions", type=int, default=100)
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(args.revisions, args.rows, Path(scratch))
