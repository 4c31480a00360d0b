"""The largest difference between two versions of a result file, and where it lies."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from harness.study.edits import plain_text

_PLACE = ["dataset", "model", "repeat", "fold", "value", "row"]
_OF_ONE_RUN = ("machines", "holdout_looks", "sha256")  # these, like timings, no rerun repeats
_ROUNDED = ("text", "outlook", "findings", "rows_to_settle")  # a last digit can tip these


@dataclass(frozen=True)
class Difference:
    size: float = 0.0  # relative
    where: str = ""
    rounded: bool = False

    @classmethod
    def total(cls, where: str) -> Self:
        return cls(math.inf, where)


def between_tables(stored: pd.DataFrame, fresh: pd.DataFrame, sample: bool) -> Difference:
    """Relative to each column's size. If `fresh` is a `sample`, it may lack rows."""
    stored, fresh = (t.set_index([key for key in _PLACE if key in t]) for t in (stored, fresh))
    unmatched = (fresh.index.difference if sample else fresh.index.symmetric_difference)(
        stored.index
    )
    if len(unmatched):
        example = " / ".join(map(str, unmatched[0]))
        return Difference.total(f"{len(unmatched):,} rows are on one side only, such as {example}")
    stored, found = stored.loc[fresh.index], [Difference()]
    for column in fresh.columns.intersection(stored.columns):
        before, after = stored[column], fresh[column]
        differs = ~((before == after) | (before.isna() & after.isna()))
        if not differs.any():
            continue
        gaps = differs * np.finfo(float).max
        if before.dtype.kind == after.dtype.kind == "f":
            size = before.abs().groupby("dataset").transform("max")
            gaps = ((after - before).abs() / size).fillna(np.inf).where(differs, 0)
        at = int(gaps.argmax())
        place = " / ".join(map(str, fresh.index[at]))
        was, now = plain_text(before.iloc[at]), plain_text(after.iloc[at])
        where = f"{column} of {place} was {was} and is {now}"
        found.append(Difference(gaps.iloc[at], where))
    return max(found, key=lambda each: each.size)


def between_summaries(stored: Any, fresh: Any, same_run: bool) -> Difference:
    """Across two runs, what rests on timings is left out."""
    found = list(_differences(stored, fresh, "", same_run))
    found = [each for each in found if same_run or not each.rounded] or found
    return max(found, key=lambda each: each.size, default=Difference())


def _differences(before: Any, after: Any, place: str, same_run: bool) -> Iterator[Difference]:
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        if not same_run and str(before.get("metric")).endswith("_seconds"):
            return
        # An earlier version wrote fewer keys.
        for key in sorted(
            before.keys() | after.keys() if same_run else before.keys() & after.keys()
        ):
            if same_run or not (key.endswith("_seconds") or key in _OF_ONE_RUN):
                yield from _differences(before.get(key), after.get(key), f"{place}.{key}", same_run)
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from _differences(*pair, f"{place}[{index}]", same_run)
    else:
        where = f"{place.lstrip('.')} was {plain_text(before):.80} and is {plain_text(after):.80}"
        numbers = isinstance(before, float) and isinstance(after, float)
        # Gaps and p-values near 0 carry the rounding of the far larger scores behind them.
        size = abs(after - before) / max(abs(before), abs(after), 1e-3) if numbers else math.inf
        yield Difference(size, where, place.rpartition(".")[2].startswith(_ROUNDED))
