"""Lay out every task of a run, and group the tasks into jobs."""

from dataclasses import dataclass, replace
from functools import cached_property

from harness.data.folds import Fold
from harness.engine.environment import Environment, environment
from harness.engine.final import Package, PredictHoldout
from harness.engine.gap import Gather, TraceGap, half_refit
from harness.engine.inputs import DatasetInput, ModelInput, fold_seed
from harness.engine.jobs import Job, Outline
from harness.engine.overfit import ScoreTrainingRows
from harness.engine.probes import Probe
from harness.engine.ranking import RANKER, EncodeBest, RankFeatures
from harness.engine.selection import OuterFold, Selection
from harness.engine.store import DatasetStore
from harness.engine.training import Encode, Fit, InnerProtocol, Predict, Screen, Tune
from harness.models.pipeline import ModelConfig
from harness.seeds import seed_for
from harness.spec.knobs import Value
from harness.spec.schema import Spec

_SUITE_DATASETS = 5  # from this many on, a run also measures what tuning buys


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
    """The final model on the holdout, or on the development rows that it was fitted to."""

    job: Job
    predict: PredictHoldout


@dataclass(frozen=True)
class ModelPlan:
    dataset: DatasetInput
    model: ModelInput
    cells: list[CellPlan]
    sweep: dict[Value, list[CellPlan]]
    halves: list[HalvesPlan]
    untuned: list[CellPlan]  # at its library's defaults, on the first repeat
    final: FinalPlan  # part of a run only if there is a holdout; `harness export` runs it
    holdout: HoldoutPlan | None
    development: HoldoutPlan | None

    @cached_property
    def tuned_jobs(self) -> list[Job]:
        """What users know as its cells."""
        swept = [cell for cells in self.sweep.values() for cell in cells]
        return [cell.job for cell in self.cells + swept] + [self.final.job] * bool(self.holdout)

    @cached_property
    def jobs(self) -> list[Job]:
        on_holdout = [each.job for each in (self.holdout, self.development) if each]
        return self.tuned_jobs + [each.job for each in self.halves + self.untuned] + on_holdout


@dataclass(frozen=True)
class GapPlan:
    """What explains the gap between two models, beyond their cells."""

    winner: str
    loser: str
    trace: TraceGap
    jobs: list[Job]


@dataclass(frozen=True)
class Plan:
    spec: Spec
    inputs: list[DatasetInput]
    environments: dict[str, Environment]  # by kind of model
    models: list[ModelPlan]  # by dataset and name, so that the spec's order decides nothing
    datasets: DatasetStore

    @property
    def jobs(self) -> list[Job]:
        return [job for model in self.models for job in model.jobs]

    @property
    def n_cells(self) -> int:
        return sum(len(model.tuned_jobs) for model in self.models)

    def models_on(self, dataset: str) -> list[ModelPlan]:
        return [model for model in self.models if model.dataset.name == dataset]


class Planner:
    """Takes a spec's datasets one at a time, as they are read."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._inputs: list[DatasetInput] = []
        self._models: list[ModelPlan] = []
        self._environments: dict[str, Environment] = {}

    def add(self, dataset: DatasetInput) -> list[ModelPlan]:
        """Returns the plans of its models, in the spec's order."""
        configs = [c for model in dataset.models for c in (model.config, *model.sweep.values())]
        kinds = {config.kind for config in configs} | {c.shared.kind for c in configs if c.shared}
        known = self._environments
        known |= {kind: environment(kind) for kind in sorted(kinds - known.keys())}
        plans = [_ModelPlanner(self._spec, dataset, each, known).plan() for each in dataset.models]
        self._inputs.append(dataset)
        self._models += plans
        return plans

    def plan(self, datasets: DatasetStore) -> Plan:
        models = sorted(self._models, key=lambda each: (each.dataset.name, each.model.name))
        environments = dict(sorted(self._environments.items()))
        return Plan(self._spec, self._inputs, environments, models, datasets)


def plan_gap(winner: ModelPlan, loser: ModelPlan) -> GapPlan:
    jobs, gathered, probes = [], [], []
    for plan in (winner, loser):
        cells = [cell for cell in plan.cells if cell.job.repeat == 0]
        last = cells[-1]
        halves = tuple(half_refit(last.predict.fit, 0, side, calibrated=True) for side in (0, 1))
        purpose = f"half of fold {last.job.fold}"
        jobs += [replace(last.job, purpose=purpose, tasks=(half,), trains=False) for half in halves]
        gathered.append(Gather(tuple(cell.predict for cell in cells), halves))
        probes += [cell.probe for cell in cells if cell.probe]
    data = winner.dataset.data
    trace = TraceGap(data.fingerprint, gathered[0], gathered[1], tuple(probes))
    purpose = f"gap to {loser.model.name}"
    jobs.append(replace(jobs[0], purpose=purpose, outline=data, tasks=(trace,)))
    return GapPlan(winner.model.name, loser.model.name, trace, jobs)


