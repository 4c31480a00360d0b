"""Put the sections in order, and write them as HTML, as Markdown and as files for a paper."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property

import jinja2

from harness.analysis.summary import Summary
from harness.report import (
    across,
    back_test,
    business,
    claims,
    committee,
    evidence,
    fairness,
    first_screen,
    reasons,
    score_table,
    sweeps,
    why,
)
from harness.report.blocks import (
    Block,
    Bullets,
    Figure,
    Folded,
    Heading,
    Paragraph,
    unfolded,
    without_figures,
)
from harness.report.protocol import protocol
from harness.report.view import View, views
from harness.spec.schema import Spec
from harness.study.manifest import Manifest

_MAX_FAILURES = 20
_UNFOLDED_DATASETS = 2
_EACH_DATASET = Heading("Evidence on each dataset", 2)


class Contents:
    """What a report says. Each part is made when it is first asked for."""

    def __init__(self, summary: Summary, manifest: Manifest) -> None:
        self._summary, self._manifest = summary, manifest
        self._spec, self.datasets = Spec.model_validate(manifest.spec), views(summary)
        self.title, self.colours = self._spec.question or self._spec.name, self.datasets[0].colours

    @cached_property
    def opening(self) -> first_screen.FirstScreen:
        return first_screen.first_screen(self._summary, self.datasets, self._spec)

    @cached_property
    def body(self) -> list[Block]:
        summary, datasets, spec = self._summary, self.datasets, self._spec
        is_across = self.opening.is_across
        over_all = list(across.section(datasets, summary, is_across)) if len(datasets) > 1 else []
        notices = list(_claims_and_failures(summary, datasets))
        return [
            *(over_all + notices if is_across else notices + over_all),
            *_on_each_dataset(datasets, spec),
            *protocol(datasets, summary, spec, self._manifest),
        ]


def report_files(summary: Summary, manifest: Manifest) -> dict[str, bytes]:
    contents = Contents(summary, manifest)
    opening, body, datasets = contents.opening, contents.body, contents.datasets
    if len(datasets) >= across.MANY:
        body = list(_lightened(body, {view.name for view in datasets}))
    about = {"title": contents.title, "colours": contents.colours}
    pages = {
        name: _templates().get_template(name).render(about, opening=opening, body=body).encode()
        for name in ("report.html", "report.md")
    }
    tables = {
        "score_table.csv": score_table.csv(datasets, summary.ranks),
        "score_table.tex": score_table.latex(datasets, summary.ranks),
    }
    return pages | tables | _figure_files([*opening.picture, *body], with_pdf=len(datasets) > 1)


def _lightened(body: list[Block], datasets: set[str]) -> Iterator[Block]:
    """Each dataset's figures would add about 200 kB to the page, and a second to its writing."""
    for block in body:
        if isinstance(block, Folded) and block.title in datasets:
            yield replace(block, blocks=list(without_figures(block.blocks)))
        else:
            yield block
        if block == _EACH_DATASET:
            yield Paragraph(
                "With so many datasets, the page leaves out their figures. In Python, "
                "harness.Results(folder).figures draws them.",
                "note",
            )


def _figure_files(blocks: list[Block], with_pdf: bool) -> dict[str, bytes]:
    """The page has drawn the SVG already, but PDF takes a second drawing."""
    files: dict[str, bytes] = {}
    for figure in (each for each in unfolded(blocks) if isinstance(each, Figure) and each.files):
        kinds = {"svg": [panel.encode() for panel in figure.panels]}
        kinds |= {"pdf": figure.panels.saved("pdf")} if with_pdf else {}
        for kind, panels in kinds.items():
            names = [f"figures/{name}.{kind}" for name in figure.files]
            files |= dict(zip(names, panels, strict=True))
    return files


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


def _claims_and_failures(summary: Summary, datasets: list[View]) -> Iterator[Block]:
    if summary.unloaded:
        yield Heading("Datasets that did not load", 2)
        yield Bullets([f"{each.name}: {each.reason}" for each in summary.unloaded])
    if summary.claims:
        yield from claims.section(summary.claims, datasets)
    if failures := summary.failures:
        yield Heading("Failed fits", 2)
        yield Bullets([f"{each.task}: {each.error}" for each in failures[:_MAX_FAILURES]])


def _on_each_dataset(datasets: list[View], spec: Spec) -> Iterator[Block]:
    if len(datasets) > _UNFOLDED_DATASETS:
        yield _EACH_DATASET
        yield from (Folded(view.name, list(_evidence(view, spec))) for view in datasets)
    else:
        for view in datasets:
            yield Heading(f"Evidence on {view.name}", 2)
            yield from _evidence(view, spec)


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
