"""How MLflow loads an exported model. A copy of harness is bundled beside it."""

import sys
from pathlib import Path

import pandas as pd

from harness.export.estimator import ExportedModel
from harness.export.loading import load_bundled


class _ServedModel:
    def __init__(self, model: ExportedModel) -> None:
        self.model = model

    def predict(self, model_input: pd.DataFrame) -> pd.DataFrame:
        return self.model.predict_frame(model_input)


def _load_pyfunc(path: str) -> _ServedModel:
    bundle = Path(path).resolve().parents[1]
    # MLflow has put it first for good, where it would stand in for the next team's modules.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != bundle / "code"]
    return _ServedModel(load_bundled(Path(path), bundle))
