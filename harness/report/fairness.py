"""Each protected column: what the winner and the baseline do to its groups."""

from collections.abc import Iterator

from harness.analysis.validation import Fairness, GroupOutcome, Span
from harness.metrics import METRICS
from harness.numerals import in_words
from harness.report import validation_figures
from harness.report.blocks import Badge, Block, Entry, Figure, Heading, Name, Paragraph, Table
from harness.report.rates import SCOPES, amount, observed, rate, share
from harness.report.view import View

_TWO_DECIMALS = 10.0


def sentence(view: View) -> str | None:
    """For the first screen: the lowest ratio of the model that is recommended."""
    own = [record for record in view.fairness if record.model == view.recommendation.model]
    ratios = [(r, ratio.value or 0) for r in own if (ratio := _lowest_ratio(r))]
    if not ratios:
        return None
    record = min(ratios, key=lambda pair: pair[1])[0]
    text = f"By {record.column}, {_least_accepted(record)}"
    if view.dataset.details and (decision := view.dataset.details.decision):
        cheapest = (
            f" That is with {share(record.acceptance)} accepted, at the cut-off of least cost."
        )
        return text + cheapest * (record.acceptance != decision.acceptance)
    accepted = f"the {share(record.acceptance)} least likely to be '{view.dataset.labels[1]}'"
    return f"{text} It is taken to accept {accepted}."


def section(view: View) -> Iterator[Block]:
    for column in dict.fromkeys(record.column for record in view.fairness):
        records = [record for record in view.fairness if record.column == column]
        yield Heading(f"Fairness by {column}")
        yield from _decided(view, records) if records[0].acceptance else [_scores(view, records)]
    if view.fairness:
        yield Paragraph(_what_is_measured(view, view.fairness[0]), "note")


def _lowest_ratio(record: Fairness) -> Span | None:
    return next((g.ratio for g in record.groups if g.level == record.least_accepted), None)


def _least_accepted(record: Fairness) -> str | None:
    if (ratio := _lowest_ratio(record)) is None:
        return None
    text = (
        f"{record.model} accepts '{record.least_accepted}' at "
        f"{amount(ratio, _TWO_DECIMALS)} times the rate of '{record.reference}'"
    )
    return f"{text}." if ratio.high and ratio.high < 1 else f"{text}, which could be chance."


def _miscalibrated(record: Fairness) -> Iterator[str]:
    for verdict, verb in (("underestimated", "underestimates"), ("overestimated", "overestimates")):
        fits = [(g.level, g.calibration) for g in record.groups]
        if levels := [f"'{level}'" for level, fit in fits if fit and fit.verdict == verdict]:
            yield f"{record.model} {verb} the risk of {in_words(levels)}."


def _by_group(records: list[Fairness]) -> Iterator[tuple[Fairness, GroupOutcome]]:
    for groups in zip(*(record.groups for record in records), strict=True):
        yield from zip(records, groups, strict=True)


def _decided(view: View, records: list[Fairness]) -> Iterator[Block]:
    column, lowest = records[0].column, list(filter(None, map(_least_accepted, records)))
    if findings := lowest + [text for record in records for text in _miscalibrated(record)]:
        yield Paragraph(" ".join(findings))
    caption = (
        "A group whose bar (the 95% interval) lies left of the dotted line is accepted less often "
        f"than the {share(records[0].acceptance)} of all rows. {''.join(lowest[:1])}"
    )
    legend = [record.model for record in records]
    yield Figure(validation_figures.acceptance_by_group(view, records), caption, legend)
    decisions: list[list[Entry]] = []
    scores: list[list[Entry]] = []
    for record, group in _by_group(records):
        assert group.calibration
        ratio = amount(group.ratio, _TWO_DECIMALS) or "the reference"
        errors, fit = map(rate, (group.good_refused, group.bad_accepted)), group.calibration
        place: list[Entry] = [group.level, Name(record.model)]
        decisions.append([*place, f"{group.rows:,}", rate(group.accepted), ratio, *errors])
        auc = amount(group.score, 0.5)
        scores.append([*place, auc, share(fit.predicted), observed(fit), Badge(fit.verdict)])
    good, bad = view.dataset.labels
    errors_named = [f"Of '{good}', refused", f"Of '{bad}', accepted"]
    yield Table([column, "Model", "Rows", "Accepted", "Ratio", *errors_named], decisions)
    yield Table([column, "Model", "AUC", "Predicted", "Observed", "Verdict on the risk"], scores)


def _scores(view: View, records: list[Fairness]) -> Table:
    rows: list[list[Entry]] = [
        [group.level, Name(record.model), f"{group.rows:,}", amount(group.score, view.scale or 1)]
        for record, group in _by_group(records)
    ]
    return Table([records[0].column, "Model", "Rows", METRICS[records[0].metric].label], rows)


def _what_is_measured(view: View, record: Fairness) -> str:
    text = f"Fairness is measured on {SCOPES[record.scope]}, with 95% intervals. "
    if record.acceptance:
        text += (
            f"Each model accepts the {share(record.acceptance)} of rows to which it gives the "
            f"lowest probability of '{view.dataset.labels[1]}', with one cut-off for all groups. A "
            "ratio is a group's acceptance rate over that of the most accepted group, tiny ones "
            "aside; a column's ratios hold all at once. Groups whose outcomes differ will differ "
            "in acceptance under any accurate model, so read the error rates and calibration too. "
        )
    return text + (
        "These figures describe differences in these rows. They do not show their cause, and do "
        "not say whether a model is lawful."
    )
