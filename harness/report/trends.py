"""Over several datasets: where boosting's lead over the baseline grows or shrinks."""

from collections.abc import Iterator

from harness.analysis.across import Trait, Trend, Trends
from harness.analysis.comparisons import BOOSTERS
from harness.numerals import in_words, interval, number
from harness.report import across_figures
from harness.report.blocks import Badge, Block, Entry, Figure, Heading, Paragraph, Table

_SCALE = 10  # gives two decimals
_NAMES: dict[Trait, str] = {"rows": "rows", "noise": "noise", "categories": "categorical features"}
_STEPS: dict[Trait, tuple[str, float]] = {  # in words, and along the trend's axis
    "rows": ("ten times the rows", 1.0),
    "noise": ("10 points more noise", 0.1),
    "categories": ("10 points more of the features being categorical", 0.1),
}


def sentence(found: Trends) -> str:
    subject = "Boosting's lead" if found.model == BOOSTERS else f"The lead of {found.model}"
    shown = [
        f"{trend.direction} with more {_NAMES[trend.trait]}"
        for trend in found.trends
        if trend.direction != "inconclusive"
    ]
    unknown = [_NAMES[trend.trait] for trend in found.trends if trend.direction == "inconclusive"]
    texts = [f"{subject} {in_words(shown)}."] if shown else []
    if unknown:
        what = "it" if shown else subject[0].lower() + subject[1:]
        texts.append(
            f"These {len(found.leads)} datasets cannot tell whether {what} changes with "
            f"{in_words(unknown, joint='or')}."
        )
    return " ".join(texts)


def section(found: Trends, baseline: str) -> Iterator[Block]:
    yield Heading(f"When the lead over {baseline} grows or shrinks")
    yield Paragraph(sentence(found))
    rows: list[list[Entry]] = [
        [_STEPS[trend.trait][0], _change(trend), Badge(trend.direction)] for trend in found.trends
    ]
    yield Table(["With", "The lead changes by (95% interval)", "Verdict"], rows)
    yield Paragraph(
        "Here a lead is in points, which are hundredths of the error of a constant prediction: "
        "one point is 0.005 of AUC, or 0.01 of R². Noise is how many points of error the two "
        "sides leave, on average. The intervals are wide enough to hold all three at once. "
        "Inconclusive does not mean no effect: the interval shows how large a one the data allow. "
        "Datasets differ in many ways at once, so a trend need not be a cause.",
        "note",
    )
    if drawn := [trend for trend in found.trends if trend.slope is not None]:
        caption = "Each dot is a dataset. A solid line is a trend; a dotted one could be chance."
        files = [f"lead_by_{trend.trait}" for trend in drawn]
        yield Figure(across_figures.trends(found, drawn, baseline), caption, files=files)


def _change(trend: Trend) -> str:
    if trend.slope is None or trend.low is None or trend.high is None:
        return "too few datasets are known to differ in this"
    slope, low, high = (
        100 * _STEPS[trend.trait][1] * each for each in (trend.slope, trend.low, trend.high)
    )
    return f"{number(slope, True, _SCALE)} points ({interval(low, high, True, _SCALE)})"
