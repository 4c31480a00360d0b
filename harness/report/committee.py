"""What a model committee asks: the holdout, time, segments, and what changes for the business."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from harness.analysis.summary import Cases, Decisions, Details, Period, SegmentScore
from harness.numerals import number, p_value, percent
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
from harness.spec.knobs import Params

_UNFOLDED_ROWS = 12
_SCOPES = {"cv": "the folds", "holdout": "the holdout"}


def holdout(view: View) -> Iterator[Block]:
    if not view.holdout:
        return
    rows: list[list[Entry]] = []
    for model, row in view.holdout.items():
        gap = view.holdout_gaps.get(model)
        compared: list[Entry] = (
            [view.lead(gap), p_value(gap.p), Badge(gap.verdict)] if gap else [""] * 3
        )
        rows.append(
            [
                Name(model),
                view.number(row.score),
                view.interval(row.low, row.high),
                *compared,
            ]
        )
    looks = view.dataset.holdout_looks
    yield Heading("On the holdout")
    yield Table(
        ["Model", view.metric.label, "95% interval", f"Lead over {view.baseline}", "p", "Verdict"],
        rows,
    )
    yield Paragraph(
        f"Each model was tuned and fitted without these {row.n:,} rows. The intervals describe "
        "these very models. "
        + ("1 spec has" if looks == 1 else f"{looks} different specs have")
        + " been scored on this holdout from this results folder"
        + ("." if looks == 1 else ", so the best of their results flatters."),
        "note",
    )
    finals = Table(
        ["Model scored and exported", "Parameters", "SHA-256 of model.joblib"],
        [
            [Name(model), params_text(row.params), row.sha256]
            for model, row in view.holdout.items()
            if view.dataset.models[model].learns
        ],
    )
    yield Folded("The models that met the holdout", [finals])


def params_text(params: Params) -> str:
    return ", ".join(
        f"{k} {v:.3g}" if isinstance(v, float) else f"{k} {v}" for k, v in params.items()
    )


def business(view: View, decision: Decisions) -> Iterator[Block]:
    if not decision.models:
        return
    records, costs, rate = decision.models, decision.costs, f"{decision.acceptance:.0%}"
    yield Heading("What changes for the business")
    rows: list[list[Entry]] = []
    for r in records:
        accepted = r.at_acceptance
        rows.append(
            [
                Name(r.model),
                number(r.gini, like=0.5),
                percent(accepted.share),
                percent(accepted.bad_rate),
            ]
        )
        rows[-1] += [number(r.cost), percent(r.at_least_cost.share)] if r.at_least_cost else []
    priced = ["Expected cost per case", "Accepted at that cost"] if costs else []
    yield Table(["Model", "Gini", f"Accepted, aiming at {rate}", "Bad rate", *priced], rows)
    source = "the cross-validation's predictions" if decision.scope == "holdout" else "other folds"
    text = (
        f"On {_SCOPES[decision.scope]}, with '{view.dataset.labels[1]}' as the bad outcome. "
        f"Thresholds were chosen on {source}, so acceptance can miss its aim."
    )
    if costs:
        text += (
            f" Accepting a bad case costs {costs.false_negative:g}, and refusing a good one "
            f"{costs.false_positive:g}."
        )
    yield Paragraph(text, "note")
    safest = min(records, key=lambda record: record.at_acceptance.bad_rate or 0)
    yield Figure(
        figures.acceptance(view, records),
        "At any share accepted, the lower line takes on fewer bad cases. Aiming at "
        f"{rate}, {safest.model} has the lowest bad rate, "
        f"{percent(safest.at_acceptance.bad_rate)}.",
        [r.model for r in records],
    )

    def swapped(group: Cases | None) -> list[Entry]:
        assert group
        return [f"{group.rows:,}", f"{group.bad:,} ({percent(group.bad_rate)})"]

    if swaps := [r for r in records if r.swap_in and r.model != view.baseline]:
        yield Table(
            [
                f"Swap set against {view.baseline}",
                "Newly accepted",
                "Of those, bad",
                "Newly refused",
                "Of those, bad",
            ],
            [[Name(r.model), *swapped(r.swap_in), *swapped(r.swap_out)] for r in swaps],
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
        yield Heading(f"Segments, on {_SCOPES[scope]}")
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
            "fitted before it." + " The holdout is shaded." * bool(view.holdout)
        )
        yield Figure(figures.periods(view, periods), caption, list(view.drawn))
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
