"""How far a batch has moved from the training rows, by the population stability index (PSI)."""

import numpy as np
import pandas as pd

from harness.analysis.stability import psi
from harness.arrays import Array
from harness.export.scoring import Scoring

MODERATE, LARGE = 0.1, 0.25
SMALL, CHANCE = "small", "too few rows to tell"
_DRAWS = 999


def shift(scoring: Scoring, scores: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """The scores, and then the features with the largest shift first."""
    rows = []
    for kind, trained, batch in (
        ("score", scoring.scores, scores),
        ("feature", scoring.features, features),
    ):
        counts = {name: np.array([d.rows, d.count(batch[name])]) for name, d in trained.items()}
        own = [(kind, name, psi(both), _size(both)) for name, both in counts.items()]
        rows += sorted(own, key=lambda row: -row[2])
    return pd.DataFrame(rows, columns=["kind", "name", "psi", "shift"])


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
