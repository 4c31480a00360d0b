"""Why one model wins: a few sentences for the first screen, and a figure for each of them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from harness.analysis.why import Driver, GapDetails, GapSource
from harness.numerals import in_words
from harness.report import why_figures
from harness.report.blocks import (
    Block,
    Entry,
    Figure,
    Folded,
    Heading,
    Name,
    Paragraph,
    Shaded,
    Table,
)
from harness.report.view import View

_NAMED_SOURCES, _NAMED_DRIVERS, _LISTED_DRIVERS = 2, 3, 10
_WORTH_SAYING = 0.03  # of the gap
_SIMILAR = 1.25  # variances within this ratio
_MOST = 0.5
_TOWERING = 5  # times the next feature; many weak ones can hold its share below a half
_ARROWS = {"rising": " ↑", "falling": " ↓", "mixed": " ↕", None: ""}

_Reason = tuple[str, Callable[[], Iterable[Block]]]  # a sentence, and what draws its evidence


def sentences(view: View) -> str | None:
    return " ".join(sentence for sentence, _ in _reasons(view)) or None


def section(view: View) -> Iterator[Block]:
    if reasons := list(_reasons(view)):
        yield Heading("Why")
    for sentence, evidence in reasons:
        yield Paragraph(sentence)
        yield from evidence()


def dominant_features(views: list[View]) -> str | None:
    """That is how a partial leak looks."""
    found = [
        (view, own)
        for view in views
        if len(own := _leading_drivers(view)) >= 3
        and (own[0].share > _MOST or own[0].share > _TOWERING * own[1].share)
    ]
    if not found:
        return None
    advice = "A leak looks like this, so check that it is known before the outcome."
    if len(views) > 1:
        named = [f"{own[0].feature} ({own[0].share:.0%}) in {view.name}" for view, own in found]
        return f"One feature dominates: {in_words(named, 4)}. {advice}"
    first, second = found[0][1][:2]
    size = "most of the signal" if first.share > _MOST else "far more signal than any other"
    return (
        f"{first.feature} carries {size} in {first.model} ({first.share:.0%}, against "
        f"{second.share:.0%} for the next feature). {advice}"
    )


def _reasons(view: View) -> Iterator[_Reason]:
    details = view.dataset.details
    gap, failure = (details.gap, details.gap_failure) if details else (None, None)
    if gap and view.gap_sources:
        if all(view.dataset.models[model].learns for model in (gap.winner, gap.loser)):
            yield _bias_or_variance(view, gap), partial(_variances, view, gap)
        yield _causes(view.gap_sources), partial(_sources, view, gap)
    elif (lead := view.challenge) and lead.verdict in ("inconclusive", "equivalent"):
        pair = f"The gap between {lead.model} and {lead.against}"
        size = "too small to matter" if lead.verdict == "equivalent" else "not shown to be real"
        yield f"{pair} is {size}, so there is little to explain.", tuple
    elif failure:
        cause = Paragraph(f"{failure.task}: {failure.error}", "note")
        yield "The gap is not explained, because a job that traces it failed.", lambda: [cause]
    elif lead and view.recommendation.scope == "holdout" and _leading_drivers(view):
        yield (
            "The gap is not explained: only the holdout shows it, and tracing needs the folds.",
            tuple,
        )
    if drivers := _leading_drivers(view):
        yield _relies_on(drivers), partial(_drivers, view, drivers)


def _bias_or_variance(view: View, gap: GapDetails) -> str:
    part = next((source for source in view.gap_sources if source.kind == "variance"), None)
    own, other = gap.variances[gap.winner], gap.variances[gap.loser]
    if part is None or part.share < _WORTH_SAYING:
        varies = "vary about as much as"
        if max(own, other) > _SIMILAR * min(own, other):
            varies = "vary more than" if own > other else "vary less than"
        return (
            f"{gap.winner} wins by lower bias, not lower variance: its predictions {varies} "
            f"those of {gap.loser} from one training sample to the next."
        )
    size = "only " * (part.share < _MOST) + _share(part)
    mainly = "mainly" if part.low > _MOST or part.high < _MOST else "probably"
    return (
        f"{gap.winner} wins {mainly} by lower {'variance' if part.share > _MOST else 'bias'}: "
        f"{size} of the gap comes from {gap.loser} varying more from one training sample "
        "to the next."
    )


def _causes(sources: list[GapSource]) -> str:
    named = [s for s in sources if s.kind in ("scale", "curve", "interaction", "smoothing")]
    named = [source for source in named if source.share >= _WORTH_SAYING and source.low > 0]
    loser, said = sources[0].against, named[:_NAMED_SOURCES]
    text = "No single feature or pair is shown to stand out"
    if said:
        faults = [f"{_fault(source)} ({source.share:.0%})" for source in said]
        faults[0] = f"{faults[0][:-1]} of the gap)"
        if all(source.kind != "smoothing" for source in said):
            faults[1:] = [fault.removeprefix("misses ") for fault in faults[1:]]
        text = f"{loser} {in_words(faults)}"
    others = sum(s.share for s in sources[:-1] if s.kind != "variance" and s not in said)
    text += f"; smaller effects make up {others:.0%}" if others >= _WORTH_SAYING else ""
    rest = sources[-1].share
    if rest < -_WORTH_SAYING:
        return f"{text}; put right, it would more than close the gap."
    return f"{text}, and {max(rest, 0):.0%} is unexplained."


def _fault(source: GapSource) -> str:
    match source.kind:
        case "curve":
            return f"misses the shape of {source.features[0]}'s effect"
        case "interaction":
            return f"misses an interaction of {source.features[0]} with {source.features[1]}"
        case "smoothing":
            where = f" in {in_words(source.features, 3)}" if source.features else ""
            return f"averages over rows that differ too much{where}"
    return "misses the right scale for its scores"


def _name(source: GapSource) -> str:
    names = {
        "small_effects": "other features and pairs",
        "smoothing": "smoothing",
        "curve": f"shape of {''.join(source.features)}",
    }
    return names.get(source.kind) or " × ".join(source.features) or source.kind


def _share(source: GapSource) -> str:
    return f"{source.share:.0%} ({source.low:.0%} to {source.high:.0%})".replace("-", "−")


def _variances(view: View, gap: GapDetails) -> Iterator[Block]:
    caption = (
        "The model with the longer bar depends more on which rows it was trained on. Each was "
        "refitted on two disjoint halves of one fold's training rows, and the two fits compared."
    )
    yield Figure(why_figures.variances(view, gap.variances), caption)


def _sources(view: View, gap: GapDetails) -> Iterator[Block]:
    sources, names = view.gap_sources, list(map(_name, view.gap_sources))
    caption = (
        f"Each bar is what {gap.loser} would recover of the gap from that one correction, with its "
        "95% interval. The parts add up to 100%; a negative one is ground that it would lose."
    )
    yield Figure(why_figures.sources(names, sources), caption)
    rows = [[name, _share(source)] for name, source in zip(names, sources, strict=True)]
    header = ["Source", "Share of the gap"]
    yield Folded("The sources, as a table", [Table(header, rows)])
    drawn = [pair for pair in zip(sources, gap.outcomes, strict=True) if pair[1]]
    for source, profiles in drawn[:_NAMED_SOURCES]:
        if source.kind == "smoothing":
            panels = why_figures.errors_by_blur(view, profiles[0])
            caption = (
                "A forest predicts a row by averaging its neighbours, the training rows that share "
                "its leaves. To the right, the neighbours' features point to a higher outcome than "
                f"the row's own. Look for the error of {gap.loser} rising more steeply with that "
                f"than the error of {gap.winner}."
            )
        else:
            panels = why_figures.outcomes(view, profiles)
            caption = (
                f"{gap.loser} {_fault(source)}: look for where its mean held-out prediction "
                f"strays further than that of {gap.winner} from the observed outcome (crosses)."
            )
        yield Figure(panels, caption, [gap.winner, gap.loser])


def _leading_drivers(view: View) -> list[Driver]:
    """Those of the best model that has any."""
    return next((view.drivers[model] for model in view.ranked if model in view.drivers), [])


def _relies_on(drivers: list[Driver]) -> str:
    named = [f"{each.feature} ({each.share:.0%})" for each in drivers[:_NAMED_DRIVERS]]
    level = [
        each.feature
        for each in drivers[_NAMED_DRIVERS:]
        if each.best_rank and each.best_rank <= _NAMED_DRIVERS and each.share >= _WORTH_SAYING
    ]
    close = f", with {in_words(level, 2)} too close to tell apart" if level else ""
    return f"{drivers[0].model} relies most on {in_words(named)}{close}."


def _rank(driver: Driver) -> str:
    places = dict.fromkeys(filter(None, [driver.best_rank, driver.worst_rank]))
    return "–".join(map(str, places))


def _drivers(view: View, leading: list[Driver]) -> Iterator[Block]:
    models = [model for model in view.drawn if model in view.drivers]
    found = {(each.model, each.feature): each for m in models for each in view.drivers[m]}

    def entry(driver: Driver | None) -> Entry:
        if driver is None:
            return ""
        text = f"{driver.share:.0%}{_ARROWS[driver.direction]}"
        return Shaded(text, min(1.0, driver.share / leading[0].share))

    rows: list[list[Entry]] = [
        [each.feature, _rank(each), *(entry(found.get((m, each.feature))) for m in models)]
        for each in leading[:_LISTED_DRIVERS]
    ]
    yield Table(["Feature", "Rank", *map(Name, models)], rows)
    yield Paragraph(
        "Each feature's share of the contributions (Shapley values) to held-out predictions. As it "
        "rises, the prediction rises (↑), falls (↓) or does both (↕). The rank is in "
        f"{leading[0].model}, and a range is a tie: another seed may order those features "
        "differently.",
        "note",
    )
    if view.dataset.details and (curves := view.dataset.details.effects):
        caption = (
            "How far each feature moves a prediction from the average. Where the curves part, the "
            "models have learned different things."
        )
        legend = list(dict.fromkeys(model for curve in curves for model in curve.means))
        yield Figure(why_figures.effects(view, curves), caption, legend)
