"""A source's columns in the forms that a model fitted outside harness may have been given."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from harness.data.columns import ColumnReader
from harness.data.grid import RawTable
from harness.data.profiles import GAP_WORDS
from harness.spec.schema import Reading
from harness.text import label_key, spelling_key


def as_pandas_reads(table: RawTable, reading: Reading, names: Collection[str]) -> pd.DataFrame:
    """Text stays text and codes such as -999 stay as they are, since the model met them so."""
    if table.typed:
        return table.frame[list(names)]
    reader = ColumnReader(table, reading)
    # To pandas, 1.250 is one and a quarter even in a file that writes 0,5 for a half.
    commas = reading.decimal == "," or table.separator == ";"
    columns = {}
    for name in names:
        columns[name] = _inferred(table.frame[name])
        if commas and columns[name].dtype.kind == "f":
            values, column = reader.read(name)
            columns[name] = values if column.decimal == "," else columns[name]
    return pd.DataFrame(columns)


def with_categories(table: RawTable, reading: Reading, names: Collection[str]) -> pd.DataFrame:
    """The same values, with text as pandas categories, which LightGBM and XGBoost need."""
    frame = as_pandas_reads(table, reading, names)
    codes = set(map(label_key, reading.categorical))
    labels = [name for name in frame if frame[name].dtype.kind == "O" or label_key(name) in codes]
    return frame.astype(dict.fromkeys(labels, "category"))


def as_harness_reads(table: RawTable, reading: Reading, names: Collection[str]) -> pd.DataFrame:
    """Numbers, dates and categories."""
    reader = ColumnReader(table, reading)
    return pd.DataFrame({name: reader.read(name)[0] for name in names})


def spelt_as(texts: pd.Series, given: pd.Series, levels: Collection[object]) -> pd.Series:
    """`given`, with each cell whose text is one of an encoder's `levels` in that level's own form.

    The model's author may have kept the label `None`, padding, or the zeros of a code such as 01.
    An encoder that ignores unknown labels would hide the difference.
    """
    known = [level for level in levels if not pd.isna(level)]
    codes, distinct = pd.factorize(texts.astype("str").fillna(""))
    tiers: list[Mapping[str, object]] = [
        {key(level): level for level in known} for key in (str, spelling_key, label_key)
    ]
    spelt = given.iloc[np.unique(codes, return_index=True)[1]].to_numpy(object, copy=True)
    for position, text in enumerate(distinct):
        keys = zip(tiers, (text, spelling_key(text), label_key(text)), strict=True)
        spelt[position] = next((tier[key] for tier, key in keys if key in tier), spelt[position])
    return pd.Series(spelt[codes], index=given.index).infer_objects()


def _inferred(texts: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(texts)
    values = pd.Series(distinct).mask(lambda each: each.isin(["", *GAP_WORDS]))
    truths = values.str.lower().map({"true": True, "false": False})
    numbers = pd.to_numeric(values, errors="coerce")
    typed = next((each for each in (numbers, truths) if each.count() == values.count()), values)
    return typed.take(codes).set_axis(texts.index)
