"""Pictures that are drawn only when they are shown, and that give the same bytes every time."""

import io
import warnings
from collections import UserList
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, ParamSpec, TypeAlias

import matplotlib.style

Panel: TypeAlias = Any  # Matplotlib's axes, alone in a figure
Arguments = ParamSpec("Arguments")

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "harness",
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
}
_METADATA = {  # left out, since they hold the time and the version
    "svg": ("Creator", "Date", "Format", "Type"),
    "pdf": ("Creator", "Producer", "CreationDate"),
}


class Drawing(UserList[str]):
    """A list of panels as SVG, drawn when it is first read."""

    def __init__(self, draw: Callable[[], list[Panel]]) -> None:
        self._draw = draw

    @cached_property
    def data(self) -> list[str]:  # type: ignore[override]
        return [text[text.index(b"<svg") :].decode() for text in self.saved("svg")]

    def saved(self, kind: str) -> list[bytes]:
        """Each panel as an `svg` or `pdf` file, in our style alone, whatever a notebook has set."""
        files, metadata = [], dict.fromkeys(_METADATA[kind])
        with matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
            # The browser draws an SVG's text, so a glyph that Matplotlib lacks matters only in PDF.
            warnings.filterwarnings("ignore", "Glyph")
            for panel in self._draw():
                panel.figure.savefig(file := io.BytesIO(), format=kind, metadata=metadata)
                files.append(file.getvalue())
        return files


def drawing(draw: Callable[Arguments, list[Panel]]) -> Callable[Arguments, Drawing]:
    return lambda *arguments, **options: Drawing(partial(draw, *arguments, **options))
