"""What the terminal shows."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from harness.analysis.summary import Summary
from harness.report import claims, evidence
from harness.report.view import View, views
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


def _on_folds(view: View) -> Table:
    rows = []
    for model, row in view.board.items():
        if (own := row.averages) is None:
            why = (
                "may have seen the rows" if model in view.seen else f"{row.folds} of {row.of} folds"
            )
            rows.append(["", model, why, "", "", "", "not ranked"])
            continue
        score = f"{view.number(own.mean)} ± {view.number(own.std)}"
        costs = [f"{own.rounds:.0f}" if own.rounds else "", *evidence.times(view, model)]
        verdict = view.gaps[model].verdict if model in view.gaps else ""
        rows.append([str(row.rank), model, score, *costs, verdict])
    names = [view.name, f"{view.metric.label} ± sd", "rounds", "tuning", "fit"]
    return table(["#", *names, f"vs {view.baseline}"], rows)


def _on_holdout(view: View) -> Table:
    rows = []
    for rank, (model, row) in enumerate(view.holdout.items(), 1):
        gap = view.holdout_gaps.get(model)
        compared = [view.lead(gap), gap.verdict] if gap else ["", ""]
        rows.append([str(rank), model, view.number(row.score), *compared])
    header = ["#", "on the holdout", view.metric.label, "lead", f"vs {view.baseline}"]
    return table(header, rows)


def show_summary(console: Console, summary: Summary, spec: Spec) -> None:
    from harness.report import across, back_test, business, fairness, sweeps  # and Matplotlib

    datasets = views(summary)
    if summary.ranks and len(datasets) >= across.MANY:
        console.print(table(*across.in_brief(summary.ranks, summary.baseline)), soft_wrap=False)
        datasets = []  # the report has each one
    for view in datasets:
        console.print(_on_folds(view), soft_wrap=False)
        if view.rests_on_holdout:
            console.print(_on_holdout(view), soft_wrap=False)
        for seen in view.seen.values():
            console.print(seen.text)
        console.print(view.recommendation.text)
        for sentence in (business.sentence, back_test.sentence, fairness.sentence):
            if text := sentence(view):
                console.print(text)
        if spec.sweep and (answer := sweeps.answer(view, spec.sweep.over)):
            console.print(answer)
    if summary.ranks:
        console.print(across.conclusion(summary.ranks, summary.baseline))
    listed = summary.claims if datasets else []
    if summary.claims and not listed:
        console.print(claims.tally(summary.claims, where="in the report"))
    for judged, (text, found) in zip(listed, claims.in_text(listed, datasets), strict=True):
        console.print(f"{judged.verdict.upper()}: {text}; {found}")
    for each in summary.unloaded:
        console.print(f"Not loaded, and so not in the results: {each.name}: {each.reason}")
