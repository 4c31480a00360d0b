"""The report's pictures, as inline SVG. Margins are fixed: automatic layout doubles the time."""

import io
import math
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from harness.analysis.summary import BiasVariance, Curves, ModelDecisions, Period, SweepScore
from harness.metrics import METRICS
from harness.report.view import MAX_DRAWN, View

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "harness",
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
}
_GUIDE = {"color": "#555", "linewidth": 0.9, "linestyle": ":"}
_WIDTH = 9.6


def _panels(
    count: int, height: float = 2.9, columns: int = 2, left: float = 0.8, width: float = _WIDTH
) -> tuple[Any, list[Any]]:
    rows = math.ceil(count / columns)
    total = height * rows
    figure = matplotlib.figure.Figure((width, total))
    margins = {"left": left / width, "right": 0.985, "bottom": 0.5 / total, "top": 1 - 0.25 / total}
    grid = figure.add_gridspec(rows, columns, wspace=0.12 * columns, hspace=0.55, **margins)
    panels = [figure.add_subplot(grid[index]) for index in range(count)]
    for axis in (axis for panel in panels for axis in (panel.xaxis, panel.yaxis)):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(_tick))
    return figure, panels


def _tick(value: float, _: object) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size * (10 if suffix == "k" else 1):
            return f"{value / size:.4g}{suffix}".replace("-", "−")
    return f"{value:.4g}".replace("-", "−")


def _log(panel: Any, side: str, values: Any) -> None:
    if max(values) < 10 * min(values):
        return
    getattr(panel, f"set_{side}scale")("log")
    axis = getattr(panel, f"{side}axis")
    narrow = max(values) < 60 * min(values)
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if narrow else (1,)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_tick))


def _svg(figure: Any) -> str:
    figure.savefig(
        text := io.StringIO(),
        format="svg",
        metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")),
    )
    return text.getvalue()[text.getvalue().index("<svg") :]


def _short(name: str) -> str:
    return name if len(name) <= 22 else f"{name[:21]}…"


def _named_rows(names: list[str], width: float, extra: float = 0.9) -> tuple[Any, Any]:
    left = 0.3 + 0.075 * max(len(_short(name)) for name in names)
    figure, (panel,) = _panels(1, extra + min(0.3, 2.4 / len(names)) * len(names), 1, left, width)
    panel.set_yticks(range(len(names)), map(_short, names))
    panel.set_ylim(len(names) - 0.4, -0.6)
    panel.grid(False, axis="y")
    return figure, panel


def gaps(view: View, margin: float | None) -> str:
    shown = dict(list(view.gaps.items())[:MAX_DRAWN])
    figure, panel = _named_rows(list(shown), width=5.0)
    for row, (model, gap) in enumerate(shown.items()):
        panel.plot([gap.low, gap.high], [row, row], color=view.colours[model], linewidth=2.5)
        panel.plot(gap.difference, row, "o", color=view.colours[model], markersize=7)
    panel.axvline(0, color="#222", linewidth=1)
    if margin:
        panel.axvspan(-margin, margin, color="#0000000f", linewidth=0)
    better = "right" if view.metric.sign > 0 else "left"
    panel.set_xlabel(
        f"{view.metric.label} minus that of {_short(view.baseline)} ({better} is better)"
    )
    return _svg(figure)


def curves(view: View, by_model: dict[str, Curves]) -> str:
    figure, panels = _panels(len(by_model), 2.2, columns=3)
    for panel, (model, curve) in zip(panels, by_model.items(), strict=True):
        rounds, colour = curve.rounds, view.colours[model]
        panel.plot(rounds, np.array(curve.train, float), "--", color=colour, linewidth=1)
        panel.plot(rounds, np.array(curve.validation, float), color=colour)
        panel.axvline(curve.chosen, **_GUIDE)
        _log(panel, "x", rounds)
        panel.set(title=f"{_short(model)}: {curve.chosen} chosen", xlabel="rounds")
    for panel, curve in list(zip(panels, by_model.values(), strict=True))[::3]:
        panel.set_ylabel(METRICS[curve.metric].label)
    return _svg(figure)


