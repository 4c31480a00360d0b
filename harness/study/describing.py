"""From a plan to each dataset's protocol, and to the manifest."""

import os
import platform
import subprocess
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset, hash_frame
from harness.data.distribution import bin_counts
from harness.data.prepare import Prepared
from harness.data.sources import describe_source
from harness.engine.environment import training_code, version
from harness.engine.inputs import DatasetInput
from harness.engine.plan import ModelPlan, Plan
from harness.machine import this_machine
from harness.models.encoding import POLICY
from harness.search.space import describe
from harness.search.tuner import most_fits
from harness.seeds import digest
from harness.spec.document import Document
from harness.spec.schema import Spec
from harness.study.checksums import column_checksums
from harness.study.manifest import RESULTS_FORMAT, Checksums, Fingerprints, Manifest
from harness.study.protocol import (
    Context,
    Description,
    Levels,
    ModelDescription,
    Protocol,
    SearchSettings,
)

_UNTRAINED = {"incumbent": "a column of existing scores", "fitted": "fitted elsewhere"}


@dataclass(frozen=True)
class Described:
    """All that a study and its manifest need of a dataset's columns, so that those can go."""

    protocol: Protocol
    fingerprints: Fingerprints
    checksums: Checksums
    shifts: dict[str, Array]  # as in `DatasetStudy`


def describe_dataset(prepared: Prepared, plans: list[ModelPlan], spec: Spec) -> Described:
    shifts = {
        name: bin_counts(column, prepared.holdout.features[name])
        for name, column in prepared.data.features.items()
        if prepared.holdout is not None
    }
    protocol = _protocol(prepared, plans[0].dataset, plans, spec)
    return Described(protocol, _fingerprints(prepared), column_checksums(prepared), shifts)


def _protocol(
    prepared: Prepared, dataset: DatasetInput, plans: list[ModelPlan], spec: Spec
) -> Protocol:
    segments = {column: _levels(values) for column, values in prepared.groups.items()}

    def context(data: Dataset) -> Context:
        times, truth, ids = (
            prepared.context[role].to_numpy()[data.rows] if role in prepared.context else None
            for role in ("(time)", "(truth)", "(id)")
        )
        own = {name: Levels(each.names, each.codes[data.rows]) for name, each in segments.items()}
        ids = None if ids is None else np.strings.encode(ids.astype(str))
        return Context(data.rows, data.y, data.weights_or_ones, data.units, times, truth, own, ids)

    return Protocol(
        about=_description(prepared, dataset, plans, spec),
        metrics=dataset.metrics,
        quantile=spec.quantile,
        rows=context(prepared.data),
        folds=dataset.folds,
        holdout=None if prepared.holdout is None else context(prepared.holdout),
        holdout_start=prepared.holdout_start,
        searches={
            model.name: SearchSettings(
                defaults=model.config.adapter.defaults | model.config.fixed,
                space=model.config.space,
                trials=model.config.trials,
                early_stopping=model.config.early_stopping,
                sweep=list(model.sweep),
            )
            for model in dataset.models
        },
        features={model.name: model.data.features for model in dataset.models},
        dropped=[name for name in prepared.spec.drop if name not in prepared.spec.keep]
        + [r.column for r in prepared.remarks if r.column and r.kind == "set_aside"],
    )


def _levels(values: pd.Series) -> Levels:
    return Levels(list(values.cat.categories), values.cat.codes.to_numpy(np.int32))


def _description(
    prepared: Prepared, dataset: DatasetInput, plans: list[ModelPlan], spec: Spec
) -> Description:
    data, repeats = prepared.data, dataset.folds[-1].repeat + 1
    return Description(
        name=dataset.name,
        task=data.task,
        rows=len(data),
        labels=data.labels,
        metric=dataset.metrics[0],
        repeats=repeats,
        timed=data.times is not None,
        synthetic=prepared.spec.generator is not None,
        source=describe_source(prepared.spec),
        credit=prepared.spec.credit,
        description=_data_in_words(prepared),
        folds=_folds_in_words(prepared, spec, repeats),
        remarks=prepared.remarks,
        models={plan.model.name: _model_description(plan, spec) for plan in plans},
        categorical_share=float((data.features.dtypes == "category").mean()),
    )


