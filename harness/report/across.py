"""Over several datasets: the answer, the first screen's lines, and the section in its order."""

from collections import Counter
from collections.abc import Iterator

from harness.analysis.across import Across, Ranks, Tally
from harness.analysis.summary import Summary
from harness.analysis.trends import FEWEST_DATASETS
from harness.numerals import in_words, p_value
from harness.report import costs, score_table, trends
from harness.report.blocks import Badge, Block, Entry, Folded, Heading, Name, Paragraph, Table
from harness.report.ranks import best_overall, diagram, exceptions, relative_error, typical_error
from harness.report.ranks import section as ranks_section
from harness.report.view import View

MANY = 7  # datasets: from here on, the page and the console give less of each one
_NOTHING_MORE = Across(None, [], None)  # what summaries from before these analyses hold


def answer(ranks: Ranks, baseline: str) -> str:
    tally = _leading(ranks, baseline)
    name = "Boosting" if ranks.pooled else tally.model
    who = "the boosters' average" if ranks.pooled else "it"
    record = f"{who} wins on {tally.wins} of {ranks.datasets} datasets and loses on {tally.losses}"
    if any(each.model in (tally.model, baseline) for each in ranks.ranked_last):
        record += " (a model that failed loses)"
    if tally.p is None:
        return (
            f"{name} against {baseline}: {record}. That is too few datasets for a test across them."
        )
    p = f"(p {p_value(tally.p)})"
    if tally.verdict == "inconclusive":
        return f"{name} is not shown to beat {baseline}: {record}, which could be chance {p}."
    outcome = "beats" if tally.verdict == "better" else "is worse than"
    return f"{name} {outcome} {baseline}: {record}, which is unlikely to be chance {p}."


def conclusion(ranks: Ranks, baseline: str) -> str:
    return " ".join(filter(None, [answer(ranks, baseline), exceptions(ranks)]))


def in_brief(ranks: Ranks, baseline: str) -> tuple[list[str], list[list[str]]]:
    """The header and the rows of the terminal's one table."""
    tallies, rows = {own.model: own for own in ranks.against(baseline)}, []
    for row in ranks.models:
        own = tallies.get(row.model)
        compared = [relative_error(own), own.verdict] if own else ["", ""]
        rows.append([row.model, f"{row.mean_rank:.2f}", f"{row.win_rate:.0%}", *compared])
    header = ["mean rank", "win rate", "relative error (95% interval)", f"vs {baseline}"]
    return [f"{ranks.datasets} datasets", *header], rows


def facts(views: list[View], ranks: Ranks, across: Across | None) -> dict[str, str | None]:
    baseline, across = views[0].baseline, across or _NOTHING_MORE
    choices = Counter(view.recommendation.model or "none" for view in views).most_common()
    to_use = in_words([f"{model} on {count}" for model, count in choices])
    sizes = sorted(view.dataset.rows for view in views)
    return {
        "By how much": typical_error(_leading(ranks, baseline)),
        "Best overall": best_overall(ranks, baseline),
        "When": trends.sentence(across.trends) if across.trends else None,
        "Tuning": costs.tuning_sentence(across.tuning) if across.tuning else None,
        "Time": costs.time_sentence(across.times) if across.times else None,
        "On each dataset": f"Judging each one alone, the model to use is {to_use}. It stays "
        f"{baseline} unless that one dataset shows the best model to beat it.",
        "Measured on": f"{len(views)} datasets of {sizes[0]:,} to {sizes[-1]:,} rows, scored by "
        "models that never saw those rows. Each dataset counts once.",
    }


def section(views: list[View], summary: Summary, on_first_screen: bool) -> Iterator[Block]:
    """The answer and the diagram of the ranks are not repeated if they are `on_first_screen`."""
    first, ranks, across = views[0], summary.ranks, summary.across or _NOTHING_MORE
    yield Heading("Across datasets", 2)
    if ranks is None:
        yield Paragraph(
            f"There are no ranks: they need scores of {first.baseline} and of another model, and "
            "two datasets."
        )
    else:
        if not on_first_screen:
            yield Paragraph(answer(ranks, first.baseline))
            yield diagram(ranks, first)
        if text := exceptions(ranks):
            yield Paragraph(text)
        yield from ranks_section(ranks, first)
    if across.times:
        yield from costs.time_section(across.times, first)
    if across.tuning:
        yield from costs.tuning_section(across.tuning, first)
    if across.trends:
        yield from trends.section(across.trends, first.baseline)
    elif summary.across and len(views) < FEWEST_DATASETS and ranks and ranks.pooled:
        yield Paragraph(
            "To ask how boosting's lead changes with rows, noise or categories takes "
            f"{FEWEST_DATASETS} datasets.",
            "note",
        )
    yield Heading("On each dataset")
    yield _choices(views)
    note = Paragraph("The best score on each dataset is shaded.", "note")
    yield Folded("Every model's score", [score_table.on_page(views, ranks), note])


def _leading(ranks: Ranks, baseline: str) -> Tally:
    """The boosters if there are several, and else the best model besides the baseline."""
    return ranks.pooled or ranks.against(baseline)[0]


def _choices(views: list[View]) -> Table:
    rows: list[list[Entry]] = []
    for view in views:
        chosen, gap = view.recommendation.model, view.challenge
        lead: list[Entry] = (
            [Name(gap.model), view.lead(gap), Badge(gap.verdict)] if gap else [""] * 3
        )
        rows.append([view.name, view.metric.label, Name(chosen) if chosen else "none", *lead])
    best_other = f"Best besides {views[0].baseline}"
    return Table(["Dataset", "Metric", "Use", best_other, "Its lead", "Verdict"], rows)
