"""The model fitted to all training rows: it is exported, and it meets the holdout."""

import hashlib
from dataclasses import dataclass

import numpy as np

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.engine.task import ResultOf, Task
from harness.engine.training import Fit, Predicted, predict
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
        content = Predictor(self.interface, result_of(self.fit).pipeline).to_bytes()
        return Packaged(np.frombuffer(content, np.uint8), result_of(self.fit.tune).params)


@dataclass(frozen=True, eq=False)
class PredictHoldout(Task[Predicted]):
    """By the very bytes that `harness export` writes."""

    stores = Predicted

    package: Package
    holdout: str  # a fingerprint

    def run(self, data: Dataset, result_of: ResultOf) -> Predicted:
        predictor = Predictor.from_bytes(result_of(self.package).content.tobytes())
        return predict(predictor.pipeline, data, fit_seconds=0.0)
