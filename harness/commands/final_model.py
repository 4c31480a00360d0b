"""A run's final model: which one is meant, its bytes, and what the run knows about scoring."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rich.console import Console

from harness.analysis.decision import cut_off
from harness.analysis.summary import Recommendation
from harness.analysis.summary_file import from_json
from harness.commands.loading import load
from harness.commands.training import Trainer
from harness.data.dataset import Dataset
from harness.data.distribution import Distribution
from harness.data.prepare import prepare
from harness.engine.cache import Cache
from harness.engine.environment import environment, training_code, version
from harness.engine.final import Packaged
from harness.errors import InputError, listed, unknown
from harness.export.scoring import CutOff, Scoring
from harness.export.shift import references
from harness.models.predictor import Predictor
from harness.models.registry import adapter_for
from harness.models.team_code import TeamModules
from harness.spec.schema import Decision
from harness.study.folder import STUDY_FILE, exclusive, read_json, read_manifest
from harness.study.origin import recorded_spec
from harness.study.study import DatasetStudy, Study

BEST = "best"
_SCORED_ROWS = 20_000  # enough to know the tenths of the scores
_NOT_TRAINED = (
    "{} is a column of scores or a model that was fitted elsewhere, so there is nothing to export"
)


@dataclass(frozen=True)
class Final:
    packaged: Packaged
    versions: dict[str, str]  # of the libraries that fitted it
    training: Dataset | None  # its rows, unless they have changed since


class Choice:
    """One model of a run, on one dataset."""

    def __init__(self, folder: Path, model: str, dataset: str | None) -> None:
        self.folder, self.manifest = folder, read_manifest(folder)
        self._summary = read_json(folder / "summary.json")
        self.dataset = self.manifest.chosen_dataset(dataset, "--dataset")
        spec, self.document = recorded_spec(folder, self.manifest, [self.dataset])
        self.source = next(each for each in spec.datasets if each.name == self.dataset)
        self.spec = spec.model_copy(update={"datasets": [self.source], "claims": []})
        self._kinds = {each.name: each.kind for each in spec.models}
        self.is_recommended = model == BEST and BEST not in self._kinds
        self.model = self._recommended() if self.is_recommended else model
        if self.model not in self._kinds:
            raise unknown("model", model, [*self._kinds, BEST])
        self.kind = self._kinds[self.model]
        if not self._is_trained(self.model):
            raise InputError(f"{_NOT_TRAINED.format(model)}.")

    @cached_property
    def recommendation(self) -> Recommendation:
        made = from_json(self._summary, self.manifest).recommendations
        return next(each for each in made if each.dataset == self.dataset)

    @property
    def key(self) -> str | None:
        """Of the model's results, where the run stored them."""
        return self._study.models[self.model].key if self._study else None

    def final(self, console: Console) -> Final:
        """From the cache, even if the code or the data has moved on since; or else trained now."""
        manifest, key = self.manifest, self.manifest.final_models[self.dataset][self.model]
        with TeamModules(self.document.folder):
            runs_on = environment(self.kind)
        is_this_version = manifest.harness == version("gbm-harness")
        if packaged := Cache(self.folder).get(key, Packaged):
            versions = {k: manifest.versions.get(k, now) for k, now in runs_on.versions.items()}
            final = Final(packaged, versions, self._rows_as_in_run())
            if final.training is None:
                console.print(
                    f"{self.dataset} has changed since this run, or is now read differently. This "
                    "is the run's own model; for a new one, run its spec again."
                )
        elif is_this_version and manifest.code[self.kind] != training_code(runs_on):
            raise InputError(
                f"the code of {self.model} changed after this run; run its spec again."
            )
        else:
            final = self._train(console, runs_on.versions)
        self._check_same_as_scored(final.packaged)
        return final

    def scoring(self, final: Final, predictor: Predictor) -> Scoring:
        interface, features, outputs, lacks = predictor.interface, {}, [], []
        decision, threshold = self.spec.decision if len(interface.labels) == 2 else None, None
        study = self._study if self._study and self._study.models[self.model].finished else None
        if study:
            outputs.append(study.out_of_fold(self.model))
            if decision:
                threshold = CutOff(cut_off(study, self.model, decision), _rule(decision))
        else:
            lacks.append(
                f"The score's shift is not measured{', and no cut-off is applied' * bool(decision)}"
                ": the run is of an earlier version, or the model did not finish every fold."
            )
        if final.training is None:
            lacks.append("The features' shift is not measured: the data changed before the export.")
        else:
            rows = final.training.features[interface.features]
            features = {name: Distribution.of(values) for name, values in rows.items()}
            if study:
                scored = rows.sample(min(len(rows), _SCORED_ROWS), random_state=0)
                outputs.append(predictor.pipeline.predict(scored))
        scores = references(interface.labels, outputs)
        return Scoring(self.source.id, threshold, scores, features, lacks)

    def _recommended(self) -> str:
        model = self.recommendation.model
        if model is None:
            raise InputError("no model finished every fold, so none is recommended.")
        if not self._is_trained(model):
            board = [row for row in self._summary["leaderboard"] if row["dataset"] == self.dataset]
            others = [row["model"] for row in board if self._is_trained(row["model"])]
            advice = f" To export another anyway, name it: {listed(others)}." if others else ""
            raise InputError(
                f"the run recommends {model}, and {_NOT_TRAINED.format('that')}.{advice}"
            )
        return model

    def _is_trained(self, model: str) -> bool:
        return adapter_for(self._kinds[model]).learns

    @cached_property
    def _study(self) -> DatasetStudy | None:
        if not (self.folder / STUDY_FILE).exists():
            return None
        datasets = Study.read(self.folder / STUDY_FILE).datasets
        return next(each for each in datasets if each.protocol.name == self.dataset)

    def _rows_as_in_run(self) -> Dataset | None:
        scores = [each.column for each in self.spec.models if each.column]
        try:
            data = prepare(self.source, self.document.folder, scores, ask=False).data
        except InputError:
            return None
        return data if data.fingerprint == self.manifest.data[self.dataset].training else None

    def _train(self, console: Console, versions: dict[str, str]) -> Final:
        loaded = load(self.spec, self.document, ask=False)
        plan = next(each for each in loaded.plan.models if each.model.name == self.model)
        data = loaded.plan.datasets.read(self.dataset)[plan.dataset.data.fingerprint]
        if data.fingerprint != self.manifest.data[self.dataset].training:
            raise InputError(
                f"{self.dataset} has changed since this run; run its spec again, then export."
            )
        with exclusive(self.folder, console.print):
            trainer = Trainer(loaded, Cache(self.folder), console, workers=1)
            outcomes = trainer.complete([plan.final.job])
        if (packaged := outcomes.of(plan.final.package)) is None:
            raise RuntimeError(f"{self.model} failed to train")
        return Final(packaged, versions, data)

    def _check_same_as_scored(self, packaged: Packaged) -> None:
        for row in self._summary["holdout"]:
            own = (row["dataset"], row["model"]) == (self.dataset, self.model)
            if own and row["sha256"] != packaged.sha256:
                raise InputError(
                    "the model that met the holdout is gone from cells/, and retraining gave "
                    "another; run the spec again."
                )


def _rule(decision: Decision) -> str:
    if costs := decision.costs:
        return (
            f"cost least, at {costs.false_negative:g} for a false negative and "
            f"{costs.false_positive:g} for a false positive"
        )
    return f"accepted {100 * decision.acceptance:g}% of the rows"
