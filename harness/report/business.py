"""What changes for the business. Each table has one cut-off, and says which."""

from collections.abc import Iterator

from harness.analysis.summary import Cases, Decisions, Lead, ModelDecisions
from harness.analysis.validation import Gain, Span
from harness.numerals import in_words, number
from harness.report import figures
from harness.report.blocks import Badge, Block, Entry, Figure, Heading, Name, Paragraph, Table
from harness.report.rates import SCOPES, amount, rate, share
from harness.report.view import MAX_DRAWN, View, lead_text
from harness.spec.schema import Costs

_TWO_DECIMALS = 10.0


def sentence(view: View) -> str | None:
    """For the first screen."""
    decision = view.dataset.details.decision if view.dataset.details else None
    records = {record.model: record for record in decision.models} if decision else {}
    own = records.get(view.challenge.model) if view.challenge else None
    if decision is None or own is None or own.fewer_bad is None:
        return None
    theirs = records[view.baseline].at_acceptance
    doubt = ", which could be chance" * (own.fewer_bad.verdict == "inconclusive")
    return (
        f"Accepting {share(decision.acceptance)}, {own.model} has a bad rate of "
        f"{share(own.at_acceptance.bad_rate)} against {share(theirs.bad_rate)}{doubt}."
    )


def section(view: View, decision: Decisions) -> Iterator[Block]:
    if not (records := decision.models):
        return
    yield Heading("What changes for the business")
    volume = f"the {share(decision.acceptance)} of these rows that it thinks safest"
    if not decision.equal_volume:
        volume = f"the rows under a cut-off that aimed at {share(decision.acceptance)}"
    yield Paragraph(
        f"On {SCOPES[decision.scope]}, with '{view.dataset.labels[1]}' as the bad outcome, each "
        f"model accepts {volume}. Brackets hold 95% intervals."
    )
    yield _approvals(view, records)
    safest = min(records, key=lambda record: record.at_acceptance.bad_rate or 0)
    conclusion = sentence(view) or f"{safest.model} has the lowest bad rate in the table."
    caption = f"At any share accepted, the lower line takes on fewer bad cases. {conclusion}"
    yield Figure(figures.acceptance(view, records), caption, [r.model for r in records[:MAX_DRAWN]])
    if swaps := [r for r in records if r.swap_in and r.model != view.baseline]:
        header = ["Newly accepted", "Their bad rate", "Newly refused", "Their bad rate"]
        rows: list[list[Entry]] = [
            [Name(r.model), *_swapped(r.swap_in), *_swapped(r.swap_out)] for r in swaps
        ]
        yield Table([f"Swap set against {view.baseline}", *header], rows)
    if decision.costs:
        yield from _losses(view, decision, decision.costs)


def _bad_rate(cases: Cases) -> str:
    return rate(Span(cases.bad_rate, cases.low, cases.high))


def _swapped(cases: Cases | None) -> list[Entry]:
    assert cases
    return [f"{cases.rows:,}", _bad_rate(cases)]


def _gain(gain: Gain | None, like: float, unit: float = 1.0) -> list[Entry]:
    if gain is None:
        return ["", ""]
    lead = Lead(unit * gain.value, unit * gain.low, unit * gain.high)
    return [lead_text(lead, like), Badge(gain.verdict)]


def _approvals(view: View, records: list[ModelDecisions]) -> Table:
    rows: list[list[Entry]] = [
        [
            Name(r.model),
            amount(Span(r.gini, r.gini_low, r.gini_high), 0.5),
            f"{r.at_acceptance.rows:,} ({share(r.at_acceptance.share)})",
            f"{r.at_acceptance.bad:,}",
            _bad_rate(r.at_acceptance),
            *_gain(r.fewer_bad, _TWO_DECIMALS, unit=100),
        ]
        for r in records
    ]
    fewer = f"Points below {view.baseline}"
    return Table(["Model", "Gini", "Accepted", "Of those, bad", "Bad rate", fewer, "Verdict"], rows)


def _losses(view: View, decision: Decisions, costs: Costs) -> Iterator[Block]:
    records = decision.models
    like = max((r.loss.value if r.loss else r.cost) or 0 for r in records) or 1
    money = ["Loss per case", f"Saving on {view.baseline}", "Verdict"]
    yield Paragraph(
        f"Accepting a bad case loses {costs.false_negative:g}, and refusing a good one loses "
        f"{costs.false_positive:g}."
    )
    if decision.equal_volume:
        yield Table(
            [f"Accepting {share(decision.acceptance)}", *money],
            [[Name(r.model), amount(r.loss, like), *_gain(r.saving, like)] for r in records],
        )
    rows: list[list[Entry]] = [
        [
            *(Name(r.model), number(r.cut_off, like=0.5), share(r.at_least_cost.share)),
            amount(r.least_loss or Span(r.cost), like),
            *_gain(r.least_saving, like),
        ]
        for r in records
        if r.at_least_cost
    ]
    if not rows:
        return
    header = ["At its own best cut-off", "Accepts up to", "Accepted", *money]
    shown = len(header) if any(r.least_saving for r in records) else -2
    yield Table(header[:shown], [row[:shown] for row in rows])
    text = "Here volumes differ. Each cut-off is the probability that lost least on the folds"
    text += "." if decision.scope == "holdout" else "; a fold's loss uses that of other folds."
    if absent := [r.model for r in records if not r.at_least_cost]:
        text += f" The folds cannot choose one for {in_words(absent)}, which may have seen them."
    yield Paragraph(text, "note")
