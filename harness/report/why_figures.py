"""The pictures of a gap's sources and of a feature's effect."""

from typing import Any

import numpy as np

from harness.analysis.why import GapSource, Profile
from harness.report.drawing import Panel, drawing
from harness.report.figures import (
    GUIDE,
    label_across,
    named_rows,
    new_panel,
    short,
)
from harness.report.view import View

_OBSERVED, _NAMED, _UNNAMED = "#1c2430", "#0072B2", "#9aa3ae"
_LONG_TAIL = 0.4  # of the axis, between two neighbouring bands


@drawing
def sources(names: list[str], parts: list[GapSource]) -> list[Panel]:
    panel = named_rows(names, longest=32)
    for row, part in enumerate(parts):
        colour = _UNNAMED if part.kind == "unexplained" else _NAMED
        panel.barh(row, 100 * part.share, 0.6, color=colour, alpha=0.6)
        panel.plot([100 * part.low, 100 * part.high], [row, row], color=_OBSERVED, linewidth=1.2)
    panel.axvline(0, color="#222", linewidth=1)
    label_across(panel, "share of the gap (%)")
    return [panel]


@drawing
def variances(view: View, by_model: dict[str, float]) -> list[Panel]:
    panel = named_rows(list(by_model))
    for row, (model, variance) in enumerate(by_model.items()):
        panel.barh(row, variance, 0.6, color=view.colours[model])
    label_across(panel, "variance of a prediction")
    return [panel]


@drawing
def outcomes(view: View, shown: list[Profile]) -> list[Panel]:
    """The panels share their vertical scale, so that they can be compared."""
    panels = [_profile(view, profile, "mean") for profile in shown]
    ends: list[float] = []
    for panel, profile in zip(panels, shown, strict=True):
        places = panel.lines[0].get_xdata()
        panel.plot(places, profile.observed, "x", color=_OBSERVED, markersize=6)
        ends += panel.get_ylim()
    for panel in panels:
        panel.set_ylim(min(ends), max(ends))
    return panels


@drawing
def errors_by_blur(view: View, profile: Profile) -> list[Panel]:
    panel = _profile(view, profile, "mean error of")
    panel.axhline(0, **GUIDE)
    panel.set_xlabel("neighbours' effects less the row's own" + " (log-odds)" * bool(profile.label))
    return [panel]


@drawing
def effects(view: View, shown: list[Profile]) -> list[Panel]:
    panels = [_profile(view, profile, "change in") for profile in shown]
    for panel in panels:
        panel.axhline(0, **GUIDE)
    return panels


def _profile(view: View, profile: Profile, quantity: str) -> Panel:
    levels = [band for band in profile.bands if isinstance(band, str)]
    panel = new_panel(2.8, bottom=1.1 if levels else 0.48)
    places: list[Any] = profile.bands
    if levels:
        places = list(range(len(levels)))
        panel.set_xticks(places, [short(level, 12) for level in levels], rotation=40, ha="right")
    elif len(places) > 4 and max(np.diff(places)) > _LONG_TAIL * np.ptp(places):
        # Evenly spaced, or one far-off band would crowd the rest together.
        labels = [f"{place:,.0f}" if abs(place) >= 1000 else f"{place:.3g}" for place in places]
        places = list(range(len(places)))
        panel.set_xticks(places[::2], labels[::2])
    for model, means in profile.means.items():
        panel.plot(places, means, "o" if levels else ".-", color=view.colours[model])
    what = f"P({short(profile.label, 10)})" if profile.label else "prediction"
    panel.set(xlabel=short(profile.feature, 45), ylabel=f"{quantity} {what}")
    panel.set_title(short(profile.where or "", 50))
    return panel
