"""A column of existing scores, as a model. Its only feature is that column."""

from typing import Any

import numpy as np

from harness.arrays import Array
from harness.metrics import METRICS, as_output
from harness.models.base import Cost, Model, Sample


class Incumbent(Model):
    """Probabilities of the positive class, and predictions of a number, are used as they are.

    Any other score, such as bureau points, goes through a logistic curve fitted to the training
    rows. That keeps its ranking, learns which end is risky, and makes log-loss meaningful.
    """

    libraries = ("sklearn.linear_model",)
    learns = False
    cost = Cost(0.0, 0.0)
    fitted = ("curve",)

    @classmethod
    def reads_frames(cls, kind: str, classifies: bool) -> bool:
        return True

    def fit(self, train: Sample) -> None:
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        scores, self.curve = train.X.to_numpy(), None
        if not self.setup.n_classes:
            return
        rising = METRICS["auc"](train.y, as_output(scores[:, 0], 2)) >= 0.5
        if not (rising and scores.min() >= 0 and scores.max() <= 1):
            self.curve = make_pipeline(StandardScaler(), LogisticRegression())
            self.curve.fit(scores, train.y, logisticregression__sample_weight=train.weights)

    def predict(self, X: Any) -> Array:
        scores = X.to_numpy()
        if self.curve is not None:
            return np.asarray(self.curve.predict_proba(scores))
        return as_output(
            scores[:, 0].clip(0, 1) if self.setup.n_classes else scores[:, 0], self.setup.n_classes
        )
