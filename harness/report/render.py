"""Put the sections in order, and write them as HTML and as Markdown."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property

import jinja2
import matplotlib.style

from harness.analysis.summary import Summary
from harness.report import (
    across,
    back_test,
    business,
    claims,
    committee,
    evidence,
    fairness,
    figures,
    first_screen,
    reasons,
    sweeps,
    why,
)
from harness.report.blocks import (
    Block,
    Bullets,
    Folded,
    Heading,
    Paragraph,
)
from harness.report.protocol import protocol
from harness.report.view import View, views
from harness.spec.schema import Spec
from harness.study.manifest import Manifest

_MAX_FAILURES = 20
_UNFOLDED_DATASETS = 2


class Contents:
    """What a report says. Each part is drawn when it is first asked for."""

    def __init__(self, summary: Summary, manifest: Manifest) -> None:
        self._summary, self._manifest = summary, manifest
        self._spec, self.datasets = Spec.model_validate(manifest.spec), views(summary)
        self.title, self.colours = self._spec.question or self._spec.name, self.datasets[0].colours

    @cached_property
    def opening(self) -> first_screen.FirstScreen:
        with _drawing():
            return first_screen.first_screen(self._summary, self.datasets, self._spec)

    @cached_property
    def body(self) -> list[Block]:
        with _drawing():
            return list(_body(self._summary, self.datasets, self._spec, self._manifest))


@contextmanager
def _drawing() -> Iterator[None]:
    """In our style alone, whatever a notebook has set."""
    with matplotlib.style.context(figures.STYLE, after_reset=True), warnings.catch_warnings():
        # The browser draws the text, so a glyph that Matplotlib lacks does not matter.
        warnings.filterwarnings("ignore", "Glyph")
        yield


def report_files(summary: Summary, manifest: Manifest) -> dict[str, bytes]:
    contents = Contents(summary, manifest)
    opening, body = contents.opening, contents.body
    about = {"title": contents.title, "colours": contents.colours}
    return {
        name: _templates().get_template(name).render(about, opening=opening, body=body).encode()
        for name in ("report.html", "report.md")
    }


def as_markdown(blocks: Iterable[Block]) -> str:
    """A few blocks on their own, such as a comment on a pull request."""
    piece = _templates().get_template("piece.md")
    return piece.render(blocks=blocks).strip("\n") + "\n"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report"),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "md": _as_markdown_text}
    return environment


def _body(
    summary: Summary, datasets: list[View], spec: Spec, manifest: Manifest
) -> Iterator[Block]:
    if summary.unloaded:
        yield Heading("Datasets that did not load", 2)
        yield Bullets([f"{each.name}: {each.reason}" for each in summary.unloaded])
    if summary.claims:
        yield from claims.section(summary.claims, datasets)
    if failures := summary.failures:
        yield Heading("Failed fits", 2)
        yield Bullets([f"{each.task}: {each.error}" for each in failures[:_MAX_FAILURES]])
    if len(datasets) > 1:
        yield from across.section(datasets, summary.ranks)
    if len(datasets) > _UNFOLDED_DATASETS:
        yield Heading("Evidence on each dataset", 2)
        yield from (Folded(view.name, list(_evidence(view, spec))) for view in datasets)
    else:
        for view in datasets:
            yield Heading(f"Evidence on {view.name}", 2)
            yield from _evidence(view, spec)
    yield from protocol(datasets, summary, spec, manifest)


def _evidence(view: View, spec: Spec) -> Iterator[Block]:
    yield Paragraph(view.recommendation.text)
    for seen in view.seen.values():
        yield Paragraph(f"{seen.text} Its comparisons on the folds get no verdict.")
    details = view.dataset.details
    if details and spec.sweep:
        yield from sweeps.section(view, details, spec.sweep.over)
    yield from why.section(view)
    yield from committee.holdout(view)
    yield from committee.side_by_side(view)
    yield from evidence.scores(view)
    yield from evidence.leads(view)
    yield from business.section(view, details.decision) if details and details.decision else ()
    yield from back_test.section(view)
    yield from fairness.section(view)
    if details:
        yield from committee.segments(view, details.segments)
        yield from committee.stability(view, details)
        yield from reasons.reasons(view, details) if view.drawn else ()


def _as_markdown_text(text: str) -> str:
    text = re.sub(
        r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split())
    )
    return text.replace("://", "\\://")
