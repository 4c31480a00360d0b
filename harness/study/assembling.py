"""From a plan and its outcomes to a `Study`. Nothing after this knows of tasks or of the data."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from harness.arrays import Array
from harness.data.folds import Fold
from harness.engine.jobs import Job
from harness.engine.plan import CellPlan, GapPlan, ModelPlan, Plan, plan_gap
from harness.engine.scheduler import Outcomes
from harness.seeds import digest
from harness.study.describing import Described
from harness.study.manifest import Manifest
from harness.study.protocol import Context, Protocol
from harness.study.study import (
    Cell,
    DatasetStudy,
    Failure,
    ModelStudy,
    OnHoldout,
    Study,
    SweepPoint,
    Timing,
    TracedGap,
    Unloaded,
    whole,
)

Models = Mapping[tuple[str, str], ModelStudy]  # by dataset and name


@dataclass(frozen=True)
class Trained:
    models: Models
    gaps: Mapping[str, GapPlan]  # by dataset
    outcomes: Outcomes


def study_of(
    manifest: Manifest,
    described: Mapping[str, Described],
    trained: Trained,
    looks: Mapping[str, int],
    unloaded: list[Unloaded],
) -> Study:
    """`looks` counts the specs scored on each holdout."""
    datasets = []
    for name, each in described.items():
        own = {model: trained.models[name, model] for model in sorted(each.protocol.searches)}
        gap = _traced_gap(trained.gaps.get(name), trained.outcomes)
        failed = _gap_failure(trained.gaps.get(name), trained.outcomes)
        datasets.append(DatasetStudy(each.protocol, own, gap, each.shifts, looks.get(name), failed))
    return Study(manifest, datasets, unloaded)


def gap_plan(plan: Plan, protocol: Protocol, models: Models) -> GapPlan | None:
    """What traces the gap between the baseline and the best of the other models."""
    name, baseline = protocol.name, plan.spec.baseline_name
    flattered = {model.name for model in plan.spec.models if model.may_have_seen_rows}
    plans = {each.model.name: each for each in plan.models_on(name)}
    sign, metric = protocol.metric.sign, protocol.metrics[0]
    merits = {
        model: sign * np.mean([cell.scores[metric] for cell in cells])
        for model in plans
        if model not in flattered and (cells := models[name, model].finished)
    }
    # The holdout picks the rival, as it does for the headline. The folds show their gap.
    later = {m: sign * own.scores[metric] for m in merits if (own := models[name, m].holdout)}
    rivals = {model: merit for model, merit in (later or merits).items() if model != baseline}
    if plan.spec.explain.importance_rows == 0 or baseline not in merits or not rivals:
        return None
    pair = [model for model in merits if model in (baseline, max(rivals, key=rivals.__getitem__))]
    winner, loser = sorted(pair, key=lambda model: -merits[model])
    return plan_gap(plans[winner], plans[loser])


def _traced_gap(plan: GapPlan | None, outcomes: Outcomes) -> TracedGap | None:
    trace = outcomes.of(plan.trace) if plan else None
    return TracedGap(plan.winner, plan.loser, trace) if plan and trace else None


def _gap_failure(plan: GapPlan | None, outcomes: Outcomes) -> Failure | None:
    jobs = plan.jobs if plan else []
    return next((_failure(job, outcomes) for job in jobs if job in outcomes.errors), None)


def model_study(plan: ModelPlan, protocol: Protocol, outcomes: Outcomes) -> ModelStudy:
    """Once all of the model's jobs have ended."""

    def cells(plans: list[CellPlan]) -> list[Cell | Failure]:
        pairs = zip(plans, protocol.folds[: len(plans)], strict=True)
        return [cell_of(cell, fold, protocol, outcomes) for cell, fold in pairs]

    keys = [task.key for job in plan.jobs for task in job.tasks]
    untuned = whole(cells(plan.untuned))
    return ModelStudy(
        name=plan.model.name,
        key=digest(protocol.name, plan.model.name, keys),
        cells=cells(plan.cells),
        sweep=[SweepPoint(value, cells(plans)) for value, plans in plan.sweep.items()],
        halves=_halves(plan, outcomes),
        holdout=_on_holdout(plan, protocol, outcomes),
        failures=[_failure(job, outcomes) for job in plan.jobs if job in outcomes.errors],
        untuned_scores=[cell.scores[protocol.metrics[0]] for cell in untuned],
        untuned_timings=[cell.timing for cell in untuned],
    )


def cell_of(plan: CellPlan, fold: Fold, protocol: Protocol, outcomes: Outcomes) -> Cell | Failure:
    tuned, predicted = outcomes.of(plan.predict.fit.tune), outcomes.of(plan.predict)
    if tuned is None or predicted is None:
        return _failure(plan.job, outcomes)
    probed = outcomes.of(plan.probe)
    after_tuning = [predicted.fit_seconds, predicted.seconds, probed.seconds if probed else 0.0]
    fit, predict, explain = after_tuning
    library = tuned.library_seconds + sum(after_tuning)
    machines = list(dict.fromkeys([tuned.machine, predicted.machine]))
    return Cell(
        predictions=predicted.values,
        scores=_scores(protocol, protocol.rows.take(fold.test), predicted.values),
        training_score=own.score if (own := outcomes.of(plan.on_training)) else None,
        n_train=tuned.n_train,
        params=tuned.params,
        search=tuned.history,
        effects=probed.effects if probed else None,
        out_of_bag=probed.out_of_bag if probed else None,
        timing=Timing(
            tuned.seconds, fit, predict, explain, library, machines, tuned.shared_seconds
        ),
    )


def _scores(protocol: Protocol, rows: Context, predictions: Array) -> dict[str, float]:
    weights = rows.unequal_weights
    return {
        name: protocol.metric_for(name)(rows.y, predictions, weights) for name in protocol.metrics
    }


def _halves(plan: ModelPlan, outcomes: Outcomes) -> list[Array]:
    if any(outcomes.missing(halves.job) for halves in plan.halves):
        return []
    return [
        np.array([[outcomes.results[task.key].values for task in pair] for pair in halves.pairs])
        for halves in plan.halves
    ]


def _on_holdout(plan: ModelPlan, protocol: Protocol, outcomes: Outcomes) -> OnHoldout | None:
    packaged = outcomes.of(plan.final.package)
    predicted = outcomes.of(plan.holdout.predict) if plan.holdout else None
    if packaged is None or predicted is None or protocol.holdout is None:
        return None
    scores = _scores(protocol, protocol.holdout, predicted.values)
    own = outcomes.of(plan.development.predict) if plan.development else None
    development = _scores(protocol, protocol.rows, own.values) if own else None
    return OnHoldout(predicted.values, scores, packaged.params, packaged.sha256, development)


def _failure(job: Job, outcomes: Outcomes) -> Failure:
    return Failure(job.dataset, job.model, job.repeat, job.fold, str(job), outcomes.errors[job])
