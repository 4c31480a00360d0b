"""A table of scores as a file, in the format that its suffix names."""

import bz2
import gzip
import io
import json
import lzma
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import InputError, listed
from harness.files import as_csv

_MOST_SHEET_ROWS = 2**20 - 1
_LARGEST_EXACT = 10**15  # a spreadsheet keeps 15 digits


@dataclass(frozen=True)
class TableFormat:
    encode: Callable[[pd.DataFrame], bytes]
    typed: bool = True
    most_rows: float = float("inf")


def format_of(path: Path) -> TableFormat:
    name = path.name.lower()
    for suffix, found in _FORMATS.items():
        if name.endswith(suffix):
            return found
    raise InputError(f"--output must end in a suffix that names a format: {listed(_FORMATS)}.")


def _text(separator: str, compress: Callable[[bytes], bytes] = bytes) -> TableFormat:
    return TableFormat(lambda table: compress(as_csv(table, separator)), typed=False)


def _feather(table: pd.DataFrame) -> bytes:
    table.to_feather(buffer := io.BytesIO())
    return buffer.getvalue()


def _rows(table: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """As Python's own values, with None for a gap."""
    yield from table.astype(object).where(table.notna(), None).itertuples(index=False, name=None)


def _json(table: pd.DataFrame, lines: bool) -> bytes:
    """pandas would round the numbers. JSON has no infinity, so that is a gap."""

    def unusual(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray) else str(value)

    encode, names = json.JSONEncoder(ensure_ascii=False, default=unusual).encode, list(table)
    finite = table.select_dtypes("floating").replace([np.inf, -np.inf], np.nan)
    records = [encode(dict(zip(names, row, strict=True))) for row in _rows(table.assign(**finite))]
    return ("\n".join(records) + "\n" if lines else "[" + ",\n".join(records) + "]\n").encode()


def _workbook(table: pd.DataFrame) -> bytes:
    import openpyxl  # type: ignore[import-untyped]

    cells = openpyxl.cell.cell
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("scores")

    def cell(value: Any) -> Any:
        """Text never becomes a formula, and what a cell cannot hold exactly becomes text."""
        is_number = isinstance(value, int | float | Decimal) and abs(float(value)) < _LARGEST_EXACT
        is_time = isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None)
        if value is None or is_number or is_time:
            return value
        text = cells.WriteOnlyCell(sheet, cells.ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        text.data_type = "s"
        return text

    sheet.append(list(map(cell, table.columns)))
    for row in _rows(table):
        sheet.append(list(map(cell, row)))
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


_PACKERS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes,
    ".gz": partial(gzip.compress, compresslevel=6, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}
_FORMATS = {
    **{f".csv{suffix}": _text(",", pack) for suffix, pack in _PACKERS.items()},
    **{f".tsv{suffix}": _text("\t", pack) for suffix, pack in _PACKERS.items()},
    **dict.fromkeys([".parquet", ".pq"], TableFormat(lambda t: bytes(t.to_parquet(index=False)))),
    **dict.fromkeys([".feather", ".arrow"], TableFormat(_feather)),
    ".xlsx": TableFormat(_workbook, most_rows=_MOST_SHEET_ROWS),
    ".json": TableFormat(partial(_json, lines=False)),
    ".jsonl": TableFormat(partial(_json, lines=True)),
}
