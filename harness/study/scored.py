"""What a revision predicted for which rows: from its study, or else from its tables."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.folds import Fold
from harness.errors import InputError
from harness.metrics import METRICS
from harness.records import as_record
from harness.spec.schema import DatasetSpec, Spec, TaskType
from harness.study.folder import STUDY_FILE, read_json, read_manifest
from harness.study.manifest import Manifest
from harness.study.protocol import Context, Description
from harness.study.results import read_table
from harness.study.study import DatasetStudy, Failure, Study


@dataclass(frozen=True, eq=False)
class FoldScores:
    """The models on a dataset's folds, or on its holdout, which is one fold without training."""

    folds: list[Fold]
    scores: dict[str, dict[str, list[float]]]  # of the models that finished, by metric and fold
    failed: list[str]
    rows: Context | None = None  # None where the predictions were not kept
    predictions: dict[str, list[Array]] = field(default_factory=dict)  # by model and fold
    whole: bool = False  # `rows` has the weights and groups that the run used
    ordered: bool = False  # the folds run forward in time


@dataclass(frozen=True, eq=False)
class ScoredDataset:
    spec: DatasetSpec
    task: TaskType
    labels: tuple[str, ...]
    metric: str
    n_rows: int
    cv: FoldScores
    holdout: FoldScores | None
    seen: frozenset[str] = frozenset()  # the models that may know the rows of `cv`


@dataclass(frozen=True, eq=False)
class ScoredRevision:
    manifest: Manifest
    spec: Spec
    datasets: dict[str, ScoredDataset]


@dataclass(frozen=True)
class _About:
    """The part of a `Description` that every version has stored."""

    name: str
    task: TaskType
    labels: tuple[str, ...]
    metric: str
    rows: int
    timed: bool


def read_scored(folder: Path) -> ScoredRevision:
    manifest, summary = read_manifest(folder), read_json(folder / "summary.json")
    scored, seen = _read(folder, manifest, summary), summary.get("seen_rows", [])
    datasets = {
        name: replace(own, seen=frozenset(row["model"] for row in seen if row["dataset"] == name))
        for name, own in scored.datasets.items()
    }
    return replace(scored, datasets=datasets)


def _read(folder: Path, manifest: Manifest, summary: dict[str, Any]) -> ScoredRevision:
    if (folder / STUDY_FILE).exists():
        study = Study.read(folder / STUDY_FILE)
        if study.manifest.revision != manifest.revision:
            raise InputError(f"{folder} holds files of two revisions; run its spec again.")
        return scored_of(study)
    try:
        return _from_tables(folder, manifest, summary)
    except InputError:
        raise
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"cannot read the results in {folder} ({error}).") from None


def scored_of(study: Study) -> ScoredRevision:
    loaded = [spec for spec in study.spec.datasets if spec.name in study.manifest.data]
    datasets = {
        spec.name: _dataset(spec, own.protocol.about, _on_folds(own), _on_holdout(own))
        for spec, own in zip(loaded, study.datasets, strict=True)
    }
    return ScoredRevision(study.manifest, study.spec, datasets)


def _dataset(
    spec: DatasetSpec, about: Description | _About, cv: FoldScores, holdout: FoldScores | None
) -> ScoredDataset:
    return ScoredDataset(spec, about.task, about.labels, about.metric, about.rows, cv, holdout)


def _on_folds(study: DatasetStudy) -> FoldScores:
    protocol, models = study.protocol, study.models
    finished = {name: model.finished for name, model in models.items() if model.finished}
    return FoldScores(
        folds=protocol.folds,
        scores={
            name: {metric: [cell.scores[metric] for cell in cells] for metric in cells[0].scores}
            for name, cells in finished.items()
        },
        failed=[name for name in models if any(isinstance(c, Failure) for c in models[name].cells)],
        rows=protocol.rows,
        predictions={name: [cell.predictions for cell in own] for name, own in finished.items()},
        whole=True,
        ordered=protocol.about.timed,
    )


