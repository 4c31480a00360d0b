"""The report's pictures, as inline SVG. Margins are fixed: automatic layout doubles the time.

Each panel is its own SVG, so that a page can set them side by side or, on a phone, in a column.
"""

from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from harness.analysis.summary import (
    BiasVariance,
    Curves,
    Lead,
    ModelDecisions,
    Period,
    SweepScore,
)
from harness.metrics import METRICS
from harness.report.drawing import Panel, drawing
from harness.report.view import MAX_DRAWN, View

GUIDE = {"color": "#555", "linewidth": 0.9, "linestyle": ":"}
_WIDTH = 4.3  # inches; on a phone, text of 9 points is then over 10 pixels high
POOLED = "#1c2430"


def new_panel(height: float = 2.7, left: float = 0.7, bottom: float = 0.48) -> Panel:
    figure = matplotlib.figure.Figure((_WIDTH, height))
    figure.subplots_adjust(left / _WIDTH, bottom / height, 0.96, 1 - 0.25 / height)
    panel = figure.add_subplot()
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(_tick))
    return panel


def _tick(value: float, _: object) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size * (10 if suffix == "k" else 1):
            return f"{value / size:.4g}{suffix}".replace("-", "−")
    return f"{value:.4g}".replace("-", "−")


def log_axis(panel: Panel, side: str, values: Any) -> None:
    if max(values) < 10 * min(values):
        return
    getattr(panel, f"set_{side}scale")("log")
    axis = getattr(panel, f"{side}axis")
    narrow = max(values) < 60 * min(values)
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if narrow else (1,)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_tick))


def short(name: str, longest: int = 20) -> str:
    return name if len(name) <= longest else f"{name[: longest - 1]}…"


def named_rows(names: list[str], longest: int = 20, rows_above: float = 0) -> Panel:
    names = [short(name, longest) for name in names]
    left = 0.25 + 0.072 * max(map(len, names))
    row_height = min(0.26, max(0.15, 1.6 / len(names)))
    panel = new_panel(0.8 + row_height * (len(names) + rows_above), left)
    panel.set_yticks(range(len(names)), names)
    panel.set_ylim(len(names) - 0.4, -0.6 - rows_above)
    panel.grid(False, axis="y")
    return panel


@drawing
def leads(view: View, margin: float | None) -> list[Panel]:
    gaps, pooled = view.deciding_gaps, view.deciding_pooled
    rows = [(model, gap, view.colours[model]) for model, gap in gaps.items()][:MAX_DRAWN]
    rows += [("boosters' average", pooled, POOLED)] if pooled else []
    panel = named_rows([name for name, _, _ in rows])
    for row, (_, gap, colour) in enumerate(rows):
        _draw_lead(panel, row, gap.lead(view.metric.sign), colour)
    panel.axvline(0, color="#222", linewidth=1)
    if margin:
        panel.axvspan(-margin, margin, color="#0000000f", linewidth=0)
    where = "holdout " * view.rests_on_holdout
    label_across(panel, f"lead in {where}{view.metric.label} over {short(view.baseline)}")
    return [panel]


def _draw_lead(panel: Panel, row: int, lead: Lead, colour: str) -> None:
    panel.plot([lead.low, lead.high], [row, row], color=colour, linewidth=2.5)
    panel.plot(lead.value, row, "o", color=colour, markersize=7)


def label_across(panel: Panel, text: str) -> None:
    """Aligned right, since long names leave a panel narrower than its label."""
    panel.set_xlabel(text, loc="right")


@drawing
def curves(view: View, by_model: dict[str, Curves]) -> list[Panel]:
    panels = [new_panel(2.3) for _ in by_model]
    for panel, (model, curve) in zip(panels, by_model.items(), strict=True):
        rounds, colour = curve.rounds, view.colours[model]
        panel.plot(rounds, np.array(curve.train, float), "--", color=colour, linewidth=1)
        panel.plot(rounds, np.array(curve.validation, float), color=colour)
        panel.axvline(curve.chosen, **GUIDE)
        log_axis(panel, "x", rounds)
        panel.set(title=short(model), xlabel="rounds", ylabel=METRICS[curve.metric].label)
    return panels


