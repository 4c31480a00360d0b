"""Lay out every task of a run, and group the tasks into jobs."""

from dataclasses import dataclass, replace
from functools import cached_property

from harness.data.dataset import Dataset
from harness.data.folds import Fold
from harness.engine.environment import Environment, environment
from harness.engine.feasibility import DATA_SWEEPS
from harness.engine.final import Package, PredictHoldout
from harness.engine.inputs import DatasetInput, ModelInput, fold_seed
from harness.engine.jobs import Job
from harness.engine.overfit import ScoreTrainingRows
from harness.engine.probes import Probe
from harness.engine.selection import Half, OuterFold, Selection
from harness.engine.training import Encode, Fit, Predict, Tune
from harness.models.pipeline import ModelConfig
from harness.models.predictor import Interface
from harness.seeds import seed_for
from harness.spec.knobs import Value
from harness.spec.schema import Spec

_IMPORTANCE_PREDICTIONS = 4000  # a cell's default budget, shared among its features


@dataclass(frozen=True)
class CellPlan:
    """One model on one outer fold."""

    job: Job
    predict: Predict
    probe: Probe | None
    on_training: ScoreTrainingRows | None


@dataclass(frozen=True)
class HalvesPlan:
    """A cell's tuned model, refitted on pairs of disjoint halves of its training rows."""

    job: Job
    pairs: list[list[Predict]]


@dataclass(frozen=True)
class FinalPlan:
    job: Job
    package: Package


@dataclass(frozen=True)
class HoldoutPlan:
    job: Job
    predict: PredictHoldout


@dataclass(frozen=True)
class ModelPlan:
    dataset: DatasetInput
    model: ModelInput
    cells: list[CellPlan]
    sweep: dict[Value, list[CellPlan]]
    halves: list[HalvesPlan]
    final: FinalPlan  # part of a run only if there is a holdout; `harness export` runs it
    holdout: HoldoutPlan | None

    @cached_property
    def tuned_jobs(self) -> list[Job]:
        """What users know as its cells."""
        swept = [cell for cells in self.sweep.values() for cell in cells]
        return [cell.job for cell in self.cells + swept] + [self.final.job] * bool(self.holdout)

    @cached_property
    def jobs(self) -> list[Job]:
        on_holdout = [self.holdout.job] if self.holdout else []
        return self.tuned_jobs + [halves.job for halves in self.halves] + on_holdout


@dataclass(frozen=True)
class Plan:
    spec: Spec
    inputs: list[DatasetInput]
    environments: dict[str, Environment]  # by kind of model
    models: list[ModelPlan]  # by dataset and name, so that the spec's order decides nothing

    @property
    def jobs(self) -> list[Job]:
        return [job for model in self.models for job in model.jobs]

    @property
    def n_cells(self) -> int:
        return sum(len(model.tuned_jobs) for model in self.models)

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        """By fingerprint."""
        seen = (data for plan in self.models for data in (plan.model.data, plan.model.holdout))
        return {data.fingerprint: data for data in seen if data is not None}


def make_plan(spec: Spec, inputs: list[DatasetInput]) -> Plan:
    environments = {kind: environment(kind) for kind in sorted({m.kind for m in spec.models})}
    models = [
        _Planner(spec, dataset, model, environments[model.config.kind]).plan()
        for dataset in sorted(inputs, key=lambda dataset: dataset.name)
        for model in sorted(dataset.models, key=lambda model: model.name)
    ]
    return Plan(spec, inputs, environments, models)


@dataclass(frozen=True)
class _Planner:
    """For one model on one dataset."""

    spec: Spec
    dataset: DatasetInput
    model: ModelInput
    environment: Environment

    def plan(self) -> ModelPlan:
        config, folds = self.model.config, self.dataset.folds
        cells = [self._cell(fold, config, probed=fold.repeat == 0) for fold in folds]
        sweep = {
            value: [self._cell(fold, swept, False, **self._spoiling(value)) for fold in folds]
            for value, swept in self.model.sweep.items()
        }
        halved = cells[: self.spec.cv.folds] if self.spec.explain.bias_variance else []
        final = self._final()
        return ModelPlan(
            self.dataset,
            self.model,
            cells,
            sweep,
            list(map(self._halves, halved)),
            final,
            self._holdout(final),
        )

    def _fit(self, rows: Selection, config: ModelConfig, *names: object) -> Fit:
        seed = seed_for(self.spec.seed, self.dataset.name, *names)
        encode = Encode(rows, config, self.environment, seed)
        tune = Tune(encode, self.dataset.metrics[0], self.spec.quantile, self.spec.cv.inner_folds)
        return Fit(encode, tune)

    def _cell(self, fold: Fold, config: ModelConfig, probed: bool, **spoiling: float) -> CellPlan:
        seed = fold_seed(self.spec, self.dataset.name, fold.repeat)
        outer = OuterFold(self.spec.cv.folds, seed, fold.index)
        rows = Selection(self.model.data.fingerprint, outer, None, **spoiling)
        fit = self._fit(rows, config, fold.repeat, fold.index)
        predict = Predict(fit)
        probe = Probe(fit, n_rows) if probed and (n_rows := self._importance_rows) else None
        on_training = ScoreTrainingRows(fit) if probed and config.adapter.learns else None
        job = Job(
            dataset=self.dataset.name,
            model=self.model.name,
            purpose=f"repeat {fold.repeat}, fold {fold.index}",
            data=rows.data,
            config=config,
            tasks=tuple(filter(None, (fit.tune, predict, probe, on_training))),
            repeat=fold.repeat,
            fold=fold.index,
        )
        return CellPlan(job, predict, probe, on_training)

    @property
    def _importance_rows(self) -> int:
        if (given := self.spec.explain.importance_rows) is not None:
            return given
        return max(30, _IMPORTANCE_PREDICTIONS // self.model.data.features.shape[1])

    def _spoiling(self, value: Value) -> dict[str, float]:
        sweep = self.spec.sweep
        return {sweep.over: float(value or 0)} if sweep and sweep.over in DATA_SWEEPS else {}

    def _halves(self, cell: CellPlan) -> HalvesPlan:
        whole = cell.predict.fit

        def refit(pair: int, side: int) -> Predict:
            seed = whole.encode.seed
            rows = replace(whole.encode.rows, half=Half(seed_for(seed, "halves", pair), side))
            encode = replace(whole.encode, rows=rows, seed=seed_for(seed, pair, side))
            return Predict(Fit(encode, whole.tune, calibrated=False))

        pairs = [
            [refit(pair, 0), refit(pair, 1)] for pair in range(self.spec.explain.bias_variance)
        ]
        tasks = tuple(predict for pair in pairs for predict in pair)
        purpose = f"halves of fold {cell.job.fold}"
        return HalvesPlan(replace(cell.job, purpose=purpose, tasks=tasks), pairs)

    def _final(self) -> FinalPlan:
        data, config = self.model.data, self.model.config
        fit = self._fit(Selection(data.fingerprint), config, "final")
        package = Package(fit, Interface.of(self.dataset.prepared, data))
        names = (self.dataset.name, self.model.name, "final model")
        return FinalPlan(Job(*names, data.fingerprint, config, (fit.tune, package)), package)

    def _holdout(self, final: FinalPlan) -> HoldoutPlan | None:
        if self.model.holdout is None:
            return None
        predict = PredictHoldout(final.package, self.model.holdout.fingerprint)
        job = replace(
            final.job, purpose="holdout", data=predict.holdout, tasks=(predict,), trains=False
        )
        return HoldoutPlan(job, predict)
