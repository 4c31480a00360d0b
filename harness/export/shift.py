"""How far a batch has moved from the training rows, by the population stability index (PSI)."""

import numpy as np
import pandas as pd

from harness.analysis.stability import psi
from harness.arrays import Array
from harness.data.distribution import Distribution
from harness.export.scoring import Scoring
from harness.models.predictor import prediction_columns

MODERATE, LARGE = 0.1, 0.25
SMALL, CHANCE = "small", "too few rows to tell"
_DRAWS = 999


def references(labels: tuple[str, ...], outputs: list[Array]) -> dict[str, list[Distribution]]:
    """How the training rows were scored: out of fold, and by the final model itself.

    Neither is quite what the final model makes of new rows. The folds' models differ from it, and
    a forest is far surer of its own rows. So a batch is measured against the nearer of the two.
    """
    found: dict[str, list[Distribution]] = {}
    for table in (prediction_columns(each, labels) for each in outputs):
        for name in table.columns[1:] if len(labels) > 2 else table.columns[-1:]:
            found.setdefault(name, []).append(Distribution.of(table[name]))
    return found


def shift(scoring: Scoring, scores: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """The scores, and then the features with the largest shift first."""
    of_scores = [_row("score", scores[name], own) for name, own in scoring.scores.items()]
    of_features = [_row("feature", features[name], [own]) for name, own in scoring.features.items()]
    rows = of_scores + sorted(of_features, key=lambda row: -row[2])
    return pd.DataFrame(rows, columns=["kind", "name", "psi", "shift"])


def _row(kind: str, values: pd.Series, trained: list[Distribution]) -> tuple[str, str, float, str]:
    counts = min((np.array([each.rows, each.count(values)]) for each in trained), key=psi)
    return kind, str(values.name), psi(counts), _size(counts)


def _size(counts: Array) -> str:
    """A small batch has a large index by chance alone, so it must beat unmoved batches."""
    index = psi(counts)
    if index <= MODERATE:
        return SMALL
    rng, shares = np.random.default_rng(0), counts.sum(axis=0) / counts.sum()
    unmoved = rng.multinomial(counts.sum(axis=1), shares, (_DRAWS, 2))
    if any(psi(draw) >= index for draw in unmoved):
        return CHANCE
    return "large" if index > LARGE else "moderate"