@dataclass(frozen=True)
class _ModelPlanner:
    """For one model on one dataset."""

    spec: Spec
    dataset: DatasetInput
    model: ModelInput
    environments: dict[str, Environment]

    def plan(self) -> ModelPlan:
        config, folds = self.model.config, self.dataset.folds
        cells = [
            self._cell(fold, self._encode(fold, config), config.adapter.learns and fold.repeat == 0)
            for fold in folds
        ]
        sweep = {
            value: [self._cell(fold, self._swept(fold, swept, value), False) for fold in folds]
            for value, swept in self.model.sweep.items()
        }
        halved = cells[: self.spec.cv.folds] if self.spec.explain.bias_variance else []
        final, holdout = self._final(), self.model.holdout
        return ModelPlan(
            self.dataset,
            self.model,
            cells,
            sweep,
            list(map(self._halves, halved)),
            self._untuned(),
            final,
            self._scored(final, holdout, "holdout") if holdout else None,
            self._scored(final, self.model.data, "development rows") if holdout else None,
        )

    def _encode(self, fold: Fold, config: ModelConfig) -> Encode:
        spec, name = self.spec, self.dataset.name
        outer = OuterFold(spec.cv.folds, fold_seed(spec, name, fold.repeat), fold.index)
        seed = seed_for(spec.seed, name, fold.repeat, fold.index)
        rows = Selection(self.model.data.fingerprint, outer)
        return Encode(rows, config, self.environments[config.kind], seed)

    def _swept(self, fold: Fold, config: ModelConfig, value: Value) -> Encode:
        assert self.spec.sweep
        plain = self._encode(fold, config)
        match self.spec.sweep.over:
            case "train_size":
                return replace(plain, rows=replace(plain.rows, train_size=float(value or 0)))
            case "label_noise":
                return replace(plain, rows=replace(plain.rows, label_noise=float(value or 0)))
            case "features" if (count := int(value or 0)) < len(self.model.data.features):
                ranker = replace(plain, config=ModelConfig(RANKER), environment=environment(RANKER))
                given = plain.rows, config, plain.environment, plain.seed
                return EncodeBest(*given, RankFeatures(ranker), count)
        return plain

    def _fit(self, encode: Encode) -> Fit:
        inner = InnerProtocol(self.dataset.metrics[0], self.spec.quantile, self.spec.cv.inner_folds)
        screen = None
        if shared := encode.config.shared:
            runs_on = self.environments[shared.kind]
            screen = Screen(replace(encode, config=shared, environment=runs_on), inner)
        return Fit(encode, Tune(encode, inner, screen))

    def _cell(self, fold: Fold, encode: Encode, probed: bool) -> CellPlan:
        fit = self._fit(encode)
        predict = Predict(fit)
        rows = self.spec.explain.importance_rows
        probe = Probe(fit, rows) if probed and rows != 0 else None
        on_training = ScoreTrainingRows(fit) if probed else None
        tasks = (*fit.tune.stored_dependencies(), fit.tune, predict, probe, on_training)
        job = Job(
            dataset=self.dataset.name,
            model=self.model.name,
            purpose=f"repeat {fold.repeat}, fold {fold.index}",
            outline=self.model.data,
            config=encode.config,
            tasks=tuple(filter(None, tasks)),
            repeat=fold.repeat,
            fold=fold.index,
        )
        return CellPlan(job, predict, probe, on_training)

    def _halves(self, cell: CellPlan) -> HalvesPlan:
        pairs = [
            [half_refit(cell.predict.fit, pair, side, calibrated=False) for side in (0, 1)]
            for pair in range(self.spec.explain.bias_variance)
        ]
        tasks = tuple(predict for pair in pairs for predict in pair)
        purpose = f"halves of fold {cell.job.fold}"
        return HalvesPlan(replace(cell.job, purpose=purpose, tasks=tasks), pairs)

    def _untuned(self) -> list[CellPlan]:
        config, changes = self.model.config, self.model.config.adapter.library_defaults
        if changes is None or not config.trials or len(self.spec.datasets) < _SUITE_DATASETS:
            return []
        folds, untuned = self.dataset.folds[: self.spec.cv.folds], config.held_at(changes)
        cells = [self._cell(fold, self._encode(fold, untuned), False) for fold in folds]
        return [
            replace(cell, job=replace(cell.job, purpose=f"defaults on fold {k}", trains=False))
            for k, cell in enumerate(cells)
        ]

    def _final(self) -> FinalPlan:
        data, config = self.model.data, self.model.config
        seed = seed_for(self.spec.seed, self.dataset.name, "final")
        runs_on = self.environments[config.kind]
        fit = self._fit(Encode(Selection(data.fingerprint), config, runs_on, seed))
        package = Package(fit, self.model.interface)
        names = (self.dataset.name, self.model.name, "final model")
        tasks = (*fit.tune.stored_dependencies(), fit.tune, package)
        return FinalPlan(Job(*names, data, config, tasks), package)

    def _scored(self, final: FinalPlan, rows: Outline, purpose: str) -> HoldoutPlan:
        predict = PredictHoldout(final.package, rows.fingerprint)
        job = replace(final.job, purpose=purpose, outline=rows, tasks=(predict,), trains=False)
        return HoldoutPlan(job, predict)
