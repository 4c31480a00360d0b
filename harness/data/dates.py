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
_BEFORE_CLOCK = "(?:[T ,]+|[-:])"  # SAS writes 13SEP2022:00:00:00
_CLOCK = rf"(?:{_BEFORE_CLOCK}\d{{1,2}}(?::\d\d|\.\d\d\.\d\d).*|Z|\+\d\d:\d\d)?"
DATE_LIKE = rf"(?:{_DATE}){_CLOCK}"
NO_DATE = (0, 99999999)  # in columns of dates such as 20200131
_TWO_DIGIT_YEAR = rf"^(\d\d?[-/.]\d\d?[-/.]|[^:]*{_MONTH}(?:\.? \d+,)?[-/. ]*)(\d\d)({_CLOCK})$"
_EARLIEST_YEAR = 1950  # left to pandas, it would depend on today's date
_DAYS_IN = {"hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 365.25 / 12, "year": 365.25}


def look_like_dates(texts: pd.Series) -> Array:
    """Which of a column's distinct texts are shaped like dates, and are not sort codes."""
    triples = texts.str.fullmatch(r"\d\d-\d\d-\d\d")
    day, month = r"(?:0[1-9]|[12]\d|3[01])", "(?:0[1-9]|1[012])"
    possible = rf"(?:{day}-{month}-\d\d|{month}-{day}-\d\d|\d\d-{month}-{day}|00-00-00)"
    are_codes = texts[triples].str.fullmatch(possible).mean() < 0.9
    return np.asarray(texts.str.fullmatch(DATE_LIKE) & ~(triples & are_codes))


def are_compact_dates(values: Array) -> bool:
    """Is every number a date such as 20200131? Few other eight-digit numbers can be read as one."""
    numbers = values[~np.isnan(values) & ~np.isin(values, [*NO_DATE, 99991231])]
    if not ((numbers > 19000000) & (numbers < 21000000)).all() or (numbers % 1).any():
        return False
    distinct = pd.Series(pd.unique(numbers)).astype("int64").astype("str")
    dates = pd.to_datetime(distinct, format="%Y%m%d", errors="coerce")
    return len(distinct) > 2 and bool(dates.notna().all())


def century_is_unclear(texts: pd.Series) -> bool:
    """Do two-digit years lie on both sides of 1950, as birth years may?"""
    years = _two_digit_years(texts)[1].astype(float)
    return bool(years[years >= 50].min() - years[years < 50].max() < 20)


def parse_dates(
    texts: pd.Series,
    dayfirst: bool | None,
    usual: bool | None,
    earliest_year: int | None = None,
    wall_clock: bool = True,
) -> tuple[Array, bool | None]:
    """Each text's date or NaT, and whether days came first. `usual` settles what texts cannot."""
    texts = texts.str.replace(r"^(\d{4})(\d\d)(\d\d)(?:\.0)?$", r"\1-\2-\3", regex=True)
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
        raise InputError(
            f"its dates do not all put the day in one place, as in {odd}. If they are codes, "
            "list the column under `categorical:`."
        )
    if dayfirst is None:
        dayfirst = shown[0] if shown else usual
    if dayfirst is None and (parts[0] != parts[1])[numeric].any():
        raise InputError(
            f"'{texts[numeric & (parts[0] != parts[1])].iloc[0]}' could start with the day or the "
            "month. Say which with `dayfirst: true` or `dayfirst: false`."
        )
    dated = _with_plain_clocks(texts.where(texts.str.fullmatch(DATE_LIKE), ""), wall_clock)
    dated = _with_centuries(dated, earliest_year or _EARLIEST_YEAR)
    dates = pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    for rest, first in ((numeric, bool(dayfirst)), (dates.isna() & ~numeric, False)):
        dates[rest] = pd.to_datetime(
            dated[rest], format="mixed", dayfirst=first, errors="coerce", utc=True
        )
    return dates.dt.tz_localize(None).to_numpy(), dayfirst


def _with_plain_clocks(texts: pd.Series, wall_clock: bool) -> pd.Series:
    """Times as 12:00:00, and without their zones if each is to keep its own calendar day."""
    rewrites = {
        rf"^({_DATE}){_BEFORE_CLOCK}(\d\d?)[:.](\d\d)[:.](\d\d)": r"\1 \2:\3:\4",
        rf"^({_DATE})[-:](\d\d?:\d\d)$": r"\1 \2",
        r"(:\d\d)[.,](\d{1,6})\d*": r"\1.\2",
        rf"^({_DATE})(?:Z|\+\d\d:\d\d)$": r"\1",
    }
    if wall_clock:
        rewrites[r"([T ,]\d\d?:[\d:.]+(?: ?(?i:[ap]\.?m)\b)?).*"] = r"\1"
    for pattern, plain in rewrites.items():
        texts = texts.str.replace(pattern, plain, regex=True)
    return texts


def _two_digit_years(texts: pd.Series) -> pd.DataFrame:
    """For the dates that have such a year: what comes before it, the year, and what follows."""
    return texts[texts.str.match(_TWO_DIGIT_YEAR)].str.extract(_TWO_DIGIT_YEAR)


def _with_centuries(texts: pd.Series, earliest_year: int) -> pd.Series:
    parts = _two_digit_years(texts)
    years = earliest_year + (parts[1].astype(int) - earliest_year) % 100
    return (parts[0] + years.astype("str") + parts[2]).reindex(texts.index).fillna(texts)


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
