"""Read a data file into a table. Text formats give text, for `columns` to interpret."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.io.common import get_handle
from pyarrow import csv as arrow_csv

from harness.data.grid import RawTable, find_table
from harness.errors import InputError, unknown
from harness.spec.schema import Reading
from harness.text import decode

MAX_COLUMNS = 20_000
MAX_TEXT_BYTES = 8 * 2**30  # once decompressed
_SEPARATORS = [",", ";", "\t", "|"]


def read_file(path: Path, reading: Reading, expected: Collection[str] = ()) -> RawTable:
    """`expected` column names help to tell the header from titles above it."""
    if not path.is_file():
        siblings = sorted(p.name for p in path.parent.glob("*") if p.is_file())
        raise unknown(f"file in {path.parent}:", path.name, siblings)
    suffixes = {suffix.lower() for suffix in path.suffixes}
    try:
        if is_parquet(path):
            frame = pd.read_parquet(path)
            named = [name for name in frame.index.names if name and name not in frame]
            return RawTable.of(frame.reset_index(named) if named else frame)
        if suffixes & {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}:
            return _read_workbook(path, reading, expected)
        if ".arff" in suffixes:
            return _read_arff(_text(path))
        return _read_delimited(_text(path), reading, expected)
    except MemoryError:
        raise
    except Exception as error:  # each reader has its own family of errors
        raise InputError(f"{path.name}: {error}") from error


def is_parquet(path: Path) -> bool:
    return any(suffix.lower() in (".parquet", ".pq") for suffix in path.suffixes)


def _text(path: Path) -> str:
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        content = bytearray()
        while chunk := opened.handle.read(2**24):
            content += chunk
            if len(content) > MAX_TEXT_BYTES:
                raise InputError(f"over {MAX_TEXT_BYTES >> 30} GiB of text; save it as Parquet.")
    return decode(bytes(content))


def _read_workbook(path: Path, reading: Reading, expected: Collection[str]) -> RawTable:
    sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="calamine")
    if reading.sheet and reading.sheet not in sheets:
        raise unknown("sheet", reading.sheet, sheets)
    filled = [name for name, grid in sheets.items() if grid.size]
    named = [name for name in filled if sheets[name].head(50).isin(expected).any(axis=None)]
    candidates = [reading.sheet] if reading.sheet else named or filled or list(sheets)[:1]
    if len(candidates) > 1:
        raise InputError(f"several sheets hold data; choose one, as in `sheet: {candidates[0]}`.")
    return find_table(sheets[candidates[0]], reading, expected)


def _read_arff(text: str) -> RawTable:
    from sklearn.externals import _arff

    dates_as_text = re.sub(r"(?im)^(@attribute\s.+\s)date\b[^}\n]*$", r"\1string", text)
    content = _arff.loads(dates_as_text)
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    nominal = [name for name, kind in content["attributes"] if isinstance(kind, list)]
    return RawTable.of(frame.astype(dict.fromkeys(nominal, "category")))


def _read_delimited(text: str, reading: Reading, expected: Collection[str]) -> RawTable:
    lines = [line for line in text[:1_000_000].splitlines()[:200] if line.strip()]
    if not lines:
        raise InputError("the file is empty.")
    separator = reading.separator or _separator(lines)
    rows = csv.reader(lines, delimiter=separator)
    width = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])[0]
    if width > MAX_COLUMNS:
        raise InputError(f"it has {width:,} columns; the limit is {MAX_COLUMNS:,}.")

    odd_rows: list[Any] = []

    def note(row: Any) -> str:
        odd_rows.append(row)
        return "skip" if len(odd_rows) < 100_000 else "error"

    names = list(map(str, range(width)))
    grid = arrow_csv.read_csv(
        pa.BufferReader(text.encode()),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
        arrow_csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=note
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    ).to_pandas()
    has_row_names = _has_row_names(grid, odd_rows, expected)
    if has_row_names:
        odd_rows[0] = odd_rows[0]._replace(text=separator + odd_rows[0].text)
    if odd_rows:
        grid = _with_odd_rows(grid, odd_rows, separator)
    if '"' in text and text.count("\n") > len(grid):
        _refuse_swallowed_rows(grid, separator)
    table = find_table(grid.iloc[:, 1:] if has_row_names else grid, reading, expected)
    table.separator = separator
    if has_row_names:
        table.notes.append("The header is one name short, so the first field is a row's name.")
    return table


def _separator(lines: list[str]) -> str:
    if re.fullmatch(r'"[^"]*"( "[^"]*")+', lines[0]):  # as R's write.table has it
        return " "
    middle = lines[len(lines) // 4 :][:30]  # clear of titles, and small: detection is slow
    sample = "\n".join(middle[: max(2, 20_000 // len(middle[0]))])[:50_000]
    if "," in lines[0] and not any(other in sample for other in _SEPARATORS if other != ","):
        return ","
    import clevercsv  # slow to import

    dialect = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS)
    if dialect and dialect.delimiter:
        return str(dialect.delimiter)
    widths = {len(row) for row in csv.reader(lines[1:], delimiter=" ")}
    named = len(lines[0].split(" "))
    spaced = named > 1 and "," not in lines[0] and widths in ({named}, {named + 1})
    return " " if spaced else ","


def _has_row_names(grid: pd.DataFrame, odd_rows: list[Any], expected: Collection[str]) -> bool:
    """R's write.table starts each row with a name of its own, for which the header has no field."""
    if not odd_rows or (odd_rows[0].number, odd_rows[0].actual_columns) != (1, grid.shape[1] - 1):
        return False
    ends_in_separator = (grid.iloc[:, -1].str.strip() == "").all()
    is_title = grid.head(50).isin(expected).any(axis=None)  # the header is further down
    return bool(grid.iloc[:, 0].is_unique and not ends_in_separator and not is_title)


