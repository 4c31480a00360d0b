"""Put the sections in order, and write them as HTML and as Markdown."""

import re
import warnings
from collections.abc import Iterator

import jinja2
import matplotlib

from harness.report import committee, evidence, figures, headline, reasons
from harness.report.blocks import Block, Bullets, Figure, Heading, Text
from harness.report.protocol import protocol
from harness.report.view import Record, View, colours_for, views

_MAX_FAILURES = 20


def report_files(summary: Record, manifest: Record) -> dict[str, bytes]:
    spec = manifest["spec"]
    colours = colours_for([model["name"] for model in spec["models"]])
    datasets = views(summary, colours)
    # The browser draws the text, so a glyph that Matplotlib lacks does not matter.
    with matplotlib.rc_context(figures.STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        page = _first_screen(summary, datasets, spec) | {
            "body": list(_body(summary, datasets, manifest))
        }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report"),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "md": _as_markdown_text}
    page |= {"title": spec["question"] or spec["name"], "colours": colours}
    return {
        name: environment.get_template(name).render(page).encode()
        for name in ("report.html", "report.md")
    }


def _first_screen(summary: Record, datasets: list[View], spec: Record) -> Record:
    first, claims, several = datasets[0], summary["claims"], len(datasets) > 1
    lead = [Text(headline.verdict_sentence(first), "lead")]
    below: list[Block] = []
    if len(datasets) > headline.MAX_FIRST_DATASETS:
        lead = [Text(headline.tally(datasets, summary["ranks"]), "lead"), Text(lead[0].text)]
    elif several:
        below.append(headline.overview(datasets))
    if summary["failures"]:
        lead.append(
            Text(
                f"{len(summary['failures'])} fits failed; their models are not ranked.",
                label="Incomplete",
            )
        )
    n_rows = len(datasets) * bool(below) + len(claims)
    if claims and n_rows <= headline.MAX_FIRST_CLAIMS + 1:
        below.append(headline.claims_table(claims, several))
    elif claims:
        below.append(
            Text(f"{headline.claims_tally(claims)}. Each is listed below.", label="Claims")
        )
    caption = f"Gaps on {first.name}, with 95% intervals adjusted for the number of comparisons."
    if len({gap["family"] for gap in first.gaps.values()}) > 1:
        caption += " Pairs named in a claim are adjusted among the claims only."
    return {
        "lead": lead,
        "beside": headline.decision(first, spec["margin"]),
        "picture": [Figure(figures.gaps(first, spec["margin"]), caption)] if first.gaps else [],
        "below": below,
    }


def _body(summary: Record, datasets: list[View], manifest: Record) -> Iterator[Block]:
    spec, claims, n_datasets = manifest["spec"], summary["claims"], len(datasets)
    many = n_datasets > headline.MAX_FIRST_DATASETS
    if (
        claims
        and n_datasets * (n_datasets > 1 and not many) + len(claims) > headline.MAX_FIRST_CLAIMS + 1
    ):
        yield Heading("Claims", 2)
        yield headline.claims_table(claims, n_datasets > 1)
    if many:
        yield Heading("Verdicts by dataset", 2)
        yield headline.overview(datasets)
    if failures := summary["failures"]:
        yield Heading("Failed fits", 2)
        yield Bullets(
            [f"{failure['task']}: {failure['error']}" for failure in failures[:_MAX_FAILURES]]
        )
    if summary["ranks"]:
        yield from evidence.across_datasets(summary["ranks"])
    for view in datasets:
        yield Heading(f"Evidence on {view.name}", 2)
        yield Text(headline.verdict_sentence(view))
        yield from evidence.scores(view)
        yield from committee.holdout(view)
        if view.details:
            yield from reasons.sweep(view, spec["sweep"]["over"]) if spec["sweep"] else ()
            for section in (
                committee.business,
                committee.segments,
                committee.stability,
                reasons.reasons,
            ):
                yield from section(view)
    yield from protocol(datasets, manifest)


def _as_markdown_text(text: str) -> str:
    text = re.sub(
        r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split())
    )
    return text.replace("://", "\\://")
