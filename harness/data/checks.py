"""Look for what would make a score too good, before any training."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dataset import Dataset

_SAMPLE_ROWS = 50_000
# The share of the target's variance that one column explains on rows it was not fitted to.
_CERTAIN_LEAK, _LIKELY_LEAK, _TELLING_GAPS = 0.98, 0.9, 0.5
_ID_WORDS = {
    "id",
    "uuid",
    "guid",
    "key",
    "index",
    "idx",
    "row",
    "rownames",
    "serial",
    "no",
    "nr",
    "num",
    "number",
}
_GROUP_WORDS = {"subject", "patient", "customer", "client", "borrower", "user", "account", "group"}


@dataclass(frozen=True)
class Finding:
    kind: str
    column: str
    text: str
    set_aside: bool = False

    @property
    def sentence(self) -> str:
        text = f"{'Set aside' if self.set_aside else 'Warning'}: '{self.column}' {self.text}."
        doubtful = self.set_aside and self.kind != "constant"
        return text + f" `keep: [{self.column}]` brings it back." * doubtful


def check_columns(
    columns: dict[str, pd.Series], data: Dataset, keep: list[str], grouped: bool
) -> list[Finding]:
    """Findings about the would-be features, which hold the same rows as `data`."""
    findings = []
    originals = np.arange(len(data)) if grouped else np.unique(data.units, return_index=True)[1]
    sample = np.random.default_rng(0).permutation(len(data))[:_SAMPLE_ROWS]
    y, halves = data.y[sample], pd.factorize(data.units[sample])[0] % 2
    targets = np.eye(len(data.labels))[y.astype(int)] if data.labels else _ranks(y)[:, None]
    for name, values in columns.items():
        if name in keep:
            continue
        if values.iloc[sample].nunique(dropna=False) < 2 and values.nunique(dropna=False) < 2:
            findings.append(Finding("constant", name, "is constant", set_aside=True))
        elif _is_identifier(name, values.iloc[originals], data.y[originals]):
            repeats = not grouped and values.iloc[originals].dropna().duplicated().mean() > 0.05
            advice = f"; if its repeats are one subject, set `group: {name}`" if repeats else ""
            findings.append(
                Finding("identifier", name, f"is an identifier{advice}", set_aside=True)
            )
        elif leak := _leak(name, values.iloc[sample], targets, halves, alone=len(columns) == 1):
            findings.append(leak)
        elif values.dtype.kind == "M" and data.times is None:
            advice = f"if the model will predict later rows, set `time: {name}`"
            findings.append(Finding("time", name, f"holds dates; {advice}"))
        elif not grouped and _is_group(name, values):
            advice = f"if the model will meet new ones, set `group: {name}`"
            findings.append(Finding("group", name, f"looks like a group of rows; {advice}"))
    return findings


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def _is_whole(values: pd.Series) -> bool:
    return values.dtype.kind == "f" and bool((values.dropna() % 1 == 0).all())


def _is_identifier(name: str, values: pd.Series, y: Array) -> bool:
    if values.dtype != "category" and not _is_whole(values.head(1000)):
        return False
    share = (n_distinct := values.nunique()) / max(1, values.count())
    if n_distinct < 20 or share < 0.2:
        return False
    words = _words(name)
    if words and (words[-1] in _ID_WORDS or words[0] in ("id", "unnamed")) and share > 0.3:
        return share > 0.95 or words[-1] not in ("index", "number", "num")
    if values.dtype == "category":
        return bool(share > 0.95)
    if (values.diff().abs() == 1).mean() > 0.9:
        return True  # a counter, even one that starts again where two files were joined
    # So is one that was shuffled, and any that rises through a file sorted by its target.
    ordered = values.is_monotonic_increasing or values.is_monotonic_decreasing
    sorted_target = np.abs(np.diff(y)).mean() < 0.1 * np.abs(y - y.mean()).mean()
    dense = np.median(np.diff(np.unique(values.dropna()))) <= 2
    return bool(share > 0.95 and (dense or (ordered and sorted_target)))


def _is_group(name: str, values: pd.Series) -> bool:
    words = _words(name)
    named = bool(words) and words[-1] in _GROUP_WORDS | {"id"}
    return named and (values.dtype == "category" or _is_whole(values)) and values.nunique() >= 10


def _ranks(values: Array | pd.Series) -> Array:
    return np.asarray(pd.Series(values).rank(pct=True))


def _leak(
    name: str, values: pd.Series, targets: Array, halves: Array, alone: bool
) -> Finding | None:
    levels = pd.factorize(values)[0] + 1
    if values.dtype != "category" and levels.max() > (n_bins := min(64, len(values) // 10 + 2)):
        levels = np.nan_to_num(np.ceil(_ranks(values) * n_bins)).astype(int)
    by_gaps = _explained(values.isna().to_numpy(int), targets, halves)
    by_values = max(_explained(levels, targets, halves), _separates(values, targets))
    if by_gaps < _TELLING_GAPS and by_values < _LIKELY_LEAK:
        return None
    gaps = by_gaps >= min(by_values - 0.01, _LIKELY_LEAK)
    share = by_gaps if gaps else by_values
    text = (
        f"gives the target away{' by being missing' if gaps else ''} (alone it explains "
        f"{share:.0%} of it); make sure that it is known when the prediction is made"
    )
    return Finding("leak", name, text, set_aside=share >= _CERTAIN_LEAK and not alone)


def _separates(values: pd.Series, targets: Array) -> float:
    """1 where a threshold parts two classes exactly, which bins can blur."""
    if values.dtype == "category" or targets.shape[1] != 2 or targets.sum(axis=0).min() < 10:
        return 0.0
    first, second = (values[targets[:, k] == 1] for k in (0, 1))
    apart = first.max() < second.min() or second.max() < first.min()
    return float(apart and values.notna().all())


def _explained(levels: Array, targets: Array, halves: Array) -> float:
    """R² of each level's mean target, learned on one half of the rows and tried on the other."""
    cell, size, mean = 2 * levels + halves, 2 * levels.max() + 2, targets.mean(axis=0)
    counts = np.bincount(cell, minlength=size)[:, None]
    sums = np.column_stack([np.bincount(cell, column, size) for column in targets.T])
    predicted = np.where(counts > 0, sums / np.maximum(counts, 1), mean)[cell ^ 1]
    return float(1 - ((targets - predicted) ** 2).sum() / (((targets - mean) ** 2).sum() or 1))
