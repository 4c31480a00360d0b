"""Is the gap real? Scores, paired comparisons, and ranks across datasets."""

from collections.abc import Iterator

from harness.analysis.summary import Ranks
from harness.metrics import METRICS
from harness.report.blocks import (
    Badge,
    Block,
    Entry,
    Heading,
    Name,
    Paragraph,
    Table,
    number,
    p_value,
    seconds,
)
from harness.report.view import View

_SIDE_METRICS = ("auc", "log_loss", "brier", "ks", "accuracy", "rmse", "mae", "r2")
_MAX_PAIRS = 15


def scores(view: View) -> Iterator[Block]:
    metric = view.metric
    known = next((own.scores for own in view.ranked.values()), {})
    others = [name for name in _SIDE_METRICS if name in known and name != metric.name][:4]
    rows: list[list[Entry]] = []
    for model, row in view.board.items():
        if (own := row.averages) is None:
            failed = f"not ranked: {row.folds} of {row.of} folds finished"
            rows.append(["", Name(model), failed, *[""] * (len(others) + 4)])
            continue
        rows.append(
            [
                *(str(row.rank), Name(model), view.number(own.mean)),
                view.interval(row.low, row.high),
                *(number(own.scores[name], like=known[name]) for name in others),
                f"{own.rounds:.0f}" if own.rounds else "",
                *(seconds(own.tune_seconds), seconds(own.fit_seconds)),
            ]
        )
    labels = [METRICS[name].label for name in others]
    yield Heading("Scores")
    yield Table(
        ["#", "Model", metric.label, "95% interval", *labels, "Rounds", "Tuning", "Fit"], rows
    )
    better = "Higher" if metric.sign > 0 else "Lower"
    yield Paragraph(
        f"Means over {view.dataset.folds}. {better} {metric.label} is better. Two models' "
        "intervals can overlap although their paired gap is clear.",
        "note",
    )
    if not view.pairs:
        return
    shown = list(view.gaps.values())
    rest = [pair for pair in view.pairs if pair.against != view.baseline]
    if len(view.pairs) > _MAX_PAIRS:
        rest = [pair for pair in rest if pair.model == view.dataset.challenger]
    yield Heading("Is the gap real?")
    yield Table(
        ["Model", "Against", f"{metric.label} gap (interval)", "p", "Verdict"],
        [
            [
                Name(p.model),
                Name(p.against),
                view.gap(p),
                p_value(p.p),
                Badge(p.verdict),
            ]
            for p in shown + rest
        ],
    )
    yield Paragraph(
        f"Intervals and p-values allow for overlapping folds and for all {len(view.pairs)} pairs, "
        "which summary.json lists. A pair that a claim names is adjusted with the claims instead.",
        "note",
    )


def across_datasets(ranks: Ranks) -> Iterator[Block]:
    yield Heading("Across datasets", 2)
    yield Table(
        ["Model", "Mean rank", "Times first"],
        [[Name(row.model), f"{row.mean_rank:.2f}", str(row.firsts)] for row in ranks.models],
    )
    reachable = ranks.datasets >= ranks.datasets_needed
    leader = ranks.models[0].model
    pairs = [
        p
        for p in ranks.pairs
        if (reachable and len(ranks.pairs) <= _MAX_PAIRS) or p.model == leader
    ]
    rows: list[list[Entry]] = []
    for pair in pairs:
        rows.append(
            [
                Name(pair.model),
                Name(pair.against),
                *map(str, (pair.wins, pair.losses, pair.ties)),
            ]
        )
        rows[-1] += [p_value(pair.p)] * reachable
    yield Table(
        ["Model", "Against", "Wins", "Losses", "Ties", *["p (Wilcoxon, Holm)"] * reachable], rows
    )
    text = f"Each of the {ranks.datasets} datasets on which every model finished counts once."
    if not reachable:
        text += (
            f" Significance is out of reach: even a model that always won would need "
            f"{ranks.datasets_needed} datasets."
        )
    yield Paragraph(text, "note")
