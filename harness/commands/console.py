"""What the terminal shows."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from harness.analysis.summary import Summary
from harness.numerals import seconds
from harness.report import across, claims, sweeps
from harness.report.view import views
from harness.spec.schema import Spec


def make_console(quiet: bool = False) -> Console:
    console = Console(quiet=quiet, markup=False, emoji=False, highlight=False)
    if not console.is_terminal and not console.is_jupyter:
        console.width, console.soft_wrap = 120, True
    return console


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    result = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False)
    for column in result.columns:
        column.overflow = "fold"
    for row in rows:
        result.add_row(*row)
    return result


def show_summary(console: Console, summary: Summary, spec: Spec) -> None:
    datasets = views(summary)
    for view in datasets:
        rows = [
            [
                *(
                    str(row.rank),
                    model,
                    f"{view.number(own.mean)} ± {view.number(own.std)}",
                ),
                f"{own.rounds:.0f}" if own.rounds else "",
                *(seconds(own.tune_seconds), seconds(own.fit_seconds)),
                view.gaps[model].verdict if model in view.gaps else "",
            ]
            if (own := row.averages)
            else ["", model, f"{row.folds} of {row.of} folds", "", "", "", "not ranked"]
            for model, row in view.board.items()
        ]
        header = [
            "#",
            view.name,
            f"{view.metric.label} ± sd",
            "rounds",
            "tuning",
            "fit",
            f"vs {view.baseline}",
        ]
        console.print(table(header, rows), soft_wrap=False)
        console.print(view.recommendation.text)
        if spec.sweep and (answer := sweeps.answer(view, spec.sweep.over)):
            console.print(answer)
    if summary.ranks:
        console.print(across.answer(summary.ranks, summary.baseline))
    for judged, (text, found) in zip(
        summary.claims, claims.in_text(summary.claims, datasets), strict=True
    ):
        console.print(f"{judged.verdict.upper()}: {text}; {found}")
