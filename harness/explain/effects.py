"""What is kept of one fitted model's contributions: their size, and their sums by band."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.explain.bands import SHOWN, Bands
from harness.explain.shapley import Contributions


@dataclass(frozen=True, eq=False)
class Effects:
    bands: list[Bands]  # one for each feature
    sizes: Array  # each feature's mean absolute contribution, and then all others' together
    sums: Array  # of weighted contributions: (n_features, SHOWN + 1, n_outputs)
    weights: Array  # (n_features, SHOWN + 1)

    @classmethod
    def of(
        cls, found: Contributions, rows: pd.DataFrame, weights: Array, every_row: pd.DataFrame
    ) -> Self:
        """Bands come from `every_row`, so that all folds and models share them."""
        bands = [Bands.of(every_row[name]) for name in found.features]
        members = np.array([np.eye(SHOWN + 1)[own.codes(rows[own.feature])] for own in bands])
        members *= weights[:, None]
        return cls(
            bands,
            sizes=np.average(np.abs(found.values).sum(axis=2), axis=0, weights=weights),
            sums=np.einsum("frb,rfo->fbo", members, found.values[:, :-1]),
            weights=members.sum(axis=1),
        )


def shares(folds: list[Effects]) -> dict[str, float]:
    """By feature, largest first. They sum to less than 1 where features were screened out."""
    total, found = sum(fold.sizes.sum() for fold in folds), dict[str, float]()
    for fold in folds if total else ():
        for bands, size in zip(fold.bands, fold.sizes, strict=False):
            found[bands.feature] = found.get(bands.feature, 0.0) + float(size / total)
    return dict(sorted(found.items(), key=lambda item: -item[1]))