def _refuse_swallowed_rows(grid: pd.DataFrame, separator: str) -> None:
    """A quoted value may span lines, but not lines that look like rows."""
    mark, count = re.escape(separator), min(max(1, grid.shape[1] - 1), 500)
    row = rf"\n(?:[^\n{mark}]*{mark}){{{count}}}"
    for _, cells in grid.items():
        if (swallowing := cells.str.contains(row)).any():
            start = cells[swallowing].iloc[0].partition("\n")[0][:60]
            raise InputError(
                f"a quote at {start!r} is not closed on its line, and would swallow the rows "
                "that follow. Close it or remove it."
            )


def _with_odd_rows(grid: pd.DataFrame, odd_rows: list[Any], separator: str) -> pd.DataFrame:
    """Put back the lines with another number of fields: titles, footers and uneven blanks."""
    width, rows = grid.shape[1], dict[int, list[str]]()
    for row in odd_rows:
        fields = next(csv.reader([row.text], delimiter=separator))
        filled = [field for field in fields if field.strip()]
        inside = len(rows) < row.number - 1 < len(rows) + len(grid)
        remark = row.text.lstrip().startswith("#") or (not inside and 2 * len(filled) <= width)
        blank_end = not any(field.strip() for field in [*fields, *grid.iloc[-50:, -1]][width - 1 :])
        surplus_blank = len(fields) > width and not "".join(fields[width:]).strip()
        if remark or not filled:
            fields = [] if inside or not filled else [row.text]
        elif not (
            len(fields) == width or surplus_blank or (len(fields) == width - 1 and blank_end)
        ):
            raise InputError(
                f"line {row.number} (not counting empty lines) has {len(fields)} fields where "
                f"the others have {width}: {row.text[:80]!r}. Mend or remove that line, or, if "
                f"{separator!r} is not the separator, name it with `separator:`."
            )
        rows[row.number - 1] = (fields + [""] * width)[:width]
    grid.index = pd.RangeIndex(len(grid) + len(rows)).difference(list(rows))
    odd = pd.DataFrame.from_dict(rows, orient="index", columns=grid.columns, dtype="str")
    return pd.concat([grid, odd]).sort_index()
