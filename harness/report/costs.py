"""Over several datasets: error against time, and what tuning buys."""

from collections.abc import Iterator

from harness.analysis.across import Tally, Times
from harness.numerals import in_words, seconds
from harness.report import across_figures
from harness.report.blocks import Block, Entry, Figure, Folded, Heading, Name, Paragraph, Table
from harness.report.ranks import JUDGED, errors_caption, judged
from harness.report.view import MAX_DRAWN, View


def time_sentence(times: Times) -> str:
    frontier = [f"{own.model} ({seconds(own.total_seconds)})" for own in times.frontier]
    if len(frontier) == 1:
        return f"{frontier[0]} is the quickest to tune and fit a fold, and has the least error."
    return (
        f"No model is both quicker and more accurate than {in_words(frontier, joint='or')}. "
        "These are the times to tune and fit one fold."
    )


def time_section(times: Times, view: View) -> Iterator[Block]:
    yield Heading("Error against time")
    yield Paragraph(time_sentence(times))
    caption = (
        "The dashed line is the Pareto frontier: no model is both quicker and more accurate than "
        "one that lies on it. It takes the errors at face value, so check their intervals above."
    )
    drawing = across_figures.pareto(times, view.colours, view.baseline)
    yield Figure(drawing, caption, files=["pareto"])
    note = f"Times are geometric means over the {times.datasets} datasets that all models finished."
    if any(own.shared_seconds for own in times.models):
        note += (
            " Boosters share the screening of their trials. It ran once, but each one's time "
            "includes all of it, which is what that booster would take alone."
        )
    yield Paragraph(note, "note")
    rows: list[list[Entry]] = [
        [
            *(Name(own.model), f"{own.relative_error:.3f}", seconds(own.total_seconds)),
            seconds(own.shared_seconds) if own.shared_seconds else "",
            "yes" if own in times.frontier else "",
        ]
        for own in sorted(times.models, key=lambda own: own.total_seconds)
    ]
    header = ["Model", "Relative error", "Tuning and fit", "Of which shared", "On the frontier"]
    yield Folded("The times, as a table", [Table(header, rows)])


def tuning_sentence(gains: list[Tally]) -> str:
    def shown(verdict: str) -> str:
        changes = [
            f"{own.model} by {abs(1 - own.relative_error):.1%}"
            for own in gains
            if own.verdict == verdict and own.relative_error is not None
        ]
        return in_words(changes, 7)

    if all(own.p is None for own in gains):
        return "The datasets are too few to test whether tuning beats the libraries' defaults."
    effects = [
        f"{verb} the error of {models}"
        for verb, models in (("cuts", shown("better")), ("raises", shown("worse")))
        if models
    ]
    if not effects:
        return "Against the libraries' defaults, tuning is not shown to change any model's error."
    return f"Against the libraries' defaults, tuning typically {', and '.join(effects)}."


def tuning_section(gains: list[Tally], view: View) -> Iterator[Block]:
    yield Heading("What tuning buys")
    yield Paragraph(tuning_sentence(gains))
    rows: list[list[Entry]] = [[Name(own.model), *judged(own)] for own in gains]
    yield Table(["Tuned, against its defaults", *JUDGED], rows)
    yield Paragraph(
        "Each model was also fitted at its library's defaults, with no search and no early "
        "stopping, on the folds of the first repeat. What the spec fixes stays fixed. A dataset "
        "on which either fit failed is left out of that model's row.",
        "note",
    )
    drawing = across_figures.relative_errors(gains[:MAX_DRAWN], view.colours, "its defaults")
    yield Figure(drawing, errors_caption(gains, "at the defaults"), files=["tuning"])
