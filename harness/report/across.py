"""Over several datasets: the test across them, the ranks, and each one's recommendation."""

from collections import Counter
from collections.abc import Iterator

from harness.analysis.estimate import ALPHA
from harness.analysis.summary import Ranks, Tally
from harness.numerals import in_words, p_value
from harness.report import figures
from harness.report.blocks import (
    Badge,
    Block,
    Entry,
    Figure,
    Folded,
    Heading,
    Name,
    Paragraph,
    Table,
)
from harness.report.view import View

_MAX_PAIRS = 100


def answer(ranks: Ranks, baseline: str) -> str:
    """For the boosters if there are several, and else for the best model besides the baseline."""
    tally = ranks.pooled or _to_baseline(ranks, baseline)[0]
    name = "Boosting" if ranks.pooled else tally.model
    who = "the boosters' average" if ranks.pooled else "it"
    record = f"{who} wins on {tally.wins} of {ranks.datasets} datasets and loses on {tally.losses}"
    if tally.p is None:
        return (
            f"{name} against {baseline}: {record}. That is too few datasets for a test across them."
        )
    p = f"(p {p_value(tally.p)})"
    if tally.p >= ALPHA:
        return f"{name} is not shown to beat {baseline}: {record}, which could be chance {p}."
    outcome = "beats" if tally.ahead else "is worse than"
    return f"{name} {outcome} {baseline}: {record}, which is unlikely to be chance {p}."


def facts(views: list[View], ranks: Ranks) -> dict[str, str | None]:
    baseline, first = views[0].baseline, ranks.models[0]
    shown = [
        tally.model
        for tally in _to_baseline(ranks, baseline)
        if tally.p is not None and tally.p < ALPHA and tally.ahead
    ]
    choices = Counter(view.recommendation.model or "none" for view in views).most_common()
    sizes = sorted(view.dataset.rows for view in views)
    return {
        "Best overall": f"{first.model} has the best mean rank, {first.mean_rank:.2f}. Shown to "
        f"beat {baseline} across the datasets: {in_words(shown) or 'no single model'}.",
        "On each dataset": f"The model to use is {in_words([f'{m} on {n}' for m, n in choices])}. "
        f"It stays {baseline} unless the best model is shown to beat it there.",
        "Measured on": f"{len(views)} datasets of {sizes[0]:,} to {sizes[-1]:,} rows, scored by "
        "models that never saw those rows. Each dataset counts once.",
    }


def picture(ranks: Ranks, view: View) -> Block:
    first, last = ranks.models[0].model, ranks.models[-1].model
    caption = f"Over the datasets, {first} ranks best and {last} worst."
    return Figure(figures.mean_ranks(ranks, view.colours), caption)


def section(views: list[View], ranks: Ranks | None) -> Iterator[Block]:
    baseline = views[0].baseline
    yield Heading("Across datasets", 2)
    if ranks:
        yield Paragraph(answer(ranks, baseline))
    rows: list[list[Entry]] = []
    for view in views:
        chosen, gap = view.recommendation.model, view.challenge
        lead: list[Entry] = (
            [Name(gap.model), view.lead(gap), Badge(gap.verdict)] if gap else [""] * 3
        )
        rows.append([view.name, view.metric.label, Name(chosen) if chosen else "none", *lead])
    yield Table(
        ["Dataset", "Metric", "Use", f"Best besides {baseline}", "Its lead", "Verdict"], rows
    )
    if ranks is None:
        return
    standings: list[list[Entry]] = [
        [Name(row.model), f"{row.mean_rank:.2f}", str(row.firsts)] for row in ranks.models
    ]
    tables: list[Block] = [
        Table(["Model", "Mean rank", "Times first"], standings),
        _tallies(_to_baseline(ranks, baseline)),
    ]
    rest = [pair for pair in ranks.pairs if baseline not in (pair.model, pair.against)]
    tables += [Folded("The other pairs", [_tallies(rest[:_MAX_PAIRS])])] if rest else []
    note = f"Each of the {ranks.datasets} datasets on which every model finished counts once."
    if ranks.datasets >= ranks.datasets_needed:
        yield from [
            *tables,
            Paragraph(f"{note} The test is Wilcoxon's, with Holm's adjustment.", "note"),
        ]
    else:
        note += f" Even a model that always won would need {ranks.datasets_needed} for a test."
        yield Folded("Ranks, wins and losses", [*tables, Paragraph(note, "note")])


def _to_baseline(ranks: Ranks, baseline: str) -> list[Tally]:
    """Best first. 0.2.0 put the better-ranked model first, even if that was the baseline."""
    return [
        pair
        if pair.against == baseline
        else Tally(pair.against, baseline, pair.losses, pair.wins, pair.ties, pair.p)
        for pair in ranks.pairs
        if baseline in (pair.model, pair.against)
    ]


def _tallies(pairs: list[Tally]) -> Table:
    rows: list[list[Entry]] = [
        [Name(p.model), Name(p.against), *map(str, (p.wins, p.losses, p.ties)), p_value(p.p)]
        for p in pairs
    ]
    return Table(["Model", "Against", "Wins", "Losses", "Ties", "p"], rows)
