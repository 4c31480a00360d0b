"""What a model's run learns once all models have ended: how it stands against the baseline."""

from dataclasses import dataclass

from harness.analysis.summary import Comparison, Summary
from harness.metrics import METRICS

_GAP = ("gap", "gap_low", "gap_high")


@dataclass(frozen=True)
class Judgement:
    metrics: dict[str, float | None]  # None where this revision has no such figure
    tags: dict[str, str]


def judgements(summary: Summary) -> dict[tuple[str, str], Judgement]:
    """By dataset and model."""
    baseline = summary.baseline
    gaps = {
        (prefix, pair.dataset, pair.model): pair
        for prefix, pairs in (("", summary.comparisons), ("holdout_", summary.holdout_comparisons))
        for pair in pairs
        if pair.against == baseline
    }
    held = {score.dataset for score in summary.holdout}
    recommended = {(each.dataset, each.model) for each in summary.recommendations}
    seen = {(each.dataset, each.model) for each in summary.seen_rows}
    found = {}
    for row in summary.leaderboard:
        names = row.dataset, row.model
        metrics = {f"{row.metric}_low": row.low, f"{row.metric}_high": row.high}
        tags = {"baseline": baseline, "recommended": "yes" if names in recommended else "no"}
        for prefix in ("", "holdout_") if row.dataset in held else ("",):
            gap = gaps.get((prefix, *names))
            verdict, figures = _outcome(gap, row.folds == row.of, row.model == baseline)
            tags[f"{prefix}verdict"] = verdict
            metrics |= {prefix + name: value for name, value in zip(_GAP, figures, strict=True)}
        if names in seen:  # or it would top any table that is sorted by a score on the folds
            tags["verdict"] = "may have seen the rows"
            metrics |= dict.fromkeys([*METRICS, f"{row.metric}_std"])
        elif row.averages:  # an earlier revision may have withheld them
            metrics |= row.averages.scores | {f"{row.metric}_std": row.averages.std}
        found[names] = Judgement(metrics, tags)
    return found


def _outcome(
    gap: Comparison | None, finished: bool, is_baseline: bool
) -> tuple[str, tuple[float | None, ...]]:
    if gap:
        return gap.verdict, (gap.difference, gap.low, gap.high)
    if finished and is_baseline:  # zeros put it in its place when the gaps are sorted
        return "baseline", (0.0, 0.0, 0.0)
    return "not compared" if finished else "failed", (None, None, None)