@drawing
def fit_quality(view: View) -> list[Panel]:
    task = view.dataset.task
    first, *second = (new_panel() for _ in range(1 if task == "multiclass" else 2))
    for model, details in view.drawn.items():
        colour, bins = view.colours[model], details.calibration
        offset = np.array(bins.predicted) * (task == "regression")
        first.plot(bins.predicted, bins.observed - offset, "o-", color=colour)
        if details.roc:
            second[0].plot(details.roc.alarms, details.roc.hits, color=colour)
        elif task == "regression":
            second[0].plot(bins.predicted, bins.spread, "o-", color=colour)
    if task == "regression":
        first.axhline(0, **GUIDE)
        first.set(title="Mean residual", xlabel="prediction", ylabel="actual minus predicted")
        second[0].set(title="Size of residuals", xlabel="prediction", ylabel="RMSE")
        return [first, *second]
    corner = first.get_xlim()[0]
    first.axline((corner, corner), slope=1, **GUIDE)
    labels = (
        ("predicted probability", "observed share")
        if task == "binary"
        else ("confidence", "accuracy")
    )
    first.set(title="Calibration", xlabel=labels[0], ylabel=labels[1])
    for panel in second:
        panel.axline((0, 0), slope=1, **GUIDE)
        panel.set(title="ROC", xlabel="false positive rate", ylabel="true positive rate")
    return [first, *second]


@drawing
def score_against_time(view: View) -> list[Panel]:
    panels = [new_panel(), new_panel()]
    for panel, (key, label) in zip(
        panels, (("fit_seconds", "fit"), ("predict_seconds", "predict")), strict=True
    ):
        times = [max(getattr(view.ranked[model], key), 1e-5) for model in view.drawn]
        for model, time in zip(view.drawn, times, strict=True):
            panel.plot(time, view.ranked[model].mean, "o", color=view.colours[model], markersize=8)
        log_axis(panel, "x", times)
        panel.set(xlabel=f"seconds to {label} one fold", ylabel=view.metric.label)
        panel.margins(0.12)
    return panels


@drawing
def bias_variance(view: View, records: list[BiasVariance]) -> list[Panel]:
    panel = named_rows([record.model for record in records])
    known = records[0].true_bias is not None
    for row, record in enumerate(records):
        bias, colour = record.true_bias if known else record.bias, view.colours[record.model]
        panel.barh(row, bias, 0.65, color=colour)
        panel.barh(row, record.variance, 0.65, left=bias, color=colour, alpha=0.35)
    label_across(panel, f"{'bias²' if known else 'bias² plus noise'} (solid) and variance (pale)")
    return [panel]


@drawing
def sweep(view: View, over: str, records: list[SweepScore], with_costs: bool) -> list[Panel]:
    values: list[Any] = list(dict.fromkeys(record.value for record in records))
    numeric = all(type(value) in (int, float) for value in values)
    if over == "train_size" and min(values) <= 1 < max(values):
        numeric = False  # shares and counts have no common axis
    panels = [new_panel() for _ in range(3 if with_costs else 1)]
    quantities = (
        ("score", view.metric.label),
        ("rounds", "rounds"),
        ("fit_seconds", "seconds to fit"),
    )
    for panel, (key, label) in zip(panels, quantities, strict=False):
        for model in dict.fromkeys(record.model for record in records):
            own = [record for record in records if record.model == model]
            own = sorted(own, key=lambda record: float(record.value or 0)) if numeric else own
            x = [record.value if numeric else values.index(record.value) for record in own]
            panel.plot(x, [getattr(record, key) for record in own], "o-", color=view.colours[model])
            if key == "score":
                lows, highs = ([getattr(record, end) for record in own] for end in ("low", "high"))
                panel.fill_between(
                    x, lows, highs, color=view.colours[model], alpha=0.1, linewidth=0
                )
        if not numeric:
            panel.set_xticks(range(len(values)), map(str, values))
        elif min(values) > 0:
            log_axis(panel, "x", values)
        if key != "score" and min(heights := [getattr(r, key) for r in records]) > 0:
            log_axis(panel, "y", heights)
        panel.set(xlabel=over, title=label)
    return panels


@drawing
def periods(view: View, records: list[Period]) -> list[Panel]:
    panel = new_panel(2.9, bottom=0.75)
    for model in view.standing[:MAX_DRAWN]:
        scores = np.array([record.scores.get(model) for record in records], float)
        panel.plot(scores, "o-", color=view.colours[model])
    panel.set_xticks(range(len(records)), [r.period for r in records], rotation=45, ha="right")
    if held := sum(record.scope == "holdout" for record in records):
        panel.axvspan(len(records) - held - 0.5, len(records) - 0.5, color="#0000000f", linewidth=0)
    panel.set_ylabel(view.metric.label)
    return [panel]


@drawing
def acceptance(view: View, records: list[ModelDecisions]) -> list[Panel]:
    panel = new_panel()
    for record in records[:MAX_DRAWN]:
        points = np.array([[point.share, point.bad_rate] for point in record.curve], float)
        panel.plot(*(100 * points.T), "o-", color=view.colours[record.model])
    panel.set(xlabel="accepted (%)", ylabel="bad rate among the accepted (%)")
    return [panel]