def fit_quality(view: View) -> str:
    task = view.dataset.task
    figure, (first, *second) = _panels(1 if task == "multiclass" else 2)
    for model, details in view.drawn.items():
        colour, bins = view.colours[model], details.calibration
        offset = np.array(bins.predicted) * (task == "regression")
        first.plot(bins.predicted, bins.observed - offset, "o-", color=colour)
        if details.roc:
            second[0].plot(details.roc.alarms, details.roc.hits, color=colour)
        elif task == "regression":
            second[0].plot(bins.predicted, bins.spread, "o-", color=colour)
    if task == "regression":
        first.axhline(0, **_GUIDE)
        first.set(title="Mean residual", xlabel="prediction", ylabel="actual minus predicted")
        second[0].set(title="Size of residuals", xlabel="prediction", ylabel="RMSE")
        return _svg(figure)
    corner = first.get_xlim()[0]
    first.axline((corner, corner), slope=1, **_GUIDE)
    labels = (
        ("predicted probability", "observed share")
        if task == "binary"
        else ("confidence", "accuracy")
    )
    first.set(title="Calibration", xlabel=labels[0], ylabel=labels[1])
    for panel in second:
        panel.axline((0, 0), slope=1, **_GUIDE)
        panel.set(title="ROC", xlabel="false positive rate", ylabel="true positive rate")
    return _svg(figure)


def score_against_time(view: View) -> str:
    figure, panels = _panels(2, 2.6)
    for panel, (key, label) in zip(
        panels, (("fit_seconds", "fit"), ("predict_seconds", "predict")), strict=True
    ):
        times = [max(getattr(view.ranked[model], key), 1e-5) for model in view.drawn]
        for model, time in zip(view.drawn, times, strict=True):
            panel.plot(time, view.ranked[model].mean, "o", color=view.colours[model], markersize=8)
        _log(panel, "x", times)
        panel.set(xlabel=f"seconds to {label} one fold", ylabel=view.metric.label)
        panel.margins(0.12)
    return _svg(figure)


def bias_variance(view: View, records: list[BiasVariance]) -> str:
    figure, panel = _named_rows([record.model for record in records], width=_WIDTH)
    known = records[0].true_bias is not None
    for row, record in enumerate(records):
        bias, colour = record.true_bias if known else record.bias, view.colours[record.model]
        panel.barh(row, bias, 0.65, color=colour)
        panel.barh(row, record.variance, 0.65, left=bias, color=colour, alpha=0.35)
    panel.set_xlabel(f"{'bias²' if known else 'bias² plus noise'} (solid) and variance (pale)")
    return _svg(figure)


def sweep(view: View, over: str, records: list[SweepScore]) -> str:
    values: list[Any] = list(dict.fromkeys(record.value for record in records))
    numeric = all(type(value) in (int, float) for value in values)
    figure, panels = _panels(3, columns=3)
    quantities = (
        ("score", view.metric.label),
        ("rounds", "rounds"),
        ("fit_seconds", "seconds to fit"),
    )
    for panel, (key, label) in zip(panels, quantities, strict=True):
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
            _log(panel, "x", values)
        if key != "score" and min(heights := [getattr(r, key) for r in records]) > 0:
            _log(panel, "y", heights)
        panel.set(xlabel=over, title=label)
    return _svg(figure)


def periods(view: View, records: list[Period]) -> str:
    figure, (panel,) = _panels(1, 2.6, columns=1)
    for model in view.drawn:
        scores = np.array([record.scores.get(model) for record in records], float)
        panel.plot(scores, "o-", color=view.colours[model])
    labels = [f"{record.period}\n{record.rows:,} rows" for record in records]
    panel.set_xticks(range(len(records)), labels, fontsize=7.5)
    if held := sum(record.scope == "holdout" for record in records):
        panel.axvspan(len(records) - held - 0.5, len(records) - 0.5, color="#0000000f", linewidth=0)
    panel.set_ylabel(view.metric.label)
    return _svg(figure)


def acceptance(view: View, records: list[ModelDecisions]) -> str:
    figure, (panel,) = _panels(1, 2.8, columns=1)
    for record in records[:MAX_DRAWN]:
        points = np.array([[point.share, point.bad_rate] for point in record.curve], float)
        panel.plot(*(100 * points.T), "o-", color=view.colours[record.model])
    panel.set(xlabel="accepted (%)", ylabel="bad rate among the accepted (%)")
    return _svg(figure)
