"""The plan in words, for `harness check` and for the report."""

from typing import Any

import numpy as np

from harness.data.sources import describe_source
from harness.models.encoding import POLICY
from harness.runner.plan import Comparison, Entry
from harness.runner.tasks import Task
from harness.search.space import describe
from harness.search.tuner import stage_sizes
from harness.spec.schema import Spec


def describe_dataset(comparison: Comparison, spec: Spec) -> dict[str, Any]:
    prepared, data = comparison.prepared, comparison.prepared.data
    categories = (data.features.dtypes == "category").sum()
    text = f"{len(data):,} rows and {data.features.shape[1]} features ({categories} categorical); "
    if data.task == "binary":
        text += (
            f"binary target {prepared.spec.target}, {np.mean(data.y):.1%} '{data.labels[1]}' (the "
            f"positive class)"
        )
    else:
        text += (
            f"{f'{len(data.labels)}-class' if data.labels else 'regression'} target "
            f"{prepared.spec.target}"
        )
    text += f"; weighted by {prepared.spec.weight}" if prepared.spec.weight else ""
    text += f"; {len(prepared.holdout):,} more rows are held out" if prepared.holdout else ""
    return {
        "name": comparison.name,
        "task": data.task,
        "rows": len(data),
        "labels": data.labels,
        "metric": comparison.metric.name,
        "repeats": comparison.repeats,
        "timed": data.times is not None,
        "synthetic": prepared.spec.generator is not None,
        "source": describe_source(prepared.spec),
        "credit": prepared.spec.credit,
        "description": f"{text}.",
        "folds": _folds(comparison, spec),
        "remarks": [remark.text for remark in prepared.remarks],
        "models": {
            name: _model(comparison, entry, spec) for name, entry in comparison.entries.items()
        },
    }


def _folds(comparison: Comparison, spec: Spec) -> str:
    dataset = comparison.prepared.spec
    if dataset.time:
        kind = f"forward in {dataset.time}" + (
            f", with a gap of {dataset.gap}" if dataset.gap else ""
        )
    else:
        kind = "stratified" if comparison.prepared.data.labels else "shuffled"
    kind += f", keeping each {dataset.group} whole" if dataset.group else ""
    repeats = f" × {comparison.repeats} repeats" if comparison.repeats > 1 else ""
    return f"{spec.cv.folds} outer folds{repeats} and {spec.cv.inner_folds} inner folds, {kind}"


def _model(comparison: Comparison, entry: Entry, spec: Spec) -> dict[str, Any]:
    config = entry.config
    constrained = [f"monotonic in {', '.join(config.monotonic)}"] if config.monotonic else []
    raw = config.adapter.reads_frames(config.kind)
    return {
        "kind": config.kind,
        "trials": config.trials,
        "space": "a column of existing scores" if config.kind == "incumbent" else describe(config),
        "categories": "its own handling" if raw else POLICY,
        "notes": ["stops early"] * config.early_stopping + constrained + entry.notes,
        "cells": len(comparison.jobs_of(entry)),
        "fits": sum(_most_fits(job.task, spec.cv.inner_folds) for job in comparison.jobs_of(entry))
        + 2 * spec.explain.bias_variance * spec.cv.folds,
    }


def _most_fits(task: Task, inner_folds: int) -> int:
    trials = task.config.trials
    if not trials:
        return 1 + inner_folds * task.config.early_stopping
    kept, finalists = stage_sizes(trials)
    second = (kept + 1) * (inner_folds - 1) if kept > finalists else 0
    return (
        1
        + trials
        + second
        + min(trials, finalists + (not task.config.adapter.boosted)) * inner_folds
    )
