"""The pieces that a report is made of, in either format. They hold plain text, never markup."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Name:
    """A model, shown with its colour."""

    text: str


@dataclass(frozen=True)
class Badge:
    text: str


@dataclass(frozen=True)
class Shaded:
    text: str
    strength: float  # 0 to 1


Entry = str | Name | Badge | Shaded


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 3
    only_figures: bool = False  # Markdown has no figures, so it leaves such a section out


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = "plain"  # or lead, note, code
    label: str = ""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    header: Sequence[Entry]
    rows: Sequence[Sequence[Entry]]


@dataclass(frozen=True)
class Figure:
    svg: str
    caption: str
    legend: Sequence[str] = ()


Block = Heading | Paragraph | Bullets | Table | Figure


def number(value: float | None, signed: bool = False, like: float | None = None) -> str:
    """Four digits, or the decimals that `like` would get, so that related numbers line up."""
    if value is None:
        return "n/a"
    size = abs(like or value) or 1
    sign = "+" if signed else ""
    if not 1e-4 <= size < 1e7:
        return f"{value:{sign}.3e}".replace("-", "−", value < 0)
    decimals = max(0, 3 - math.floor(math.log10(size)))
    return f"{value:{sign},.{decimals}f}".replace("-", "−")


def interval(
    low: float | None, high: float | None, signed: bool = False, like: float | None = None
) -> str:
    return "n/a" if low is None else f"{number(low, signed, like)} to {number(high, signed, like)}"


def p_value(p: float | None) -> str:
    """Rounded down, so that it falls on the same side of 0.05 as the verdict."""
    return "n/a" if p is None else "<0.001" if p < 0.001 else f"{math.floor(p * 1000) / 1000:.3f}"


def seconds(value: float) -> str:
    return (
        f"{value * 1000:.2g} ms"
        if value < 0.0995
        else f"{value:.2f} s"
        if value < 10
        else f"{value:,.0f} s"
    )


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"
