"""Is the lead real? Scores, and paired comparisons."""

from collections.abc import Iterator

from harness.analysis.summary import Comparison
from harness.metrics import METRICS
from harness.numerals import number, p_value, seconds
from harness.report.blocks import (
    Badge,
    Block,
    Entry,
    Folded,
    Heading,
    Name,
    Paragraph,
    Table,
)
from harness.report.view import View

_SIDE_METRICS = ("auc", "log_loss", "brier", "ks", "accuracy", "rmse", "mae", "r2")
_MAX_PAIRS = 100


def scores(view: View) -> Iterator[Block]:
    metric = view.metric
    known = next((row.averages.scores for row in view.board.values() if row.averages), {})
    others = [name for name in _SIDE_METRICS if name in known and name != metric.name][:4]
    shares = any(own.shared_tune_seconds for own in view.ranked.values())
    timed = ["Shared tuning", "Own tuning", "Fit"] if shares else ["Tuning", "Fit"]
    rows: list[list[Entry]] = []
    for model, row in view.board.items():
        if (own := row.averages) is None:
            failed = f"not ranked: {row.folds} of {row.of} folds finished"
            failed = "not ranked: it may have seen the rows" if model in view.seen else failed
            rows.append(["", Name(model), failed, *[""] * (len(others) + len(timed) + 2)])
            continue
        rows.append(
            [
                *(str(row.rank), Name(model), view.number(own.mean)),
                view.interval(row.low, row.high),
                *(number(own.scores[name], like=known[name]) for name in others),
                f"{own.rounds:.0f}" if own.rounds else "",
                *(_times_apart(view, model) if shares else times(view, model)),
            ]
        )
    labels = [METRICS[name].label for name in others]
    yield Heading("Scores" + " on the folds" * view.rests_on_holdout)
    yield Table(["#", "Model", metric.label, "95% interval", *labels, "Rounds", *timed], rows)
    better = "Higher" if metric.sign > 0 else "Lower"
    yield Paragraph(
        f"Means over {view.dataset.folds}. {better} {metric.label} is better. Two models' "
        "intervals can overlap although one's lead is clear, since both meet the same rows. "
        "Times are for one fold."
        + " Boosters that share a screening of trials pay for it once between them."
        * shares,
        "note",
    )


def times(view: View, model: str) -> list[str]:
    """To tune and to fit."""
    own, learns = view.ranked[model], view.dataset.models[model].learns
    return [seconds(own.tune_seconds), seconds(own.fit_seconds)] if learns else ["", ""]


def _times_apart(view: View, model: str) -> list[str]:
    """Shared tuning, its own tuning, and the fit."""
    own = view.ranked[model]
    if not (shared := own.shared_tune_seconds):
        return ["", *times(view, model)]
    return [seconds(shared), seconds(own.tune_seconds - shared), seconds(own.fit_seconds)]


def leads(view: View) -> Iterator[Block]:
    if not view.pairs:
        return

    rows: list[list[Entry]] = [
        [Name(model), *judged(view, gap)] for model, gap in view.gaps.items()
    ]
    if view.pooled:
        rows.append(["The boosters on average", *judged(view, view.pooled)])
    yield Heading("Leads on the folds" if view.rests_on_holdout else "Is the lead real?")
    if view.baseline in view.seen:
        yield Paragraph(f"No lead over {view.baseline} is judged: it may have seen these rows.")
    if rows:
        yield Table([f"Against {view.baseline}", *_header(view)], rows)
        yield Paragraph(
            "A positive lead is better. The models' intervals are wide enough to hold all at once, "
            "so picking the best afterwards is safe. A pair that a claim names has the "
            "claim's interval.",
            "note",
        )
    yield from other_pairs(view, view.pairs)


def other_pairs(view: View, pairs: list[Comparison]) -> Iterator[Block]:
    if rest := [pair for pair in pairs if pair.against != view.baseline]:
        shown = [[Name(p.model), Name(p.against), *judged(view, p)] for p in rest[:_MAX_PAIRS]]
        count = f"{len(shown)} of {len(rest)}" if len(shown) < len(rest) else len(rest)
        table = Table(["Model", "Against", *_header(view)], shown)
        yield Folded(f"The other pairs ({count})", [table])


def judged(view: View, pair: Comparison) -> list[Entry]:
    return [view.lead(pair), p_value(pair.p), Badge(pair.verdict)]


def _header(view: View) -> list[str]:
    return [f"Lead in {view.metric.label} (95% interval)", "p", "Verdict"]
