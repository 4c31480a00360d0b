"""The pictures of a gap's sources and of a feature's effect."""

from typing import Any

from harness.analysis.why import GapSource, Profile
from harness.report.figures import (
    GUIDE,
    label_across,
    log_scale,
    named_rows,
    new_panel,
    short,
    svgs,
)
from harness.report.view import View

_OBSERVED, _NAMED, _UNNAMED = "#1c2430", "#0072B2", "#9aa3ae"
_LONG_TAIL = 8  # the last band is this many times further out than the middle one


def sources(names: list[str], parts: list[GapSource]) -> list[str]:
    panel = named_rows(names, longest=32)
    for row, part in enumerate(parts):
        colour = _UNNAMED if part.kind == "unexplained" else _NAMED
        panel.barh(row, 100 * part.share, 0.6, color=colour, alpha=0.6)
        panel.plot([100 * part.low, 100 * part.high], [row, row], color=_OBSERVED, linewidth=1.2)
    panel.axvline(0, color="#222", linewidth=1)
    label_across(panel, "share of the gap (%)")
    return svgs(panel)


def variances(view: View, by_model: dict[str, float]) -> list[str]:
    panel = named_rows(list(by_model))
    for row, (model, variance) in enumerate(by_model.items()):
        panel.barh(row, variance, 0.6, color=view.colours[model])
    label_across(panel, "variance of a prediction")
    return svgs(panel)


def profiles(view: View, shown: list[Profile], quantity: str) -> list[str]:
    """The panels share their vertical scale, so that they can be compared."""
    panels = [_profile(view, profile, quantity) for profile in shown]
    ends = [end for panel in panels for end in panel.get_ylim()]
    for panel in panels:
        panel.set_ylim(min(ends), max(ends))
    return svgs(*panels)


def _profile(view: View, profile: Profile, quantity: str) -> Any:
    levels = [band for band in profile.bands if isinstance(band, str)]
    panel = new_panel(2.7, bottom=0.95) if levels else new_panel(2.4)
    places: list[Any] = profile.bands
    if levels:
        places = list(range(len(levels)))
        panel.set_xticks(places, [short(level, 14) for level in levels], rotation=40, ha="right")
    elif len(places) > 4 and places[-1] > _LONG_TAIL * places[len(places) // 2] and places[0] > 0:
        log_scale(panel, "x", places)
    for model, means in profile.means.items():
        panel.plot(places, means, "o" if levels else ".-", color=view.colours[model])
    if profile.observed is None:
        panel.axhline(0, **GUIDE)
    else:
        panel.plot(places, profile.observed, "x", color=_OBSERVED, markersize=6)
    what = f"probability of '{short(profile.label, 12)}'" if profile.label else "prediction"
    panel.set(xlabel=short(profile.feature, 45), ylabel=f"{quantity} {what}")
    panel.set_title(short(profile.where or "", 50))
    return panel
