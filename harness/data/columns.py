"""Decide whether each column holds numbers, dates or categories, and convert it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from harness.arrays import Array
from harness.data.dates import DATE_LIKE, date_features, parse_dates
from harness.data.grid import Table
from harness.data.numbers import NOT_A_NUMBER, decimal_shown_by, parse_numbers
from harness.errors import InputError, unknown
from harness.spec.schema import Reading
from harness.text import label_key

Kind = Literal["number", "date", "category"]
_MEASURE = r"(?:\D{1,4} |[^\w\s]+)?-?\d[\d.,]*\D{0,12}"


@dataclass(frozen=True)
class Column:
    """How a column was read, so that a later file can be read alike."""

    name: str
    kind: Kind
    decimal: str | None = None
    dayfirst: bool | None = None


class ColumnReader:
    """Gives a table's columns as float64, datetime64 or category."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self.table, self.reading = table, reading
        self._missing = {"", "?", *map(label_key, reading.missing)}
        self._missing_numbers = parse_numbers(pd.Series(reading.missing, dtype="str"), ".")

    def find(self, name: str, *place: str | int) -> str:
        """The table's own spelling of a column's name."""
        names = self.table.frame.columns
        matches = [name] if name in names else [n for n in names if label_key(n) == label_key(name)]
        if len(matches) != 1:
            error = unknown("column", name, names)
            raise InputError(" ".join([str(error), *self.table.notes]), *place)
        return str(matches[0])

    def read(self, name: str, like: Column | None = None) -> tuple[pd.Series, Column]:
        """The column, of the kind that `like` has or else of the kind that its values show."""
        try:
            values, column = self._convert(name, self.table.frame[name], like)
        except InputError as error:
            raise InputError(f"column '{name}': {error}") from None
        if column.kind == "number":
            values = np.where(np.isin(values, self._missing_numbers), np.nan, values + 0.0)
        return pd.Series(values, name=name), column

    def _convert(self, name: str, raw: pd.Series, like: Column | None) -> tuple[Array, Column]:
        kind = like.kind if like else "category" if raw.dtype == "category" else None
        if types.is_datetime64_any_dtype(raw) and kind in (None, "date"):
            dates = pd.to_datetime(raw, utc=True).dt.tz_localize(None)
            return dates.to_numpy("datetime64[us]"), Column(name, "date")
        if raw.dtype.kind == "m":
            raw = raw / pd.Timedelta(days=1)
        if kind in (None, "number") and (plain := self._plain_numbers(raw, like)) is not None:
            return plain, Column(name, "number")

        codes, distinct = pd.factorize(raw.astype("str").fillna("").str.strip())
        texts = pd.Series(distinct, dtype="str")
        keys, counts = texts.map(label_key), np.bincount(codes)
        absent = keys.isin(self._missing)
        blank = absent | keys.isin(NOT_A_NUMBER)
        if kind is None:
            kind = _kind_shown_by(texts[~blank], counts[~blank], (blank & ~absent).any())
            if (
                kind == "category"
                and len(texts) > 12
                and texts.str.fullmatch(_MEASURE).mean() > 0.8
            ):
                self.table.notes.append(
                    f"Warning: '{name}' is read as categories, though values such as "
                    f"{texts[~blank].iloc[0]!r} look like numbers with a unit. Remove "
                    f"the unit if so."
                )
        if kind == "category":
            return self._categories(name, texts, keys.mask(absent), codes), Column(name, kind)
        if kind == "date":
            usual = like.dayfirst if like else None
            values, dayfirst = parse_dates(texts.mask(blank, ""), self.reading.dayfirst, usual)
            column = Column(name, kind, dayfirst=dayfirst)
        else:
            column = Column(name, kind, decimal=self._decimal(texts[~blank], like))
            values = parse_numbers(texts.mask(blank, ""), column.decimal or ".")
        if len(stray := np.flatnonzero(pd.isna(values) & ~blank)):
            text, row = texts[stray[0]], np.argmax(codes == stray[0]) + 1
            advice = (
                f" Write `missing: [{text!r}]` if it means no value, or `categorical: [{name!r}]`."
            )
            raise InputError(
                f"it holds {kind}s, but data row {row} has {text!r}.{'' if like else advice}"
            )
        return values[codes], column

    def _plain_numbers(self, raw: pd.Series, like: Column | None) -> Array | None:
        """The quick way, for columns that leave nothing to interpret."""
        if types.is_any_real_numeric_dtype(raw):
            return np.asarray(raw.to_numpy(float, na_value=np.nan))
        marks = (self._file_decimal, like and like.decimal) if raw.dtype == "str" else ()
        if not marks or "," in marks or self.table.separator == ";":
            return None
        try:
            return np.asarray(pa.array(raw.mask(raw == "")).cast(pa.float64()), float)
        except pa.ArrowInvalid:
            return None

    @cached_property
    def _file_decimal(self) -> str | None:
        """The mark that the spec names, or else that the file's numbers show."""
        cells = (
            self.table.frame.head(200)
            .select_dtypes(["str", "object"])
            .astype("str")
            .to_numpy()
            .ravel()
        )
        sample = pd.Series(pd.unique(cells), dtype="str").dropna()
        return self.reading.decimal or decimal_shown_by(sample)

    def _decimal(self, texts: pd.Series, like: Column | None) -> str | None:
        mark = self.reading.decimal or decimal_shown_by(texts) or self._file_decimal
        mark = mark or (like.decimal if like else None)
        doubtful = {",": None, ";": "[.,]"}.get(self.table.separator or "", ",")
        if mark is None and doubtful and (unclear := texts.str.contains(doubtful)).any():
            raise InputError(
                f"in {texts[unclear].iloc[0]!r} the mark could be a decimal mark or a thousands "
                "separator. Name the decimal mark with `decimal: '.'` or `decimal: ','`."
            )
        return mark

    def _categories(self, name: str, texts: pd.Series, keys: pd.Series, codes: Array) -> Array:
        """Spellings that share a key become the commonest of them."""
        levels, distinct = pd.factorize(keys, sort=True)
        spellings = pd.DataFrame({"level": levels, "text": texts, "rows": -np.bincount(codes)})
        spellings = spellings[levels >= 0].sort_values(["level", "rows", "text"])
        if len(spellings) > len(distinct):
            self.table.notes.append(
                f"Column '{name}': merged labels that differ only in case or spaces."
            )
        shown = spellings.drop_duplicates("level")["text"]
        shown = shown.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
        return pd.Categorical.from_codes(levels[codes], shown.to_numpy())  # type: ignore[no-any-return]


def _kind_shown_by(texts: pd.Series, counts: Array, has_words_for_missing: bool) -> Kind:
    """Mostly numbers or dates makes a column of them, so that a stray word is an error."""
    if texts.empty:
        return "category" if has_words_for_missing else "number"
    if 2 * counts[texts.str.fullmatch(DATE_LIKE)].sum() > counts.sum():
        return "date"
    numbers = ~np.isnan(parse_numbers(texts, ".")) | ~np.isnan(parse_numbers(texts, ","))
    most_rows = 2 * counts[numbers].sum() > counts.sum()
    most_values = 2 * numbers.sum() > len(texts) + 8  # as where most rows say `unknown`
    return "number" if most_rows or most_values else "category"


def to_features(columns: dict[str, pd.Series]) -> pd.DataFrame:
    """Numbers and categories as they are, and each date as several numbers."""
    features: dict[str, Array | pd.Series] = {}
    for name, values in columns.items():
        features |= date_features(name, values) if values.dtype.kind == "M" else {name: values}
    return pd.DataFrame(features, copy=False)
