"""Put the sections in order, and write them as HTML and as Markdown."""

import re
import warnings
from collections.abc import Iterator

import jinja2
import matplotlib

from harness.analysis.summary import Summary
from harness.report import committee, evidence, figures, headline, reasons
from harness.report.blocks import Block, Bullets, Figure, Heading, Paragraph
from harness.report.protocol import protocol
from harness.report.view import View, views
from harness.spec.schema import Spec
from harness.study.manifest import Manifest

_MAX_FAILURES = 20
_FIRST_SCREEN_ROWS = 6


def report_files(summary: Summary, manifest: Manifest) -> dict[str, bytes]:
    spec, datasets = Spec.model_validate(manifest.spec), views(summary)
    # The browser draws the text, so a glyph that Matplotlib lacks does not matter.
    with matplotlib.rc_context(figures.STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        page, later = _first_screen(summary, datasets, spec)
        page["body"] = [*later, *_body(summary, datasets, spec, manifest)]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report"),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "md": _as_markdown_text}
    about = {"title": spec.question or spec.name, "colours": datasets[0].colours}
    return {
        name: environment.get_template(name).render(page | about).encode()
        for name in ("report.html", "report.md")
    }


def _first_screen(
    summary: Summary, datasets: list[View], spec: Spec
) -> tuple[dict[str, list[Block]], list[Block]]:
    """The decision, and the tables that it has no room for."""
    first, claims, several = datasets[0], summary.claims, len(datasets) > 1
    sentences = [headline.verdict_sentence(first)]
    if len(datasets) > _FIRST_SCREEN_ROWS:
        sentences.insert(0, headline.tally(datasets, summary.ranks))
    elif claims and not any(headline.is_about_verdict(claim, first) for claim in claims):
        sentences.insert(0, headline.claims_tally(claims))
    lead: list[Block] = [Paragraph(sentences[0], "lead"), *map(Paragraph, sentences[1:])]
    if n_failed := len(summary.failures):
        lead.append(
            Paragraph(f"{n_failed} fits failed; their models are not ranked.", label="Incomplete")
        )

    below, later, room = list[Block](), list[Block](), _FIRST_SCREEN_ROWS
    tables = {"Claims": headline.claims_table(claims, several)} if claims else {}
    tables |= {"Verdicts by dataset": headline.overview(datasets)} if several else {}
    for title, table in tables.items():
        if len(table.rows) <= room:
            below.append(table)
            room -= len(table.rows) + 1
        else:
            later += [Heading(title, 2), table]
    if len(claims) > _FIRST_SCREEN_ROWS and sentences[0] != headline.claims_tally(claims):
        below.append(Paragraph(f"{headline.claims_tally(claims)} Each is listed below."))
    caption = f"Gaps on {first.name}, with 95% intervals adjusted for the number of comparisons."
    if len({gap.family for gap in first.gaps.values()}) > 1:
        caption += " Pairs named in a claim are adjusted among the claims only."
    return {
        "lead": lead,
        "beside": headline.decision(first, spec.margin) + headline.set_aside(datasets),
        "picture": [Figure(figures.gaps(first, spec.margin), caption)] if first.gaps else [],
        "below": below,
    }, later


def _body(
    summary: Summary, datasets: list[View], spec: Spec, manifest: Manifest
) -> Iterator[Block]:
    many = len(datasets) > _FIRST_SCREEN_ROWS
    ranks = list(evidence.across_datasets(summary.ranks)) if summary.ranks else []
    if failures := summary.failures:
        yield Heading("Failed fits", 2)
        yield Bullets([f"{failure.task}: {failure.error}" for failure in failures[:_MAX_FAILURES]])
    yield from ranks if many else ()
    for view in datasets:
        yield Heading(f"Evidence on {view.name}", 2)
        yield Paragraph(headline.verdict_sentence(view))
        yield from evidence.scores(view)
        yield from committee.holdout(view)
        if details := view.dataset.details:
            yield from reasons.sweep(view, details.sweep, spec.sweep.over) if spec.sweep else ()
            yield from committee.business(view, details.decision) if details.decision else ()
            yield from committee.segments(view, details.segments)
            yield from committee.stability(view, details)
            yield from reasons.reasons(view, details)
    yield from () if many else ranks
    yield from protocol(datasets, summary.machines, spec, manifest)


def _as_markdown_text(text: str) -> str:
    text = re.sub(
        r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split())
    )
    return text.replace("://", "\\://")
