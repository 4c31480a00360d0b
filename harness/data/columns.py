"""Decide whether each column holds numbers, dates or categories, and convert it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from harness.arrays import Array
from harness.data import dates, levels, numbers
from harness.data.grid import RawTable
from harness.data.profiles import ColumnProfile, Scale
from harness.data.questions import Answer, OpenQuestions, Question
from harness.errors import InputError, listed, unknown
from harness.spec.schema import DatasetSpec, Reading
from harness.text import label_key, spelling_key

Kind = Literal["number", "date", "category"]
LabelType = Literal["text", "integer", "float", "boolean"]
Value = TypeVar("Value")
_LABEL_TYPES: dict[str, LabelType] = {
    "integer": "integer",
    "floating": "float",
    "mixed-integer-float": "float",
    "boolean": "boolean",
}


@dataclass(frozen=True)
class Column:
    """How a column was read, so that a later file can be read alike."""

    name: str
    kind: Kind
    decimal: str | None = None
    dayfirst: bool | None = None
    percent: bool = False  # its numbers had percent signs
    earliest_year: int | None = None  # that two digits can mean
    wall_clock: bool = False  # times keep their own zone; models of 0.2.0 learned them in UTC
    case_sensitive: bool | None = None
    label_type: LabelType | None = None  # of the target, if its source has types

    def features_among(self, names: Collection[str]) -> list[str]:
        """Those that are made of this column: itself, or the parts of a date."""
        if self.kind == "date":
            return [name for name in names if name.rpartition(".")[0] == self.name]
        return [self.name] if self.name in names else []

    def values_in(self, features: pd.DataFrame) -> pd.Series:
        """The inverse of `to_features`, to the second."""
        if self.kind != "date":
            return features[self.name]
        seconds = (features[f"{self.name}.days"] * 86_400).round()
        return pd.Series(seconds.to_numpy().astype("datetime64[s]"))


@dataclass(frozen=True)
class _Cells:
    """A column as its distinct texts, so that each is interpreted once."""

    texts: pd.Series
    keys: pd.Series  # the texts' `label_key`s, with a gap for those that mean missing
    codes: Array  # each row's position in `texts`

    @cached_property
    def blank(self) -> pd.Series:
        """Which texts are missing among numbers and dates."""
        return self.keys.isna() | self.keys.isin(numbers.NOT_A_NUMBER)


class ColumnReader:
    """Gives a table's columns as float64, datetime64 or category."""

    def __init__(self, table: RawTable, reading: Reading) -> None:
        self.table, self.reading = table, reading
        self._missing = {"", "?", *map(label_key, reading.missing)}
        self._missing_numbers = numbers.parse_numbers(pd.Series(reading.missing, dtype="str"), ".")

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
        if self._parts and name in self._parts[1].table.frame:
            return self._read_both_files(name, like, *self._parts)
        values, column = self._read(name, like, None)
        if name == self._target and self.table.typed:
            distinct = self.table.frame[name].dropna().unique().tolist()
            label_type = _LABEL_TYPES.get(types.infer_dtype(distinct), "text")
            column = replace(column, label_type=label_type)
        return values, column

    def read_as_trained(self, name: str, like: Column, trained: ColumnProfile) -> pd.Series:
        """The column in training's units and spellings."""
        like = replace(like, earliest_year=like.earliest_year or trained.earliest_year)
        values, _ = self._read(name, like, trained)
        if like.kind == "category":
            return levels.respell(values, trained, restore_gaps=name != self._target)
        return values

    @cached_property
    def _parts(self) -> "tuple[ColumnReader, ColumnReader] | None":
        if self.table.parts is None:
            return None
        notes, warnings = self.table.notes, self.table.warnings
        first, later = (replace(part, notes=notes, warnings=warnings) for part in self.table.parts)
        return ColumnReader(first, self.reading), ColumnReader(later, self.reading)

    def _read_both_files(
        self, name: str, like: Column | None, first: "ColumnReader", later: "ColumnReader"
    ) -> tuple[pd.Series, Column]:
        """A holdout file is read as `predict` would read it."""
        values, column = first.read(name, like)
        if values.isna().all():  # training has nothing to go by
            return self._read(name, like, None)
        try:
            held = later.read_as_trained(name, column, ColumnProfile.of(values))
        except InputError as error:
            raise InputError(str(error), "holdout") from None
        if column.kind == "category":
            names = {*values.cat.categories, *held.cat.categories}
            ordered = sorted(names, key=lambda level: (label_key(level), level))
            values, held = (part.cat.set_categories(ordered) for part in (values, held))
        return pd.concat([values, held], ignore_index=True), column

    def _read(
        self, name: str, like: Column | None, trained: ColumnProfile | None
    ) -> tuple[pd.Series, Column]:
        try:
            values, column = self._convert(name, like, trained)
            may_be_dates = like is None and column.kind == "number" and name != self._target
            if may_be_dates and dates.are_compact_dates(values):
                values, column = self._convert(name, Column(name, "date", wall_clock=True), None)
        except OpenQuestions:
            raise
        except InputError as error:
            raise InputError(f"column '{name}': {error}") from None
        return pd.Series(values, name=name), column

    def _convert(
        self, name: str, like: Column | None, trained: ColumnProfile | None
    ) -> tuple[Array, Column]:
        raw = self.table.frame[name]
        kind = like.kind if like else "category" if raw.dtype == "category" else None
        if types.is_datetime64_any_dtype(raw) and kind in (None, "date"):
            wall_clock = like is None or like.wall_clock
            times = pd.DatetimeIndex(pd.to_datetime(raw, utc=not wall_clock)).tz_localize(None)
            return times.to_numpy("datetime64[us]"), Column(name, "date", wall_clock=wall_clock)
        if raw.dtype.kind == "m":
            raw = raw / pd.Timedelta(days=1)
        if kind in (None, "number") and (plain := self._plain_numbers(raw, like)) is not None:
            unsigned = np.zeros(len(plain), bool)
            return self._in_one_unit(plain, unsigned, Column(name, "number"), like, trained)

        codes, distinct = pd.factorize(raw.astype("str").fillna("").str.strip())
        texts = pd.Series(distinct, dtype="str")
        keys = texts.map(label_key)
        cells = _Cells(texts, keys.mask(keys.isin(self._missing)), codes)
        if kind is None:
            kind = _kind_shown_by(cells)
            if kind == "category" and numbers.look_like_measures(texts):
                self.table.warnings.append(
                    f"'{name}' is read as categories, though values such as "
                    f"{texts[~cells.blank].iloc[0]!r} look like numbers with a unit. Remove "
                    f"the unit if so."
                )
        if kind == "category":
            return self._categories(name, cells, like)
        if kind == "date":
            return self._dates(name, cells, like)
        if trained and trained.is_flag:
            digits = {word: str(int(flag)) for word, flag in levels.FLAGS.items()}
            texts = keys.map(digits).fillna(texts).astype("str")
        decimal = self._decimal(texts[~cells.blank], like, trained)
        values = numbers.parse_numbers(texts.mask(cells.blank, ""), decimal or ".")
        column = Column(name, kind, decimal=decimal)
        _refuse_strays(np.isnan(values) & ~cells.blank, cells, column, kind_is_open=like is None)
        signed = texts.str.contains("%").to_numpy(bool)
        return self._in_one_unit(values[codes], signed[codes], column, like, trained)

    @cached_property
    def _target(self) -> str | None:
        name = self.reading.target if isinstance(self.reading, DatasetSpec) else None
        present = name and label_key(name) in map(label_key, self.table.frame)
        return self.find(name, "target") if name and present else None

    @property
    def _training_rows(self) -> Array:
        held_out, rows = self.table.held_out, self.table.frame.index
        return np.ones(len(rows), bool) if held_out is None else np.asarray(~held_out[rows])

    def _plain_numbers(self, raw: pd.Series, like: Column | None) -> Array | None:
        """The quick way, for columns that leave nothing to interpret."""
        if types.is_any_real_numeric_dtype(raw):
            return np.asarray(raw.to_numpy(float, na_value=np.nan))
        if raw.dtype != "str" or self.table.separator == ";":
            return None
        if "," in (self.reading.decimal, like and like.decimal, self._neighbours_decimal):
            return None
        try:
            return np.asarray(pa.array(raw.mask(raw == "")).cast(pa.float64()), float)
        except pa.ArrowInvalid:
            return None

    def _in_one_unit(
        self,
        values: Array,
        signed: Array,
        column: Column,
        like: Column | None,
        trained: ColumnProfile | None,
    ) -> tuple[Array, Column]:
        """Blank the spec's missing values, and reconcile numbers with and without a `%`."""
        values = np.where(np.isin(values, self._missing_numbers), np.nan, values + 0.0)
        if like and trained:
            percent, scale = like.percent, trained.scale
        elif signed.any():
            percent = bool(signed[self._training_rows].any())
            scale = Scale.of(values[self._training_rows & (signed == percent)])
        else:
            return values, column
        if scale and percent and numbers.lack_percent_signs(values[~signed], scale):
            values = np.where(signed, values, values / 100)
        elif scale and not percent and numbers.are_percentage_points(values[signed], scale):
            values = np.where(signed, (values * 100).round(12), values)
        return values, replace(column, percent=percent)

    @cached_property
    def _neighbours_decimal(self) -> str | None:
        """The mark on which the columns of measurements agree, leaving out dropped columns."""
        dropped = self.reading.drop if isinstance(self.reading, DatasetSpec) else []
        unrelated = set(map(label_key, [*dropped, *self.reading.categorical]))
        sample = self.table.frame.head(200).select_dtypes(["str", "object"]).astype("str")
        related = [name for name in sample if label_key(name) not in unrelated]
        return numbers.decimal_of_measurements(sample[related]) if self.table.separator else None

    def _decimal(
        self, texts: pd.Series, like: Column | None, trained: ColumnProfile | None
    ) -> str | None:
        """The spec's mark, else the column's own, else training's, else the file's."""
        mark = self.reading.decimal or numbers.decimal_shown_by(texts)
        if mark is None and like and like.decimal:
            return numbers.fitting_decimal(texts, like.decimal, trained.scale if trained else None)
        unclear = texts[texts.str.contains("[.,]")]
        if mark or unclear.empty:
            return mark
        separator, neighbours = self.table.separator, self._neighbours_decimal
        if not separator and trained and trained.scale:  # a DataFrame is read as its CSV would be
            mark = numbers.fitting_decimal(texts, ".", trained.scale)
        elif separator == ",":
            mark = None if neighbours == "," else "."
        elif separator == ";" or unclear.str.contains(",").any():
            mark = neighbours
        else:
            mark = neighbours or "."
        if mark is None:
            raise InputError(
                f"in {unclear.iloc[0]!r} the mark could be a decimal mark or a thousands "
                "separator. Name the decimal mark with `decimal: '.'` or `decimal: ','`."
            )
        return mark

    def _dates(self, name: str, cells: _Cells, like: Column | None) -> tuple[Array, Column]:
        usual = like or Column(name, "date", wall_clock=True)
        earliest_year = _setting(self.reading.earliest_year, name) or usual.earliest_year
        blank = cells.blank | cells.keys.isin(map(str, dates.NO_DATE))
        texts = cells.texts.mask(blank, "")
        if earliest_year is None and dates.century_is_unclear(texts):
            raise InputError(
                "its two-digit years leave the century unclear. Name the earliest year that it "
                f"can hold, as in `earliest_year: {{{name!r}: 1920}}`."
            )
        values, dayfirst = dates.parse_dates(
            texts, self.reading.dayfirst, usual.dayfirst, earliest_year, usual.wall_clock
        )
        column = replace(usual, name=name, dayfirst=dayfirst, earliest_year=earliest_year)
        _refuse_strays(pd.isna(values) & ~blank, cells, column, kind_is_open=like is None)
        return values[cells.codes], column

    def _categories(self, name: str, cells: _Cells, like: Column | None) -> tuple[Array, Column]:
        case_sensitive = _setting(self.reading.case_sensitive, name)
        if case_sensitive is None and like:
            case_sensitive = like.case_sensitive
        if case_sensitive is None:
            self._refuse_telling_case(name, cells)
        keys = cells.keys
        if case_sensitive:
            keys = cells.texts.map(spelling_key).where(keys.notna())
        rows = np.bincount(cells.codes, self._training_rows, len(keys))
        merged = levels.merge_spellings(cells.texts, keys, rows)
        if len(merged.categories) < keys.count():
            self.table.notes.append(
                f"Column '{name}': merged labels that differ only in "
                f"{'spaces' if case_sensitive else 'case or spaces'}."
            )
        column = Column(name, "category", case_sensitive=bool(case_sensitive))
        return merged.take(cells.codes), column

    def _refuse_telling_case(self, name: str, cells: _Cells) -> None:
        """Case is taken for sloppiness, unless merging could lose something."""
        if self._target is None or not cells.keys.dropna().duplicated().any():
            return
        variants = levels.case_variants(cells.texts, cells.keys)
        if variants.empty:
            return
        if name == self._target:
            codes = variants.loc[~variants["spelling"].map(levels.is_plain_word), "key"]
            variants, why = variants[variants["key"].isin(codes)], "may be different classes"
            matters = not variants.empty
        else:
            rows = variants.reindex(cells.codes).assign(outcome=self._outcomes)
            matters = levels.case_tells_outcome(rows[self._training_rows].dropna())
            why = f"go with different values of '{self._target}'"
        if matters:
            spellings = variants.sort_values(["key", "spelling"])["spelling"].unique()
            question = Question(
                f"In '{name}', labels that differ only in case ({listed(spellings, 6)}) {why}.",
                Answer("case_sensitive", {name: True}, "to keep them apart"),
                Answer("case_sensitive", {name: False}, "to merge them"),
            )
            raise OpenQuestions([question])

    @cached_property
    def _outcomes(self) -> Array:
        """The target's classes, or its quartiles."""
        target = self.read(str(self._target))[0]
        if target.dtype.kind == "f" and target.nunique() > 10:
            return np.asarray(np.ceil(4 * target.rank(pct=True)))
        return np.where(target.isna(), np.nan, pd.factorize(target)[0])


