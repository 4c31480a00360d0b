"""The little that a study keeps of the features: coarse bands for a sample, and bin counts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset

MISSING = -1
_MAX_ROWS, _MAX_FEATURES, _MAX_LEVELS = 40_000, 200, 10


@dataclass(frozen=True, eq=False)
class Bands:
    """A feature's commonest levels, or the cuts between its bands."""

    name: str
    levels: list[str]
    cuts: list[float]
    codes: Array  # a row's level (one more for any other), its count of lower cuts, or MISSING


@dataclass(frozen=True, eq=False)
class BandedRows:
    sample: Array  # positions among the tested rows
    proposing: Array  # half of the sample's units; they alone chose the bands
    features: list[Bands]


def banded_rows(data: Dataset, tested: Array, seed: int) -> BandedRows:
    sample = np.random.default_rng(seed % 2**32).permutation(len(tested))[:_MAX_ROWS]
    proposing = pd.factorize(data.units[tested[sample]])[0] % 2 == 0
    features = data.features.iloc[tested[sample], :_MAX_FEATURES]
    bands = [_bands(name, column, proposing) for name, column in features.items()]
    return BandedRows(sample, proposing, bands)


def _bands(name: str, column: pd.Series, proposing: Array) -> Bands:
    levels, cuts = [], []
    if column.dtype == "category":
        common = pd.Index(column[proposing].value_counts().index[:_MAX_LEVELS].astype(object))
        levels, codes = list(map(str, common)), common.get_indexer(column.astype(object))
        codes = np.where(codes < 0, len(levels), codes)
    else:
        values = column.to_numpy()
        if len(finite := values[proposing & np.isfinite(values)]):
            points = np.quantile(finite, [0.1, 0.25, 0.5, 0.75, 0.9], method="lower")
            cuts = sorted({float(f"{point:.4g}") for point in points})
        codes = np.searchsorted(cuts, values)
    return Bands(name, levels, cuts, np.where(column.isna(), MISSING, codes).astype(np.int8))


def bin_counts(before: pd.Series, after: pd.Series) -> Array:
    """The rows of each in the tenths or common levels of `before`, with a bin for missing."""
    if before.dtype == "category":
        common = pd.Index(before.value_counts().index[:20].astype(object))
        bins = [common.get_indexer(values.astype(object)) + 1 for values in (before, after)]
    else:
        cuts = before.quantile(np.linspace(0.1, 0.9, 9), interpolation="lower").dropna().unique()
        bins = [np.searchsorted(cuts, values) for values in (before, after)]
    return np.array(
        [
            np.bincount(np.where(values.isna(), 21, own), minlength=22)
            for own, values in zip(bins, (before, after), strict=True)
        ]
    )
