"""Over several datasets: mean ranks, win rates and relative errors, with their tests."""

from collections.abc import Iterator

from harness.analysis.across import Ranks, Tally
from harness.analysis.comparisons import BOOSTERS
from harness.numerals import in_words, p_value
from harness.report import across_figures
from harness.report.blocks import (
    Badge,
    Block,
    Entry,
    Figure,
    Folded,
    Heading,
    Name,
    Paragraph,
    Shaded,
    Table,
)
from harness.report.view import MAX_DRAWN, View

DIAGRAM = "critical_difference"
JUDGED = ["Won–lost–tied", "Relative error (95% interval)", "p", "Verdict"]
_MAX_PAIRS = 100


def best_overall(ranks: Ranks, baseline: str) -> str:
    first = ranks.models[0]
    text = f"{first.model} has the best mean rank, {first.mean_rank:.2f}"
    if ranks.datasets < ranks.datasets_needed:
        return f"{text}. A test of each model would take {ranks.datasets_needed} datasets."
    close = [own.model for own in ranks.against(first.model) if own.verdict != "worse"]
    text += f", but is not shown to beat {in_words(close, joint='or')}" if close else ""
    shown = in_words([own.model for own in ranks.against(baseline) if own.verdict == "better"])
    return f"{text}. Shown to beat {baseline} across the datasets: {shown or 'no single model'}."


def typical_error(tally: Tally) -> str | None:
    if tally.relative_error is None:
        return None
    who = "The boosters' average" if tally.model == BOOSTERS else tally.model
    size = f"{tally.relative_error:.3f} times the error of {tally.against}"
    return f"{who} typically has {size}{_span(tally, '95% interval ')}."


def exceptions(ranks: Ranks) -> str | None:
    """Where a model had no score that could be ranked."""
    failed: dict[str, list[str]] = {}
    for each in ranks.ranked_last:
        failed.setdefault(each.model, []).append(each.dataset)
    texts = [
        f"{model} failed on {in_words(datasets, 3)}, and is ranked last there."
        for model, datasets in failed.items()
    ]
    if ranks.datasets_left_out:
        texts.append(
            f"The ranks leave out {in_words(ranks.datasets_left_out)}, where no model finished or "
            "the baseline may have seen the rows."
        )
    if ranks.models_left_out:
        models = in_words(ranks.models_left_out)
        texts.append(f"The ranks leave out {models}, which may have seen the rows.")
    return " ".join(texts) or None


def diagram(ranks: Ranks, view: View) -> Figure:
    caption = (
        "A black bar joins the models, marked by its dots, that are not shown to differ. Two "
        "models that share no bar are shown to differ."
    )
    if all(pair.p is None for pair in ranks.pairs):
        caption = "The black bar joins all the models: the datasets are too few to tell any apart."
    drawing = across_figures.critical_difference(ranks, view.colours)
    return Figure(drawing, caption, files=[DIAGRAM])


def section(ranks: Ranks, view: View) -> Iterator[Block]:
    """`view` is any dataset's, for the baseline and the colours."""
    baseline, tallies = view.baseline, ranks.tallies()
    rows: list[list[Entry]] = [
        [
            *(Name(row.model), f"{row.mean_rank:.2f}", str(row.firsts)),
            "" if row.win_rate is None else f"{row.win_rate:.0%}",
            *(judged(tallies[row.model, baseline]) if row.model != baseline else [""] * 4),
        ]
        for row in ranks.models
    ]
    if ranks.pooled:
        rows.append(["The boosters on average", "", "", "", *judged(ranks.pooled)])
    yield Heading(f"Ranks, and error relative to {baseline}")
    yield Table(["Model", "Mean rank", "Times first", "Win rate", *JUDGED], rows)
    yield Paragraph(_method(ranks, baseline), "note")
    shown = [*ranks.against(baseline)[:MAX_DRAWN], *filter(None, [ranks.pooled])]
    if any(own.relative_error is not None for own in shown):
        drawing = across_figures.relative_errors(shown, view.colours, baseline)
        yield Figure(drawing, errors_caption(shown, baseline), files=["relative_error"])
    if rest := [pair for pair in ranks.pairs if baseline not in (pair.model, pair.against)]:
        pairs = [[Name(p.model), Name(p.against), *judged(p)] for p in rest[:_MAX_PAIRS]]
        yield Folded("Win rates of every pair", list(_win_rates(ranks)))
        yield Folded("Tests of the other pairs", [Table(["Model", "Against", *JUDGED], pairs)])


def judged(tally: Tally) -> list[Entry]:
    record = f"{tally.wins}–{tally.losses}–{tally.ties}"
    return [record, relative_error(tally), p_value(tally.p), Badge(tally.verdict)]


def relative_error(tally: Tally) -> str:
    return "n/a" if tally.relative_error is None else f"{tally.relative_error:.3f}{_span(tally)}"


def errors_caption(tallies: list[Tally], against: str) -> str:
    if all(own.p is None for own in tallies):
        return "Each dot is a typical relative error. The datasets are too few for intervals."
    return (
        "Each dot is a typical relative error, and its bar the 95% interval. A bar wholly to the "
        f"left of the line shows less error than {against}."
    )


def _span(tally: Tally, label: str = "") -> str:
    if tally.low is None:
        return ""
    end = "or more" if tally.high is None else f"to {tally.high:.3f}"
    return f" ({label}{tally.low:.3f} {end})"


def _method(ranks: Ranks, baseline: str) -> str:
    text = (
        f"Each of the {ranks.datasets} datasets counts once. The win rate is against all the other "
        f"models, and the last four columns are against {baseline}. Error is the loss, or 1 less "
        "a score such as AUC, so a relative error of 0.950 means typically 5% less of it. "
    )
    if ranks.datasets < ranks.datasets_needed:
        text += f"Even a model that always won would need {ranks.datasets_needed} for a test."
    else:
        text += "The test is Wilcoxon's, with Holm's adjustment."
    if ranks.ranked_last:
        text += (
            " A model that failed loses to every model that finished, by the widest margin. The "
            "boosters' average is of those that finished."
        )
    return text


def _win_rates(ranks: Ranks) -> Iterator[Block]:
    models, tallies = [row.model for row in ranks.models[:MAX_DRAWN]], ranks.tallies()

    def entry(tally: Tally | None) -> Entry:
        return Shaded(f"{tally.win_rate:.0%}", tally.win_rate) if tally else ""

    rows = [[Name(own), *(entry(tallies.get((own, rival))) for rival in models)] for own in models]
    yield Table(["Model", *map(Name, models)], rows)
    yield Paragraph(
        "The share of the datasets on which the row's model beats the column's. A tie counts as "
        "half a win.",
        "note",
    )
