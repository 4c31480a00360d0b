"""Numbers as people write them: 1,234.5 and 1.234,5, 13.5%, $40, $(40) and 40-."""

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.profiles import MIN_ROWS, Scale, magnitudes
from harness.errors import InputError

# These mean missing among numbers and dates. Among categories, `None` and `NA` are categories.
NOT_A_NUMBER = frozenset(
    ["na", "n/a", "n.a.", "nan", "nat", "null", "none", "?", "-", "--", "—", "–", ".", "\\n"]
) | {"#n/a", "#div/0!", "#value!", "#num!", "<na>"}

_CURRENCY = "[$€£¥₹₩₽₺₪฿]"
_PADDING = f"(?:[ \u00a0\u202f'’]|{_CURRENCY})"
_SIGN = f"(?:[-+−(]|{_PADDING})*"
_DIGITS = rf"[.,]?\d(?:[\d.,]|{_PADDING})*(?:[eE][-+]?\d+)?"
_ZERO = f"{_CURRENCY}{_PADDING}*[-–—]|[-–—]{_PADDING}*{_CURRENCY}"  # in accounts
NUMBER_LIKE = rf"(?:{_SIGN}(?:{_DIGITS}|[iI]nf(?:inity)?)(?:[-−%)]|{_PADDING})*|{_ZERO})"
_MEASURE = r"(?:\D{1,4} |[^\w\s]+)?-?\d[\d.,]*\D{0,12}"
_MASKED_CODE = r"\d+[xX*]{2,}|\d{3,}[xX*]"  # such as the postcode 860xx
_CLOCK = r"\d\d?\.\d\d\.\d\d"


def _shape(decimal: str) -> str:
    mark, other = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{other}\d{{2,3}})*{other}\d{{3}})"
    return rf"[-+]?(?:{whole}(?:{mark}\d*)?(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?)"


def parse_numbers(texts: pd.Series, decimal: str) -> Array:
    """Each text's value under that decimal mark, or NaN."""
    values, number_like = np.full(len(texts), np.nan), texts.str.fullmatch(NUMBER_LIKE)
    if not number_like.any():  # each pattern below takes longer to compile than to run
        return values
    bare = texts.str.replace(f"^(?:{_ZERO})$", "0", regex=True).str.replace("−", "-")
    bare = bare.str.replace(_PADDING, "", regex=True).str.replace(r"%(\)|-)?$", r"\1", regex=True)
    bare = bare.str.replace(r"^(?:\((.*)\)|(.+)-)$", r"-\1\2", regex=True)
    valid = number_like & bare.str.fullmatch(_shape(decimal))
    plain = bare[valid].str.replace("," if decimal == "." else ".", "").str.replace(",", ".")
    values[valid.to_numpy(bool)] = plain.astype(float)
    return np.where(texts.str.contains("%"), values / 100, values)


def look_like_numbers(texts: pd.Series) -> Array:
    numeric = ~np.isnan(parse_numbers(texts, ".")) | ~np.isnan(parse_numbers(texts, ","))
    if texts.str.endswith("+").any():  # then `2-` is a grade
        numeric &= ~texts.str.endswith("-").to_numpy(bool)
    return np.asarray(numeric)


def look_like_measures(texts: pd.Series) -> bool:
    """Are these many numbers with a unit, such as `80 kg`?"""
    measures = texts.str.fullmatch(_MEASURE) & ~texts.str.fullmatch(f"{_MASKED_CODE}|{_CLOCK}")
    return len(texts) > 12 and bool(measures.mean() > 0.8)


def decimal_shown_by(texts: pd.Series) -> str | None:
    """The decimal mark that a column's distinct texts show, if they show one."""
    has_mark = texts.str.contains("[.,]")
    marked = texts[has_mark].head(1000)
    points, commas = (np.isnan(parse_numbers(marked, mark)).sum() for mark in ".,")
    if points != commas:
        return "." if points < commas else ","
    # Beside 412, 655 and 980, marks that always have three digits after them part thousands.
    if len(marked) >= 10 and (np.abs(parse_numbers(texts[~has_mark], ".")) >= 100).sum() >= 3:
        return "." if marked.str.contains(",").any() else ","
    return None


def decimal_of_measurements(sample: pd.DataFrame) -> str | None:
    """The mark that columns with many fractions agree on. `1,3` or `2.1` alone may be a code."""
    cells = sample.melt(var_name="column", value_name="text").dropna().drop_duplicates()
    cells = cells[cells["text"].astype("str").str.contains("[.,]")].astype("str")
    valid = pd.DataFrame({mark: ~np.isnan(parse_numbers(cells["text"], mark)) for mark in ".,"})
    by_column = valid.groupby(cells["column"].to_numpy())
    fits = by_column.all()[by_column.size() > min(12, len(sample) / 2)]
    marks = [mark for mark, other in (".,", ",.") if (fits[mark] & ~fits[other]).any()]
    return marks[0] if len(marks) == 1 else None


def fitting_decimal(texts: pd.Series, trained_mark: str, trained: Scale | None) -> str:
    """Training's mark, unless only the other gives numbers of anything like training's size."""
    other_mark = "," if trained_mark == "." else "."
    usual, other = (Scale.of(parse_numbers(texts, mark)) for mark in (trained_mark, other_mark))
    if trained and usual and other and usual.most > 30 * trained.most >= 15 * other.most:
        return other_mark
    return trained_mark


def lack_percent_signs(values: Array, percentages: Scale) -> bool:
    """Among percentages, is a bare 83.7 meant as 83.7%?"""
    sizes = magnitudes(values)
    return len(sizes) > 0 and bool(np.median(sizes) > max(percentages.high, 5 * percentages.median))


def are_percentage_points(percentages: Array, bare: Scale) -> bool:
    """Among bare numbers, is 83.7% meant as 83.7 rather than as 0.837?"""
    written = 100 * magnitudes(percentages)
    if not len(written):
        return False
    if bare.median > 1.5:  # too large for shares
        return bool(np.median(written) < 10 * bare.high)
    if np.median(written) > bare.high:
        return False
    if len(written) < MIN_ROWS and np.median(written) / 100 >= bare.least / 10:
        raise InputError(
            f"training had no percent signs, so {written[0]:g}% could be {written[0]:g} or "
            f"{written[0] / 100:g}. Write it as in training."
        )
    return True
