"""Dates as people write them, and the features that a date gives."""

import re

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.errors import InputError

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_NUMERIC = r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})"
_DAY, _NONZERO = r"\d{1,2}(?:st|nd|rd|th)?", r"(?:0?[1-9]|[1-3]\d)"
_DATE = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|(?:19|20)\d\d[-/][01]\d|[01]?\d/(?:19|20)\d\d"
    rf"|\d\d?[-/]\d\d?[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{{4}}|{_NONZERO}\.(?:0[1-9]|1[012])\.\d\d"
    rf"|(?:[A-Za-z]+,? )?(?:{_DAY}[-/. ]*{_MONTH}|{_MONTH}\.? {_DAY}),?[-/. ]*\d{{2,4}}"
    rf"|{_MONTH}[- ]\d{{4}}|{_MONTH}-\d\d"
)
_CLOCK = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
DATE_LIKE = rf"(?:{_DATE}){_CLOCK}"
_DAYS_IN = {"hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 365.25 / 12, "year": 365.25}


def parse_dates(
    texts: pd.Series, dayfirst: bool | None, usual: bool | None
) -> tuple[Array, bool | None]:
    """Each text's date or NaT, and whether days came first. `usual` settles what texts cannot."""
    parts = texts.str.extract(f"^{_NUMERIC}").astype(float)
    numeric = parts[0].notna()
    if (
        dayfirst is None
        and parts[2].max() <= 31
        and parts[2].nunique() > max(12, parts[0].nunique())
    ):
        raise InputError(
            f"'{texts[numeric].iloc[0]}' could start with the year; write years in full."
        )
    shown = [first for first, part in ((True, 0), (False, 1)) if (parts[part] > 12).any()]
    if len(shown) == 2 or (shown and dayfirst is not None and shown != [dayfirst]):
        odd = [texts[parts[0 if first else 1] > 12].iloc[0] for first in shown]
        raise InputError(f"its dates do not all put the day in one place, as in {odd}.")
    if dayfirst is None:
        dayfirst = shown[0] if shown else usual
    if dayfirst is None and (parts[0] != parts[1])[numeric].any():
        raise InputError(
            f"'{texts[numeric & (parts[0] != parts[1])].iloc[0]}' could start with the day or the "
            "month. Say which with `dayfirst: true` or `dayfirst: false`."
        )
    dated = _with_centuries(texts.where(texts.str.fullmatch(DATE_LIKE), ""))
    dates = pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    for rest, first in ((numeric, bool(dayfirst)), (dates.isna() & ~numeric, False)):
        dates[rest] = pd.to_datetime(
            dated[rest], format="mixed", dayfirst=first, errors="coerce", utc=True
        )
    return dates.dt.tz_localize(None).to_numpy(), dayfirst


def _with_centuries(texts: pd.Series) -> pd.Series:
    """Two-digit years run from 1950 to 2049. Left to pandas, that would depend on today's date."""
    parts = texts.str.extract(
        rf"^(\d\d?[-/.]\d\d?[-/.]|[^:]*{_MONTH}(?:\.? \d+,)?[-/. ]*)(\d\d)({_CLOCK})$"
    )
    years = parts[1].astype(float)
    if years.between(40, 49).any() and years.between(50, 59).any():
        raise InputError("its two-digit years leave the century unclear; write years in full.")
    centuries = pd.Series(np.where(years < 50, "20", "19"), texts.index, "str")
    return (parts[0] + centuries + parts[1] + parts[2]).fillna(texts)


def as_days(dates: pd.Series) -> Array:
    return np.asarray((dates - pd.Timestamp(0).as_unit("s")) / np.timedelta64(1, "D"), float)


def date_features(name: str, dates: pd.Series) -> dict[str, Array]:
    parts = {"month": dates.dt.month, "weekday": dates.dt.day_of_week, "hour": dates.dt.hour}
    features = {f"{name}.{part}": values.to_numpy(float) for part, values in parts.items()}
    return {f"{name}.days": as_days(dates), **features}


def parse_gap(text: str, dated: bool) -> float:
    """A length of time, in days for dates and otherwise in the time column's own units."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]*?)s?", text.strip().lower())
    units = [days for unit, days in _DAYS_IN.items() if match and unit.startswith(match[2] or "d")]
    if not match or not units or (match[2] and not dated):
        example = "'90 days' or '6 months'" if dated else "a plain number, as `time` holds numbers"
        raise InputError(f"'{text}' is not a length of time; write {example}.", "gap")
    return float(match[1]) * units[0]
