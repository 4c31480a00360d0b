"""Datasets come into memory for their jobs, and leave it again."""

import weakref
from collections import Counter
from pathlib import Path

import joblib
import pytest
from sklearn.linear_model import LogisticRegression

from harness.commands.console import make_console
from harness.commands.loading import load
from harness.commands.training import Trainer
from harness.engine import inputs, store
from harness.engine.cache import Cache
from harness.engine.jobs import Outcome
from harness.engine.probes import Probe
from harness.spec.loading import load_spec
from harness.study.tables import table_files
from tests.helpers import InProcess, loans, spec_of, study_from

QUICK = {"cv": {"folds": 2, "inner_folds": 2}, "search": {"trials": 0}}
UNEXPLAINED = {"explain": {"importance_rows": 0}, "models": ["constant"]}


def loaded_suite(count, keys=None, **changes):
    for n in range(count):
        loans(300 + 20 * n, seed=n).to_csv(f"{n}.csv", index=False)
    entry = {"target": "status", **(keys or {})}
    datasets = [{"name": f"d{n}", "path": f"{n}.csv", **entry} for n in range(count)]
    return load(*load_spec(spec_of(datasets=datasets, **QUICK | changes)))


@pytest.fixture
def reads(folder, monkeypatch):
    """Each reading's name and features. Every dataset counts as too large to keep."""
    found, real = [], inputs.prepare

    def prepare(spec, *given, **options):
        prepared = real(spec, *given, **options)
        found.append((spec.name, weakref.ref(prepared.data.features)))
        return prepared

    monkeypatch.setattr(inputs, "prepare", prepare)
    monkeypatch.setattr(store, "_KEPT_BYTES", 0)
    return found


class Watched(InProcess):
    def __init__(self, reads):
        super().__init__()
        self.reads, self.ran, self.in_memory, self.ready = reads, [], [], []

    def next_outcome(self):
        self.in_memory.append(sum(features() is not None for _, features in self.reads))
        self.ready.append({batch.dataset for batch in self.waiting.values()})
        batch, outcome = super().next_outcome()
        self.ran.append(batch)
        return batch, outcome


def test_few_datasets_are_in_memory_and_the_next_is_ready_before_the_last_ends(reads):
    loaded = loaded_suite(6, models=["constant", "linear"])
    assert [name for name, features in reads if features() is not None] == []
    study = study_from(loaded, executor := Watched(reads))
    assert all(dataset.gap for dataset in study.datasets)
    assert Counter(name for name, _ in reads) == dict.fromkeys(loaded.protocols, 2)
    assert max(executor.in_memory) == 2
    assert executor.held == {}
    order = [batch.dataset for batch in executor.ran]
    assert order == sorted(order, reverse=True)  # the largest first, and its gap before the next
    assert executor.ran[0].config.kind == "linear"
    assert all(
        len(ready) == 2 for ready, name in zip(executor.ready, order, strict=True) if name != "d0"
    )


def test_one_dataset_and_small_ones_are_read_once(reads, monkeypatch):
    study_from(loaded_suite(1, **UNEXPLAINED))
    assert len(reads) == 1
    monkeypatch.setattr(store, "_KEPT_BYTES", 14_000)  # room for two
    study_from(loaded_suite(3, **UNEXPLAINED))
    assert Counter(name for name, _ in reads[1:]) == {"d0": 1, "d1": 1, "d2": 2}


def test_a_second_reading_gives_every_model_the_same_rows(reads, monkeypatch):
    frame = loans(seed=9)
    joblib.dump(LogisticRegression().fit(frame[["debt"]], frame["status"]), "old.joblib")
    frame.to_csv("later.csv", index=False)
    models = [
        {"name": "lean", "model": "linear", "features": ["income"]},
        {"name": "old", "fitted": "old.joblib"},
    ]

    def predictions():
        changes = UNEXPLAINED | {"models": models}
        files = table_files(study_from(loaded_suite(2, {"holdout": "later.csv"}, **changes)))
        return files["predictions.parquet"], files["holdout_predictions.parquet"]

    read_twice = predictions()
    monkeypatch.setattr(store, "_KEPT_BYTES", 1e9)
    assert predictions() == read_twice
    assert len(reads) == 4 + 2


def test_a_file_that_changes_or_goes_during_the_run_fails_its_own_cells(reads):
    loaded = loaded_suite(3, **UNEXPLAINED)
    loans(100, seed=7).to_csv("0.csv", index=False)
    Path("1.csv").unlink()
    changed, gone, intact = (each.models["constant"] for each in study_from(loaded).datasets)
    assert [failure.error for failure in changed.failures] == 2 * [
        "d0 has changed since the run began."
    ]
    assert "d1 can no longer be read" in gone.failures[0].error
    assert len(intact.finished) == 2


def train(loaded, executor):
    trainer = Trainer(loaded, Cache(Path("out")), make_console(quiet=True))
    trainer._executor = lambda jobs: executor
    return trainer.train_models()


def test_a_finished_dataset_is_not_read_again(reads):
    train(loaded_suite(2, **UNEXPLAINED), InProcess())
    reads.clear()
    train(loaded_suite(3, **UNEXPLAINED), InProcess())
    assert [name for name, _ in reads] == ["d0", "d1", "d2", "d2"]


def test_a_gap_whose_probes_failed_holds_up_nothing(folder):
    class FailingProbes(InProcess):
        def next_outcome(self):
            batch, outcome = super().next_outcome()
            probes = {task.key for task in batch.tasks if isinstance(task, Probe)}
            kept = {key: result for key, result in outcome.results.items() if key not in probes}
            return batch, Outcome(kept, "no good" if probes else None)

    for _ in range(2):  # the second time, the gap has no job that can start
        trained = train(loaded_suite(2, models=["constant", "linear"]), executor := FailingProbes())
        assert [trained.outcomes.of(gap.trace) for gap in trained.gaps.values()] == [None, None]
        assert executor.held == {}
