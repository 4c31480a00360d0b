"""The report's first screen and its figures, in forms that can stand in a notebook's page.

Styles are inline, and each picture is an image, since a style sheet (Matplotlib writes one into
every SVG) would apply to the whole page.
"""

import base64
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path

import jinja2

from harness.errors import InputError
from harness.files import write_atomically
from harness.report import blocks
from harness.report.render import Contents

_COLUMNS = 2  # of panels, in a figure that is saved
_LINE = 14  # points, for each model in its legend


@dataclass(frozen=True, repr=False)
class ReportFigure:
    """A figure of the report. A notebook shows it, and `save` writes it as SVG."""

    name: str
    caption: str
    panels: Sequence[str]  # SVG
    legend: dict[str, str]  # each model's colour

    @property
    def svg(self) -> str:
        """The legend and the panels, as one picture."""
        sizes = [_size(panel) for panel in self.panels]
        width, height = (max(each) for each in zip(*sizes, strict=True))
        top = _LINE * len(self.legend)
        placed = [
            (width * (index % _COLUMNS), top + height * (index // _COLUMNS), _in_points(panel))
            for index, panel in enumerate(self.panels)
        ]
        whole = width * min(len(placed), _COLUMNS), placed[-1][1] + height
        return _render("figure.svg", size=whole, line=_LINE, legend=self.legend, placed=placed)

    def save(self, path: str | PathLike[str]) -> None:
        if Path(path).suffix.lower() != ".svg":
            raise InputError("figures are saved as SVG; end the file's name with .svg.")
        write_atomically(Path(path), self.svg.encode())

    def _repr_html_(self) -> str:
        return _render("notebook.html", title=None, facts=[], figures=[self], note=None)

    def __repr__(self) -> str:
        return f"<Figure {self.name!r}: {self.caption}>"


def figures_of(contents: Contents) -> dict[str, ReportFigure]:
    """In the report's order, each named after the heading above it."""
    found, seen = {}, Counter[str]()
    datasets = [view.name for view in contents.datasets]
    for heading, block in _with_headings([*contents.opening.picture, *contents.body], datasets):
        seen[heading] += 1
        name = heading if seen[heading] == 1 else f"{heading} {seen[heading]}"
        found[name] = _figure(name, block, contents.colours)
    return found


def first_screen_html(contents: Contents, note: str) -> str:
    opening = contents.opening
    pictures = [block for block in opening.picture if isinstance(block, blocks.Figure)]
    return _render(
        "notebook.html",
        title=contents.title,
        answer=opening.answer.text,
        facts=opening.facts + opening.in_use,
        figures=[_figure("", block, contents.colours) for block in pictures],
        note=note,
    )


def _with_headings(
    parts: Iterable[blocks.Block], datasets: list[str]
) -> Iterator[tuple[str, blocks.Figure]]:
    """Where there are several datasets, the name of a figure about one of them starts with it."""
    heading, dataset = "First screen", ""
    for block in blocks.unfolded(parts):
        if isinstance(block, blocks.Figure):
            yield dataset + heading, block
        elif isinstance(block, blocks.Heading):
            heading = block.text
            if block.level == 2:
                about = block.text.removeprefix("Evidence on ")
                dataset = f"{about}: " if about in datasets and len(datasets) > 1 else ""
        elif isinstance(block, blocks.Folded) and block.title in datasets:
            dataset = f"{block.title}: "


def _figure(name: str, block: blocks.Figure, colours: Mapping[str, str]) -> ReportFigure:
    return ReportFigure(
        name, block.caption, block.panels, {each: colours[each] for each in block.legend}
    )


def _size(panel: str) -> tuple[float, float]:
    box = re.search(r'viewBox="0 0 (\S+) (\S+)"', panel)
    assert box
    return float(box[1]), float(box[2])


def _in_points(panel: str) -> str:
    """Inside another SVG, a point is that one's unit."""
    return re.sub(r'(width|height)="([\d.]+)pt"', r'\1="\2"', panel, count=2)


def _as_image(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def _render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.api"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["as_image"] = _as_image
    return environment
