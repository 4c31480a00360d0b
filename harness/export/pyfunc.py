"""How MLflow loads an exported model. A copy of harness is bundled beside it."""

from pathlib import Path

import pandas as pd

from harness.models.predictor import Predictor


class _Scorer:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def predict(self, model_input: pd.DataFrame) -> pd.DataFrame:
        return self.predictor.predict_frame(model_input)


def _load_pyfunc(path: str) -> _Scorer:
    return _Scorer(Predictor.from_bytes(Path(path).read_bytes()))
