"""What the terminal shows."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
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


@contextmanager
def progress(console: Console, count: int, work: float) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with each finished job's share of the work."""
    live = console.is_terminal and not console.is_jupyter  # a notebook would need widgets
    started = printed = time.monotonic()
    finished, done = 0, 0.0
    with Progress(
        BarColumn(),
        TextColumn("{task.description}"),
        console=console,
        transient=True,
        disable=not live,
    ) as bar:
        task = bar.add_task(f"0 of {count} jobs", total=work)

        def advance(share: float) -> None:
            nonlocal finished, done, printed
            finished, done, now = finished + 1, done + share, time.monotonic()
            left = max(0, round((now - started) * (work - done) / done))
            text = f"{finished} of {count} jobs, about {left // 60}:{left % 60:02} left"
            bar.update(task, completed=done, description=text)
            if not live and now - printed > 15:
                console.print(text)
                printed = now

        yield advance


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
