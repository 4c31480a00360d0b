"""What a column held in training, and whether a later batch plainly holds something else."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.errors import InputError, listed
from harness.text import label_key

MIN_ROWS = 5  # fewer may be odd applicants, and say nothing about their column
_UNLIKELY = 1e-4
_FEW_LEVELS = 12
# What `pandas.read_csv` turns into a gap unless it is told not to.
GAP_WORDS = frozenset(["None", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "#N/A", "<NA>"])


@dataclass(frozen=True)
class Scale:
    """The magnitudes of a column's numbers, zeros aside."""

    least: float
    low: float  # the 1st percentile
    median: float
    high: float  # the 99th
    most: float
    spread: float  # from the 10th percentile to the 90th

    @classmethod
    def of(cls, values: Array) -> Self | None:
        sizes = magnitudes(values)
        if not len(sizes):
            return None
        least, most = float(sizes.min()), float(sizes.max())
        others = sizes[sizes != np.median(sizes)]
        if MIN_ROWS <= len(others) < len(sizes) / 2:
            sizes = others  # one value in most rows is a code, such as -1 for never
        low, tenth, median, ninetieth, high = np.quantile(
            sizes, [0.01, 0.1, 0.5, 0.9, 0.99]
        ).tolist()
        return cls(least, low, median, high, most, ninetieth - tenth)

    def is_another_unit_than(self, trained: Self) -> bool:
        """Drift moves values. Another unit also stretches them, and by far more."""
        larger = self.median > max(8 * trained.median, trained.high) and self.most > trained.most
        smaller = self.median < min(trained.median / 8, trained.low) and self.least < trained.least
        return (larger and self.spread >= 4 * trained.spread) or (
            smaller and self.spread <= trained.spread / 4
        )


@dataclass(frozen=True)
class ColumnProfile:
    """A summary of one column's training rows."""

    rows: int
    gaps: int
    scale: Scale | None = None
    is_flag: bool = False  # numbers that are all 0 or 1
    levels: dict[str, int] = field(default_factory=dict)  # with their rows
    earliest_year: int | None = None  # of the century that is centred on its dates
    signs: tuple[int, ...] = ()  # those of -1, 0 and 1 that its numbers have

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        rows, gaps = len(values), int(values.isna().sum())
        if values.dtype == "category":
            counts = values.value_counts(sort=False)
            return cls(rows, gaps, levels={str(k): int(n) for k, n in counts.items() if n})
        if values.dtype.kind == "M":
            first, last = values.min().year, values.max().year
            earliest = (first + last + 1) // 2 - 50 if last - first < 100 else None
            return cls(rows, gaps, earliest_year=earliest)
        is_flag = rows > gaps and bool(values.dropna().isin([0, 1]).all())
        return cls(
            rows, gaps, Scale.of(values.to_numpy()), is_flag, signs=_signs(values.to_numpy())
        )

    def require_alike(self, name: str, values: pd.Series, as_is: list[str]) -> None:
        if label_key(name) in map(label_key, as_is):
            return
        if len(values) >= MIN_ROWS and self.gaps < self.rows and (why := self._difference(values)):
            raise InputError(
                f"column '{name}' is not what the model learned: {why}. Mend it, or, if it is "
                f"right as it is, write `as_is: [{name!r}]`."
            )

    def unseen(self, values: pd.Series) -> pd.Series:
        """The rows of each level that training did not have."""
        counts = values.value_counts()
        return counts[(counts > 0) & ~counts.index.isin(list(self.levels))]

    def _difference(self, values: pd.Series) -> str | None:
        filled = values.dropna()
        if filled.empty:
            by_chance = (self.gaps / self.rows) ** len(values) > _UNLIKELY
            return None if by_chance else f"all {len(values):,} rows are empty"
        if values.dtype == "category":
            return (
                self._recoded_flag(filled)
                or self._other_levels(filled)
                or self._lost_levels(values)
            )
        return None if values.dtype.kind == "M" else self._other_numbers(filled.to_numpy())

    def _other_numbers(self, values: Array) -> str | None:
        if self.is_flag and len(values) >= 4 * MIN_ROWS:
            codes, rows = np.unique(values, return_counts=True)
            if codes.tolist() in ([1, 2], [-1, 1], [-1, 0]) and rows.min() > 1:
                return f"it holds {codes[0]:g} and {codes[1]:g}, where training had 0 and 1"
        scale = Scale.of(values) if len(magnitudes(values)) >= MIN_ROWS else None
        if scale and self.scale and scale.is_another_unit_than(self.scale):
            return (
                f"its typical size is {scale.median:.4g}, where training's was "
                f"{self.scale.median:.4g}, as if in another unit"
            )
        if len(values) < MIN_ROWS or not self.scale or {*self.signs} & {*_signs(values)}:
            return None
        if not values.any():
            return f"all {len(values):,} values are 0, which training never had"
        # A rate that has drifted below 0 is far smaller than it was.
        if scale and 0.5 < scale.median / self.scale.median < 2:
            return "its values are of training's size, but all have the other sign"
        return None

    def _recoded_flag(self, filled: pd.Series) -> str | None:
        """Of the codes 1 and 2, the first would pass for `yes`."""
        unseen = self.unseen(filled)
        recoded = len(self.levels) == filled.nunique() == 2 and unseen.sum() > 1
        if recoded and len(filled) >= 4 * MIN_ROWS and list(unseen.index) in (["2"], ["-1"]):
            return f"it holds the code {unseen.index[0]}, where training had {listed(self.levels)}"
        return None

    def _other_levels(self, filled: pd.Series) -> str | None:
        unseen = self.unseen(filled)
        # Good-Turing: a new level is about as likely as one that training saw once.
        novelty = list(self.levels.values()).count(1) / (self.rows - self.gaps)
        if unseen.sum() < MIN_ROWS or novelty > 0.5 or novelty ** unseen.sum() > _UNLIKELY:
            return None
        share = unseen.sum() / len(filled)
        vanished = len(self.levels) - (filled.nunique() - len(unseen))
        renamed = (
            len(self.levels) <= _FEW_LEVELS and max(2, vanished / 2) <= len(unseen) <= vanished
        )
        if share > (0.5 if renamed else 0.95):
            return (
                f"{share:.0%} of its values are new ({listed(unseen.index, 5)}), where training "
                f"had {listed(self.levels, 5)}"
            )
        return None

    def _lost_levels(self, values: pd.Series) -> str | None:
        """Gaps that may have been a label such as `None`, where training tells the two apart."""
        words = [level for level in self.levels if level in GAP_WORDS]
        share = sum(self.levels[word] for word in words) / self.rows
        expected = (1 - share) ** len(values) < _UNLIKELY
        if expected and values.isna().sum() > 1 and not values.isin(words).any():
            return (
                f"it has gaps but never the label {listed(words)}, which pandas reads as a gap "
                "unless it is given keep_default_na=False"
            )
        return None


def _signs(values: Array) -> tuple[int, ...]:
    return tuple(sign for sign in (-1, 0, 1) if (np.sign(values) == sign).any())


def magnitudes(values: Array) -> Array:
    return np.asarray(np.abs(values[np.isfinite(values) & (values != 0)]))
