"""Find the table in a grid of text: below its titles, above its footers, without its padding."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from harness.data.dates import DATE_LIKE
from harness.data.numbers import NOT_A_NUMBER, NUMBER_LIKE
from harness.errors import InputError
from harness.spec.schema import Reading
from harness.text import label_key

_MARGIN = 50  # how many rows from either end may be titles or footers


@dataclass
class Table:
    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    separator: str | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        names = [str(name).strip() for name in frame.columns]
        if not names or not len(frame):
            raise InputError("there are no data rows.")
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} columns are called '{name}'; give each its own name.")
        return cls(frame.set_axis(names, axis=1).reset_index(drop=True))


def find_table(grid: pd.DataFrame, reading: Reading, expected: Collection[str]) -> Table:
    grid = grid.apply(lambda column: column.str.strip())
    filled = (grid != "").to_numpy(bool)
    places = np.flatnonzero(filled.any(axis=1))
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    if grid.empty:
        raise InputError("there are no data rows.")
    top, numeric = grid.head(_MARGIN).to_numpy(object), _numeric_columns(grid)
    header, first = _header_and_first_row(top, numeric, reading, expected)
    stop = len(grid)
    while stop > max(first + 1, len(grid) - _MARGIN) and _is_footer(grid[:stop], numeric):
        stop -= 1

    given = [""] * grid.shape[1] if header is None else list(top[header])
    names = [name or f"column_{index + 1}" for index, name in enumerate(given)]
    body = grid.iloc[first:stop].set_axis(names, axis=1)
    used = [bool(name) or (body.iloc[:, index] != "").any() for index, name in enumerate(given)]
    echoes = (body.iloc[:, :5] == given[:5]).all(axis=1)  # as where files were joined
    table = Table.of(body.loc[~echoes, used])
    if header is None:
        table.notes.append("No header row: the columns are called column_1, column_2 and so on.")
    skipped = {
        "titles or extra headers": first - (header is not None) + echoes.sum(),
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
    def names_numbers(row: np.ndarray) -> bool:
        words = [cell for cell in row[numeric] if _is_word(cell) and label_key(cell) not in missing]
        return len(words) > 1 and not any(
            re.fullmatch(f"{NUMBER_LIKE}|{DATE_LIKE}", c) for c in row
        )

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
    while first < len(top) - 1 and names_numbers(top[first]):
        first += 1  # a second header, or a row of units
    last_is_names = not naming and len(set(top[first - 1])) == top.shape[1]
    return naming[0] if naming else first - 1 if last_is_names else start, first


def _is_footer(rows: pd.DataFrame, numeric: np.ndarray) -> bool:
    """Is the last of these rows a total or a remark?"""
    cells = rows.iloc[-1].to_numpy(object)
    first, *others = np.flatnonzero(cells != "")
    lead = cells[first]
    if not _is_word(lead) or (rows.iloc[:-1, first] == lead).any():
        return False
    if re.fullmatch(r"(grand )?(totals?|sum|average|mean):?", lead.casefold()):
        return bool(numeric[first] or numeric[others].all())
    has_data = not numeric[first] and any(numeric[i] and not _is_word(cells[i]) for i in others)
    is_short = len(others) <= 1 and 2 * (1 + len(others)) <= len(cells)
    return bool(is_short and not has_data and (numeric[first] or " " in lead))
