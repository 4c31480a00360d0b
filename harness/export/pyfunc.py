"""How MLflow loads an exported model. A copy of harness is bundled beside it."""

import sys
from pathlib import Path

import pandas as pd

from harness.export.loading import load_bundled
from harness.models.predictor import Predictor


class _Scorer:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def predict(self, model_input: pd.DataFrame) -> pd.DataFrame:
        return self.predictor.predict_frame(model_input)


def _load_pyfunc(path: str) -> _Scorer:
    code = Path(path).resolve().parents[1] / "code"
    # MLflow has put it first for good, where it would stand in for the next team's modules.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != code]
    return _Scorer(load_bundled(Path(path), code))
