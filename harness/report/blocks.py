"""The pieces that a report is made of, in either format. They hold plain text, never markup."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.report.drawing import Drawing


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
    panels: "Drawing"  # each narrow enough to be read on a phone
    caption: str  # what to conclude from it
    legend: Sequence[str] = ()
    files: Sequence[str] = ()  # a name for each panel, if they are also written to figures/


@dataclass(frozen=True)
class Folded:
    """Detail that a reader opens if they want it."""

    title: str
    blocks: Sequence["Block"]


Block = Heading | Paragraph | Bullets | Table | Figure | Folded


def unfolded(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if isinstance(block, Folded):
            yield from unfolded(block.blocks)


def without_figures(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Folded):
            if left := list(without_figures(block.blocks)):
                yield replace(block, blocks=left)
        elif not (isinstance(block, Figure) or (isinstance(block, Heading) and block.only_figures)):
            yield block