def _data_in_words(prepared: Prepared) -> str:
    data, spec = prepared.data, prepared.spec
    categories = (data.features.dtypes == "category").sum()
    text = f"{len(data):,} rows and {data.features.shape[1]} features ({categories} categorical); "
    if data.task == "binary":
        share = f"{np.mean(data.y):.1%} '{data.labels[1]}'"
        text += f"binary target {spec.target}, {share} (the positive class)"
    else:
        kind = f"{len(data.labels)}-class" if data.labels else "regression"
        text += f"{kind} target {spec.target}"
    text += f"; weighted by {spec.weight}" if spec.weight else ""
    text += f"; {len(prepared.holdout):,} more rows are held out" if prepared.holdout else ""
    return f"{text}."


def _folds_in_words(prepared: Prepared, spec: Spec, repeats: int) -> str:
    dataset = prepared.spec
    kind = "stratified" if prepared.data.labels else "shuffled"
    kind = f"forward in {dataset.time}" if dataset.time else kind
    kind += f", with a gap of {dataset.gap}" if dataset.gap else ""
    kind += f", keeping each {dataset.group} whole" if dataset.group else ""
    times = f" × {repeats} repeats" if repeats > 1 else ""
    return f"{spec.cv.folds} outer folds{times} and {spec.cv.inner_folds} inner folds, {kind}"


def _model_description(plan: ModelPlan, spec: Spec) -> ModelDescription:
    config, adapter = plan.model.config, plan.model.config.adapter
    constrained = [f"monotonic in {', '.join(config.monotonic)}"] if config.monotonic else []
    fits = sum(most_fits(job.config, spec.cv.inner_folds) for job in plan.tuned_jobs)
    reads_frames = adapter.reads_frames(config.kind, bool(plan.model.data.labels))
    return ModelDescription(
        kind=config.kind,
        trials=config.trials,
        space=describe(config) if adapter.learns else _UNTRAINED[config.kind],
        categories="its own handling" if reads_frames else POLICY,
        notes=["stops early"] * config.early_stopping + constrained + plan.model.notes,
        cells=len(plan.tuned_jobs),
        fits=fits + sum(len(halves.job.tasks) for halves in plan.halves) + len(plan.untuned),
        learns=adapter.learns,
        boosted=adapter.boosted and plan.model.data == plan.dataset.data,
        surrogate=config.surrogate.name if config.surrogate else None,
        exact=config.exact,
    )


def _fingerprints(prepared: Prepared) -> Fingerprints:
    holdout = None if prepared.holdout is None else prepared.holdout.fingerprint
    context = pd.concat([prepared.context, prepared.groups], axis=1)
    return Fingerprints(prepared.data.fingerprint, holdout, hash_frame(context))


def manifest_of(
    plan: Plan, described: Mapping[str, Described], document: Document, folder: Path
) -> Manifest:
    spec = plan.spec.model_dump(mode="json", fallback=repr)
    data = {name: each.fingerprints for name, each in described.items()}
    code = {kind: training_code(environment) for kind, environment in plan.environments.items()}
    versions = {k: v for each in plan.environments.values() for k, v in each.versions.items()}
    finals = defaultdict[str, dict[str, str]](dict)
    for each in plan.models:
        finals[each.dataset.name][each.model.name] = each.final.package.key
    return Manifest(
        format=RESULTS_FORMAT,
        revision=digest(
            spec, {name: vars(own) for name, own in data.items()}, code, versions, finals
        )[:8],
        spec=spec,
        data=data,
        code=code,
        versions=versions,
        spec_file=Path(os.path.relpath(document.path, folder.resolve())).as_posix(),
        final_models=dict(finals),
        harness=version("gbm-harness"),
        python=platform.python_version(),
        commit=_commit(document.folder),
        hardware=this_machine(),
        columns={name: each.checksums for name, each in described.items()},
    )


def _commit(folder: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return (
            subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout.strip()
            or None
        )
    except OSError:
        return None