def _setting(by_column: dict[str, Value], name: str) -> Value | None:
    return by_column.get(name, {label_key(k): v for k, v in by_column.items()}.get(label_key(name)))


def _refuse_strays(stray: pd.Series, cells: _Cells, column: Column, kind_is_open: bool) -> None:
    if stray.any():
        first = int(np.argmax(stray))
        text, row = cells.texts[first], np.argmax(cells.codes == first) + 1
        as_codes = f", or `categorical: [{column.name!r}]`" if kind_is_open else ""
        raise InputError(
            f"it holds {column.kind}s, but data row {row} has {text!r}. Write "
            f"`missing: [{text!r}]` if it means no value{as_codes}."
        )


def _kind_shown_by(cells: _Cells) -> Kind:
    """Mostly numbers or dates makes a column of them, so that a stray word is an error."""
    texts, counts = cells.texts[~cells.blank], np.bincount(cells.codes)[~cells.blank]
    if texts.empty:
        return "category" if cells.keys.notna().any() else "number"
    if 2 * counts[dates.look_like_dates(texts)].sum() > counts.sum():
        return "date"
    numeric = numbers.look_like_numbers(texts)
    most_rows = 2 * counts[numeric].sum() > counts.sum()
    most_values = 2 * numeric.sum() > len(texts) + 8  # as where most rows say `unknown`
    return "number" if most_rows or most_values else "category"


def to_features(columns: dict[str, pd.Series]) -> pd.DataFrame:
    """Numbers and categories as they are, and each date as several numbers."""
    features: dict[str, Array | pd.Series] = {}
    for name, values in columns.items():
        dated = values.dtype.kind == "M"
        features |= dates.date_features(name, values) if dated else {name: values}
    return pd.DataFrame(features, copy=False)
