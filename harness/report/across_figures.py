"""The pictures of a study of several datasets. Each stands alone, so that a paper can use it."""

import math
from itertools import cycle

import numpy as np
from matplotlib.ticker import MaxNLocator

from harness.analysis.across import Ranks, Tally, Times, Trait, Trend, Trends
from harness.analysis.comparisons import BOOSTERS
from harness.analysis.trends import positions
from harness.report.drawing import Panel, drawing
from harness.report.figures import (
    POOLED,
    label_across,
    log_axis,
    named_rows,
    new_panel,
    short,
)
from harness.report.view import MAX_DRAWN

_BAR_SPACING = 0.6  # rows
_MARKERS = "osD^vP"  # they tell models apart in black and white too
_AXES: dict[Trait, str] = {
    "rows": "rows",
    "noise": "noise (% of a constant's error that is left)",
    "categories": "categorical features (%)",
}


@drawing
def critical_difference(ranks: Ranks, colours: dict[str, str]) -> list[Panel]:
    """Demšar's diagram, but its bars come from the pairwise tests, and mark their members."""
    means = {row.model: row.mean_rank for row in ranks.models[:MAX_DRAWN]}
    groups = ranks.groups(MAX_DRAWN)
    above = _BAR_SPACING * (len(groups) + 1)
    labels = [f"{short(model)}  {mean:.2f}" for model, mean in means.items()]
    panel = named_rows(labels, max(map(len, labels)), rows_above=above)
    left, right = math.floor(min(means.values())) - 0.1, math.ceil(max(means.values())) + 0.1
    top = -0.6 - above
    for row, (model, mean) in enumerate(means.items()):
        panel.plot([left, mean, mean], [row, row, top], color=colours[model], linewidth=1)
    for place, group in enumerate(groups, 1):
        x, y = [means[model] for model in group], top + _BAR_SPACING * (place + 0.3)
        panel.plot(x, [y] * len(x), "o-", color=POOLED, linewidth=2.2, markersize=4.5)
    panel.set_xlim(left, right)
    panel.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    panel.xaxis.tick_top()
    panel.tick_params(axis="y", length=0)
    panel.spines[["left", "bottom"]].set_visible(False)
    panel.spines["top"].set_visible(True)
    panel.grid(False)
    label_across(panel, f"mean rank on {ranks.datasets} datasets (1 is best)")
    return [panel]


@drawing
def relative_errors(tallies: list[Tally], colours: dict[str, str], against: str) -> list[Panel]:
    names = ["boosters' average" if own.model == BOOSTERS else own.model for own in tallies]
    panel = named_rows(names)
    for row, own in enumerate(tallies):
        colour = colours.get(own.model, POOLED)
        panel.plot(np.array([own.low, own.high], float), [row, row], color=colour, linewidth=2.5)
        panel.plot(np.array(own.relative_error, float), row, "o", color=colour, markersize=7)
    panel.axvline(1, color="#222", linewidth=1)
    label_across(panel, f"error relative to {short(against, 24)} (lower is better)")
    return [panel]


@drawing
def pareto(times: Times, colours: dict[str, str], baseline: str) -> list[Panel]:
    frontier = times.frontier
    others = [own for own in times.models if own not in frontier]
    shown = sorted((frontier + others)[:MAX_DRAWN], key=lambda own: own.relative_error)
    legend_height = 0.19 * math.ceil(len(shown) / 2)
    panel = new_panel(2.9 + legend_height, bottom=0.6 + legend_height)
    steps = [own.total_seconds for own in frontier], [own.relative_error for own in frontier]
    panel.step(*steps, where="post", color="#777", linewidth=1, linestyle="--")
    markers = [
        panel.plot(
            own.total_seconds, own.relative_error, marker, color=colours[own.model], markersize=7
        )[0]
        for own, marker in zip(shown, cycle(_MARKERS))
    ]
    log_axis(panel, "x", [own.total_seconds for own in shown])
    panel.margins(0.1)
    panel.set(xlabel="seconds to tune and fit one fold", ylabel="relative error")
    panel.set_title(f"{short(baseline)} has an error of 1; lower left is best")
    names = [short(own.model) for own in shown]
    panel.figure.legend(markers, names, loc="lower center", ncols=2, frameon=False)
    return [panel]


@drawing
def trends(found: Trends, shown: list[Trend], baseline: str) -> list[Panel]:
    panels = [new_panel(2.6) for _ in shown]
    for panel, trend in zip(panels, shown, strict=True):
        assert trend.slope is not None
        assert trend.intercept is not None
        along = positions(trend.trait, found.leads)
        x = 10**along if trend.trait == "rows" else 100 * along
        panel.axhline(0, color="#222", linewidth=1)
        panel.plot(x, [100 * own.lead for own in found.leads], "o", color="#0072B2", alpha=0.7)
        order, line = np.argsort(x), 100 * (trend.intercept + trend.slope * along)
        style = ":" if trend.direction == "inconclusive" else "-"
        panel.plot(x[order], line[order], style, color="#D55E00")
        if trend.trait == "rows":
            log_axis(panel, "x", x)
        panel.set(xlabel=_AXES[trend.trait], ylabel="lead (points)")
        who = "Boosting" if found.model == BOOSTERS else short(found.model)
        panel.set_title(f"{who} against {short(baseline)}")
    return panels
