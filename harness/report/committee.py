"""What a model committee asks: the holdout, each sample's scores, segments and stability."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from harness.analysis.summary import Details, Period, SegmentScore
from harness.metrics import METRICS
from harness.numerals import in_words, number, score_scale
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
from harness.report.evidence import judged, other_pairs
from harness.report.rates import SCOPES
from harness.report.view import MAX_DRAWN, View
from harness.spec.knobs import Params

_UNFOLDED_ROWS = 12
_SIDE_BY_SIDE = ("gini", "ks", "log_loss", "brier", "auc", "rmse", "mae", "r2")


def holdout(view: View) -> Iterator[Block]:
    if not view.holdout:
        return
    rows: list[list[Entry]] = []
    for model, row in view.holdout.items():
        compared = judged(view, gap) if (gap := view.holdout_gaps.get(model)) else ["", "", ""]
        score = view.number(row.score), view.interval(row.low, row.high)
        rows.append([Name(model), *score, *compared])
    if view.holdout_pooled:
        rows.append(["The boosters on average", "", "", *judged(view, view.holdout_pooled)])
    outside = [model for model in view.holdout if not view.dataset.models[model].learns]
    unchecked = f" That {in_words(outside)} never saw them is taken on trust." * bool(outside)
    looks = view.dataset.holdout_looks
    yield Heading("On the holdout")
    yield Table(
        ["Model", view.metric.label, "95% interval", f"Lead over {view.baseline}", "p", "Verdict"],
        rows,
    )
    yield Paragraph(
        f"No model here was tuned or fitted on these {row.n:,} rows.{unchecked} The intervals "
        "describe these very models, and hold all at once, so picking the best is safe. "
        + ("1 spec has" if looks == 1 else f"{looks} different specs have")
        + " been scored on this holdout from this results folder"
        + ("." if looks == 1 else ", so the best of their results flatters."),
        "note",
    )
    yield from other_pairs(view, view.holdout_pairs)
    finals = Table(
        ["Model scored and exported", "Parameters", "SHA-256 of model.joblib"],
        [
            [Name(model), params_text(row.params), row.sha256]
            for model, row in view.holdout.items()
            if view.dataset.models[model].learns
        ],
    )
    if finals.rows:
        yield Folded("The models that met the holdout", [finals])


def side_by_side(view: View) -> Iterator[Block]:
    if not view.samples:
        return
    main, header = view.metric.name, ["Development", "Cross-validated", "Holdout"]
    rows: list[list[Entry]] = []
    others: list[list[Entry]] = []
    for metric, records in groupby(view.samples, lambda record: record.metric):
        own = list(records)
        like = view.scale if metric == main else score_scale(own[0].holdout, METRICS[metric].sign)
        for r in own:
            scores = [number(s, like=like) for s in (r.development, r.cross_validated, r.holdout)]
            scores[1] = "may have seen the rows" if r.model in view.seen else scores[1]
            if metric == main:
                cv, held = view.board[r.model], view.holdout[r.model]
                for place, low, high in ((1, cv.low, cv.high), (2, held.low, held.high)):
                    scores[place] += "" if low is None else f" ({view.interval(low, high)})"
                rows.append([Name(r.model), *scores])
            elif metric in _SIDE_BY_SIDE:
                others.append([METRICS[metric].label, Name(r.model), *scores])
    yield Heading("Development, cross-validated and holdout scores")
    yield Table([view.metric.label, *header], rows)
    yield Paragraph(
        "The development score is the final model's on the very rows that it was fitted to, so it "
        "is no test and has no interval. A fall from there to the cross-validated score is "
        "overfitting. A further fall to the holdout, beyond the 95% intervals, is drift.",
        "note",
    )
    yield Folded("The same in other metrics", [Table(["Metric", "Model", *header], others)])


def params_text(params: Params) -> str:
    return ", ".join(
        f"{k} {v:.3g}" if isinstance(v, float) else f"{k} {v}" for k, v in params.items()
    )


def segments(view: View, scores: list[SegmentScore]) -> Iterator[Block]:
    for scope, records in groupby(scores, lambda record: record.scope):
        rows: list[list[Entry]] = []
        for r in records:
            place = [f"{r.column}: {r.level}", f"{r.rows:,}"]
            score = f"{view.number(r.score)} ({view.interval(r.low, r.high)})"
            gap: list[Entry] = [view.lead(r.gap), Badge(r.gap.verdict)] if r.gap else ["", ""]
            rows.append([*place, Name(r.model), score, *gap])
        table = Table(
            [
                "Segment",
                "Rows",
                "Model",
                view.metric.label,
                f"Lead over {view.baseline}",
                "Verdict",
            ],
            rows,
        )
        yield Heading(f"Segments, on {SCOPES[scope]}")
        yield table if len(rows) <= _UNFOLDED_ROWS else Folded(f"All {len(rows)} scores", [table])


def _best(view: View, period: Period) -> str:
    known = {m: s for m, s in period.scores.items() if s is not None and not math.isnan(s)}
    return max(known, key=lambda model: view.metric.sign * known[model], default="No model")


def stability(view: View, details: Details) -> Iterator[Block]:
    if periods := details.periods:
        yield Heading("Scores by period", only_figures=True)
        leader, wins = Counter(_best(view, period) for period in periods).most_common(1)[0]
        caption = (
            f"{leader} scores best in {wins} of {len(periods)} periods, each scored by models "
            "that had not seen it." + " The holdout is shaded." * bool(view.holdout)
        )
        yield Figure(figures.periods(view, periods), caption, view.standing[:MAX_DRAWN])
    if drift := details.drift:
        features = sorted(drift.features.items(), key=lambda item: -item[1])[:10]
        named = [(f"score of {model}", psi) for model, psi in drift.scores.items()] + features
        yield Heading("Stability from training to holdout")
        yield Table(
            ["Score or feature", "PSI", "Shift"],
            [
                [
                    name,
                    f"{psi:.3f}",
                    "large" if psi > 0.25 else "moderate" if psi > 0.1 else "small",
                ]
                for name, psi in named
            ],
        )
        yield Paragraph(
            "By custom, a PSI above 0.1 is a moderate shift and above 0.25 a large one. Up to ten "
            "features are shown, the least stable first.",
            "note",
        )
