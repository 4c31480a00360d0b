"""Find the table in a grid of text: below its titles, above its footers, without its padding."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.dates import DATE_LIKE
from harness.data.numbers import NOT_A_NUMBER, NUMBER_LIKE, decimal_shown_by, parse_numbers
from harness.errors import InputError
from harness.spec.schema import DatasetSpec, Reading
from harness.text import label_key

_MARGIN = 50  # how many rows from either end may be titles or footers
_TOTAL, _MEAN = r"(?i:(?:grand )?(?:totals?|sum):?)", r"(?i:(?:grand )?(?:average|mean):?)"


@dataclass
class RawTable:
    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    separator: str | None = None
    typed: bool = True  # as a DataFrame is, while a text file cannot tell 1 from "1"
    held_out: Array | None = None  # the rows that must not decide how training is read
    parts: "tuple[RawTable, RawTable] | None" = None  # if a holdout file follows the training file

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        names = [str(name).strip() for name in frame.columns]
        if not names or not len(frame):
            raise InputError("there are no data rows.")
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} columns are called '{name}'; give each its own name.")
        frame = frame.set_axis(names, axis=1).reset_index(drop=True)
        for name, dtype in frame.dtypes.items():
            if isinstance(dtype, pd.SparseDtype):
                frame[name] = frame[name].sparse.to_dense()
        return cls(frame)


@dataclass(frozen=True)
class _Layout:
    numeric: Array  # by column
    features: Array  # by column: does the model that is to score this file read it?
    missing: set[str]


def find_table(grid: pd.DataFrame, reading: Reading, expected: Collection[str]) -> RawTable:
    grid = grid.apply(lambda column: column.str.strip())
    filled = (grid != "").to_numpy(bool)
    places = np.flatnonzero(filled.any(axis=1))
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    if grid.empty:
        raise InputError("there are no data rows.")
    top, numeric = grid.head(_MARGIN).to_numpy(object), _numeric_columns(grid)
    header, first = _header_and_first_row(top, numeric, reading, expected)
    given = [""] * grid.shape[1] if header is None else list(top[header])
    scoring = not isinstance(reading, DatasetSpec)
    features = np.isin(list(map(label_key, given)), list(map(label_key, expected))) & scoring
    layout = _Layout(numeric, features, set(map(label_key, reading.missing)))
    stop = len(grid)
    earliest = max(first + 1, len(grid) - _MARGIN)
    while stop > earliest and _is_footer(grid[first:stop], layout):
        stop -= 1

    names = [name or f"column_{index + 1}" for index, name in enumerate(given)]
    body = grid.iloc[first:stop].set_axis(names, axis=1)
    used = [bool(name) or (body.iloc[:, index] != "").any() for index, name in enumerate(given)]
    echoes = (body.iloc[:, :5] == given[:5]).all(axis=1)  # as where files were joined
    table = RawTable.of(body.loc[~echoes, used])
    table.typed = False
    if header is None:
        table.notes.append("No header row: the columns are called column_1, column_2 and so on.")
    skipped = {
        "titles, units or extra headers": first - (header is not None) + echoes.sum(),
        "empty fields among the data": (np.diff(places[first:stop]) - 1).sum(),
        f"footer, from {' '.join(grid.iloc[stop % len(grid)]).strip()[:60]!r}": len(grid) - stop,
    }
    table.notes += [
        f"Skipped {count} line(s) of {what}." for what, count in skipped.items() if count
    ]
    return table


def _is_word(cell: str) -> bool:
    return (
        bool(cell) and cell.casefold() not in NOT_A_NUMBER and not re.fullmatch(NUMBER_LIKE, cell)
    )


def _numeric_columns(grid: pd.DataFrame) -> np.ndarray:
    sample = grid.iloc[len(grid) // 2 :].head(20).to_numpy(object)
    numbers = np.vectorize(lambda cell: bool(re.fullmatch(NUMBER_LIKE, cell)))(sample)
    return np.asarray(numbers.sum(axis=0) > np.vectorize(_is_word)(sample).sum(axis=0))


def _header_and_first_row(
    top: np.ndarray, numeric: np.ndarray, reading: Reading, expected: Collection[str]
) -> tuple[int | None, int]:
    has_header, missing = reading.header, set(map(label_key, reading.missing))
    counts = (top != "").sum(axis=1)
    start = int(np.argmax(2 * counts > counts.max()))  # titles fill few cells
    wanted = set(map(label_key, expected))
    naming = [i for i in range(start, len(top)) if wanted & set(map(label_key, top[i]))]
    if has_header is None:
        has_header = bool(naming) or not numeric.any() or any(map(_is_word, top[start][numeric]))
    if not has_header:
        return None, start
    first = (naming[0] if naming else start) + 1
    while first < len(top) - 1 and _is_heading(top[first:], numeric, missing):
        first += 1
    last_is_names = not naming and len(set(top[first - 1])) == top.shape[1]
    return naming[0] if naming else first - 1 if last_is_names else start, first


def _is_heading(rows: np.ndarray, numeric: np.ndarray, missing: set[str]) -> bool:
    """Is the first of these rows a second header, or a row of units?"""
    cells = rows[0]
    if any(re.fullmatch(f"{NUMBER_LIKE}|{DATE_LIKE}", cell) for cell in cells):
        return False
    words = np.array([_is_word(cell) and label_key(cell) not in missing for cell in cells])
    if (words & (rows[1:] == cells).any(axis=0)).any():  # a label that other rows have
        return False
    bracketed = all(re.fullmatch(r"\(.*\)|\[.*\]", cell) for cell in cells[words])
    plainly_units = bracketed or not (words & ~numeric).any()
    return bool((words & numeric).sum() >= (1 if plainly_units else 2))


def _is_footer(rows: pd.DataFrame, layout: _Layout) -> bool:
    """Is the last of these rows a total or a remark?"""
    cells, numeric = rows.iloc[-1].to_numpy(object), layout.numeric
    first, *others = np.flatnonzero(cells != "")
    lead, above = cells[first], rows.iloc[:-1, first]
    if not _is_word(lead) or label_key(lead) in layout.missing or (above == lead).any():
        return False
    if re.fullmatch(f"{_TOTAL}|{_MEAN}", lead):
        if numeric[first] or not numeric[others].all():
            return bool(numeric[first])
        data = rows.iloc[:-1][~above.str.fullmatch(f"{_TOTAL}|{_MEAN}")]
        certain = bool(layout.features[first])
        agree = [_summarises(lead, cells[i], data.iloc[:, i], certain) for i in others]
        return 2 * sum(agree) > len(agree) if others else not certain
    has_data = not numeric[first] and any(numeric[i] and not _is_word(cells[i]) for i in others)
    if has_data or len(others) > 1 or 2 * (1 + len(others)) > len(cells):
        return False
    if numeric[first] or not layout.features.any():
        return bool(numeric[first] or " " in lead)
    # A row to score needs no target, so a bare name may be an applicant. A sentence is not.
    wordy = lead.count(" ") > above.str.count(" ").max() + 1
    return bool(wordy or (": " in lead and not above.str.contains(": ").any()))


def _summarises(lead: str, cell: str, column: pd.Series, certain: bool) -> bool:
    """Is the cell the column's total or mean? `Average` may also be an applicant's rating.

    To be `certain`, only an exact total counts: in a small batch, a row can equal the mean.
    """
    texts = pd.Series([cell, *column], dtype="str")
    decimal = decimal_shown_by(texts.drop_duplicates()) or "."
    values = parse_numbers(texts, decimal)
    given, values = values[0], values[1:][np.isfinite(values[1:])]
    if len(values) < 2:
        return False
    decimals = len(re.sub(r"\D", "", cell.partition(decimal)[2])) + 2 * ("%" in cell)
    rounding = 0.51 * 10.0**-decimals
    is_mean = not certain and abs(given - values.mean()) <= rounding
    if re.fullmatch(_MEAN, lead):
        return bool(is_mean)
    # A row of totals may hold the means of rates, or count rows that were since filtered out.
    beyond_any_row = not certain and abs(given) > 2 * np.abs(values).max()
    return bool(np.isclose(given, values.sum(), 1e-6, rounding) or is_mean or beyond_any_row)


def as_written(values: pd.Series) -> pd.Series:
    """As text, so that 007 stays 007. A gap does not turn a typed file's 7 into 7.0."""
    return values.convert_dtypes().astype("str").fillna("").str.strip()
