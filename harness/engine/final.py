"""The model fitted to all training rows: it is exported, and it meets the holdout."""

import hashlib
from dataclasses import dataclass

import numpy as np

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.engine.code import file_digest
from harness.engine.task import ResultOf, Task
from harness.engine.training import Fit, Predicted, predict
from harness.models.base import Model
from harness.models.model_file import from_bytes, to_bytes
from harness.models.predictor import Interface, Predictor
from harness.spec.knobs import Params


@dataclass(frozen=True)
class Packaged:
    content: Array  # the bytes of model.joblib
    params: Params

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content.data).hexdigest()


@dataclass(frozen=True, eq=False)
class Package(Task[Packaged]):
    stores = Packaged

    fit: Fit
    interface: Interface

    def run(self, data: Dataset, result_of: ResultOf) -> Packaged:
        pipeline = result_of(self.fit).pipeline
        content = to_bytes(Predictor(self.interface, pipeline, _team_digests(pipeline.model)))
        return Packaged(np.frombuffer(content, np.uint8), result_of(self.fit.tune).params)


@dataclass(frozen=True, eq=False)
class PredictHoldout(Task[Predicted]):
    """By the very bytes that `harness export` writes."""

    stores = Predicted

    package: Package
    holdout: str  # a fingerprint

    def run(self, data: Dataset, result_of: ResultOf) -> Predicted:
        predictor = from_bytes(result_of(self.package).content.tobytes())
        return predict(predictor.pipeline, data, fit_seconds=0.0)


def changed_modules(predictor: Predictor) -> list[str]:
    """The team's modules that are now absent, or edited in a way that would retrain the model."""
    if not predictor.team_code:
        return []
    now = _team_digests(predictor.pipeline.model)
    return [name for name, then in predictor.team_code.items() if now.get(name) != then]


def _team_digests(model: Model) -> dict[str, str]:
    """A pickle names classes without their code, so the file records which code it means."""
    return {name: file_digest(file) for name, file in model.team_modules(model.setup.kind).items()}