def _on_holdout(study: DatasetStudy) -> FoldScores | None:
    if (rows := study.protocol.holdout) is None:
        return None
    finals = {name: model.holdout for name, model in study.models.items() if model.holdout}
    return FoldScores(
        folds=[Fold(0, 0, np.arange(len(rows)), 0)],
        scores={name: {k: [v] for k, v in own.scores.items()} for name, own in finals.items()},
        failed=[name for name, own in study.models.items() if own.failures and not own.holdout],
        rows=replace(rows, source_rows=rows.source_rows - study.protocol.holdout_start),
        predictions={name: [final.predictions] for name, final in finals.items()},
        whole=True,
    )


def _from_tables(folder: Path, manifest: Manifest, summary: dict[str, Any]) -> ScoredRevision:
    """Results of 0.2.0 have no study, and committed ones have no predictions either."""
    spec = Spec.model_validate(manifest.spec)
    abouts = {each["name"]: as_record(_About, each) for each in summary["datasets"]}
    folds = read_table("folds.csv", (folder / "folds.csv").read_bytes())
    held = pd.DataFrame(summary["holdout"]).rename(columns={"n": "n_test"})
    held = held.assign(repeat=0, fold=0, n_train=0, status="ok")
    datasets = {}
    for dataset in (each for each in spec.datasets if each.name in abouts):
        about, holdout = abouts[dataset.name], None
        own = folds[folds["dataset"] == dataset.name]
        cv = _with_predictions(_fold_scores(own), folder / "predictions.parquet", dataset, about)
        if len(held) and len(own := held[held["dataset"] == dataset.name]):
            path = folder / "holdout_predictions.parquet"
            holdout = _with_predictions(_fold_scores(own), path, dataset, about)
            broken = {f["model"] for f in summary["failures"] if f["dataset"] == dataset.name}
            holdout = replace(holdout, failed=sorted(broken - holdout.scores.keys()))
        datasets[dataset.name] = _dataset(dataset, about, replace(cv, ordered=about.timed), holdout)
    return ScoredRevision(manifest, spec, datasets)


def _fold_scores(cells: pd.DataFrame) -> FoldScores:
    """Its folds have the right sizes, but not yet their rows."""
    cells = cells.sort_values(["model", "repeat", "fold"])
    failed = list(cells.loc[cells["status"] != "ok", "model"].unique())
    metrics = [name for name in cells if name in METRICS]
    return FoldScores(
        folds=[
            Fold(row.repeat, row.fold, np.arange(row.n_test), row.n_train)
            for row in cells.drop_duplicates(["repeat", "fold"]).itertuples()
        ],
        scores={
            model: own[metrics].astype(float).to_dict("list")
            for model, own in cells.groupby("model")
            if model not in failed
        },
        failed=failed,
    )


def _with_predictions(
    scored: FoldScores, path: Path, spec: DatasetSpec, about: _About
) -> FoldScores:
    if not path.exists() or not scored.scores:
        return scored
    import pyarrow.parquet as parquet

    outputs = [f"probability_{label}" for label in about.labels] or ["prediction"]
    wanted = ["repeat", "fold", "row", "id", "target", *outputs]
    columns = [name for name in wanted if name in parquet.read_schema(path).names]
    predictions = {}
    for model in scored.scores:  # one at a time, since all together can be large
        own = [("dataset", "==", spec.name), ("model", "==", model)]
        table = pd.read_parquet(path, columns=columns, filters=own)
        cells = [c for _, c in table.groupby(["repeat", "fold"])] if "fold" in table else [table]
        values = [cell[outputs].to_numpy(float) for cell in cells]
        predictions[model] = values if about.labels else [each[:, 0] for each in values]
    # Every model has the same rows in the same order, so the last one's serve for all.
    rows = table.drop_duplicates("row").sort_values("row")
    source_rows, n_rows = rows["row"].to_numpy(), len(rows)
    ids = np.strings.encode(rows["id"].to_numpy(str)) if spec.id else None
    y, alone = rows["target"].to_numpy(float), np.arange(n_rows)
    return replace(
        scored,
        folds=[
            replace(fold, test=np.searchsorted(source_rows, cell["row"].to_numpy()))
            for fold, cell in zip(scored.folds, cells, strict=True)
        ],
        rows=Context(source_rows, y, np.ones(n_rows), alone, None, None, {}, ids),
        predictions=predictions,
        whole=not (spec.weight or spec.group),
    )
