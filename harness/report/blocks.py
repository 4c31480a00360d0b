"""The pieces that a report is made of, in either format. They hold plain text, never markup."""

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
    panels: Sequence[str]  # SVG, each narrow enough to be read on a phone
    caption: str  # what to conclude from it
    legend: Sequence[str] = ()


@dataclass(frozen=True)
class Folded:
    """Detail that a reader opens if they want it."""

    title: str
    blocks: Sequence["Block"]


Block = Heading | Paragraph | Bullets | Table | Figure | Folded
