"""Numbers as people write them: 1,234.5 and 1.234,5, 13.5%, $40 and (40)."""

import numpy as np
import pandas as pd

from harness.arrays import Array

# These mean missing among numbers and dates. Among categories, `None` and `NA` are categories.
NOT_A_NUMBER = frozenset(
    ["na", "n/a", "n.a.", "nan", "nat", "null", "none", "?", "-", "--", "—", "–", ".", "\\n"]
) | {"#n/a", "#div/0!", "#value!", "#num!", "<na>"}

_PADDING = "[ \u00a0\u202f'’$€£¥₹₩₽₺₪฿]"
_SIGN = f"(?:[-+−(]|{_PADDING})*"
NUMBER_LIKE = rf"{_SIGN}(?:[.,]?\d(?:[\d.,]|{_PADDING})*(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?)[ %)]*"


def _shape(decimal: str) -> str:
    mark, other = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{other}\d{{2,3}})*{other}\d{{3}})"
    return rf"[-+]?(?:{whole}(?:{mark}\d*)?(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?)"


def parse_numbers(texts: pd.Series, decimal: str) -> Array:
    """Each text's value under that decimal mark, or NaN."""
    bare = texts.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace("−", "-")
    bare = bare.str.replace(f"{_PADDING}|%$", "", regex=True)
    valid = texts.str.fullmatch(NUMBER_LIKE) & bare.str.fullmatch(_shape(decimal))
    plain = bare[valid].str.replace("," if decimal == "." else ".", "").str.replace(",", ".")
    values = np.full(len(texts), np.nan)
    values[valid.to_numpy(bool)] = plain.astype(float)
    return np.where(texts.str.contains("%"), values / 100, values)


def decimal_shown_by(texts: pd.Series) -> str | None:
    """The decimal mark under which more of the texts are numbers, if there is one."""
    marked = texts[texts.str.contains("[.,]")].head(1000)
    points, commas = (np.isnan(parse_numbers(marked, mark)).sum() for mark in ".,")
    return None if points == commas else "." if points < commas else ","
