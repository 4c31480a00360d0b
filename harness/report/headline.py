"""The first screen: the verdict, the gap, its cost, and what would change the answer."""

from collections import Counter

from harness.analysis.summary import Comparison, JudgedClaim, Ranks
from harness.errors import listed
from harness.report.blocks import (
    Badge,
    Block,
    Entry,
    Name,
    Paragraph,
    Table,
    interval,
    number,
    p_value,
    seconds,
)
from harness.report.view import View

_SAYS = {
    "better": "{model} beats {against}",
    "worse": "{model} is worse than {against}",
    "equivalent": "{model} and {against} are equivalent",
    "inconclusive": "The data do not show that {model} beats {against}",
}


def verdict_sentence(view: View) -> str:
    gap = view.challenge
    if not view.ranked:
        return f"No model finished every fold on {view.name}, so there is no verdict."
    if gap is None:
        best = next(iter(view.board.values()))
        reason = "" if view.baseline in view.ranked else f" The baseline, {view.baseline}, failed."
        return (
            f"On {view.name}, {best.model} scores {view.metric.label} "
            f"{view.number(view.ranked[best.model].mean)} "
            f"(95% interval {view.interval(best.low, best.high)}).{reason}"
        )
    later = view.holdout_gaps.get(gap.model, gap).verdict
    but = f" On the holdout, however, the verdict is: {later}." * (later != gap.verdict)
    says = _SAYS[gap.verdict].format(**vars(gap))
    own, other = (view.number(view.ranked[model].mean) for model in (gap.model, gap.against))
    return (
        f"{says} on {view.name}: {view.metric.label} {own} against "
        f"{other}, a gap of {view.gap(gap)}.{but}"
    )


def decision(view: View, margin: float | None) -> list[Block]:
    """What follows the verdict for the spec's first dataset."""
    gap, blocks = view.challenge, list[Block]()
    if gap is None:
        return blocks
    challenger = gap.model
    if later := view.holdout_gaps.get(challenger):
        text = (
            f"On {view.holdout[challenger].n:,} rows that no model saw, the gap is "
            f"{view.gap(later)}: {later.verdict}."
        )
        blocks.append(Paragraph(text, label="Holdout"))
    own, other = view.ranked[challenger], view.ranked[view.baseline]
    cost = (
        f"{challenger} takes {seconds(own.fit_seconds)} to fit a fold and "
        f"{seconds(own.predict_seconds)} to score it"
    )
    if view.dataset.models[view.baseline].learns:
        cost += (
            f"; {view.baseline} takes {seconds(other.fit_seconds)} and "
            f"{seconds(other.predict_seconds)}"
        )
    blocks.append(Paragraph(f"{cost}.", label="Cost"))
    blocks.append(
        Paragraph(
            " ".join(_what_would_change(view, gap, margin)), label="What would change the answer"
        )
    )
    return blocks


def _what_would_change(view: View, gap: Comparison, margin: float | None) -> list[str]:
    nearest, furthest = sorted((abs(gap.low), abs(gap.high)))
    if gap.repeats_to_settle:
        texts = [f"About {gap.repeats_to_settle} repeats could settle it, if the gap holds."]
    elif gap.verdict == "inconclusive":
        best_case = max(view.metric.sign * end for end in (gap.low, gap.high))
        texts = [
            f"More data: these rows leave room for a lead of up to {view.number(best_case)}, "
            f"and for none."
        ]
    elif gap.verdict == "equivalent":
        texts = [
            f"Caring about a gap under {view.number(furthest)}; the spec's margin is {margin:g}."
        ]
    else:
        texts = [
            f"Needing a gap above {view.number(nearest)}, which is all that the "
            f"interval guarantees."
        ]
    models = view.dataset.models
    if (
        models[gap.model].trials
        and not models[view.baseline].trials
        and models[view.baseline].learns
    ):
        texts.append(f"Tuning {view.baseline}, which was not tuned.")
    for model in (gap.model, view.baseline):
        findings = view.dataset.details.models[model].findings if view.dataset.details else []
        if any(finding.kind in ("rounds_ceiling", "range_edge") for finding in findings):
            texts.append(f"A wider search for {model}, which met the edge of its space.")
    if any(remark.kind == "warning" for remark in view.dataset.remarks):
        texts.append("The warnings about the data, at the end of this report.")
    return texts


def overview(views: list[View]) -> Table:
    rows: list[list[Entry]] = []
    for view in views:
        gap = view.challenge
        shown: list[Entry] = (
            [Name(gap.model), view.gap(gap), Badge(gap.verdict)] if gap else ["n/a"] * 3
        )
        rows.append([view.name, view.metric.label, *shown])
    return Table(
        ["Dataset", "Metric", "Challenger", f"Gap to {views[0].baseline}", "Verdict"], rows
    )


def tally(views: list[View], ranks: Ranks | None) -> str:
    verdicts = Counter(
        view.challenge.verdict if view.challenge else "without a verdict" for view in views
    )
    counts = ", ".join(f"{verdict} on {count}" for verdict, count in verdicts.most_common())
    text = f"Over {len(views)} datasets, the challenger to {views[0].baseline} is {counts}."
    if ranks:
        first = ranks.models[0]
        text += f" {first.model} has the best mean rank, {first.mean_rank:.2f}."
    return text


def claims_table(claims: list[JudgedClaim], several_datasets: bool) -> Table:
    rows: list[list[Entry]] = []
    for claim in claims:
        found = claim.outlook or ""
        if claim.estimate is not None:
            signed = claim.quantity in ("lead", "difference")
            like = max(abs(claim.low or 0), abs(claim.high or 0)) * (10 if signed else 1)
            span = interval(claim.low, claim.high, signed, like)
            p = "" if claim.p is None else f", p {p_value(claim.p)}"
            found = f"{claim.quantity} {number(claim.estimate, signed, like)} ({span}){p}. {found}"
        text = f"{claim.dataset}: " * several_datasets + claim.text
        rows.append([text, Badge(claim.verdict), found.strip()])
    return Table(["Claim", "Verdict", "Evidence"], rows)


def claims_tally(claims: list[JudgedClaim]) -> str:
    verdicts = Counter(claim.verdict for claim in claims)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    return f"The spec's claims: {counts}."


def is_about_verdict(judged: JudgedClaim, view: View) -> bool:
    claim = judged.claim
    return claim.metric == view.metric.name and claim.at is None and claim.beats == view.baseline


def set_aside(views: list[View]) -> list[Block]:
    """The columns that no model saw, although the spec did not drop them."""
    parts = []
    for view in views:
        if columns := [
            r.column for r in view.dataset.remarks if r.kind == "set_aside" and r.column
        ]:
            parts.append(listed(columns, 8) + f" in {view.name}" * (len(views) > 1))
    text = f"{'; '.join(parts[:4])}{'; and more' * (len(parts) > 4)}. The last section says why."
    return [Paragraph(text, label="Columns set aside")] if parts else []
