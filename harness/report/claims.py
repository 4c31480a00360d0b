"""The spec's claims, each with its verdict and its evidence."""

from collections import Counter
from collections.abc import Iterator

from harness.analysis.summary import JudgedClaim, Lead
from harness.metrics import METRICS
from harness.numerals import in_words, interval, number, p_value
from harness.report.blocks import Badge, Block, Entry, Heading, Paragraph, Table
from harness.report.view import View, lead_text


def section(claims: list[JudgedClaim], views: list[View]) -> Iterator[Block]:
    pairs = zip(claims, in_text(claims, views), strict=True)
    rows: list[list[Entry]] = [
        [text, Badge(claim.verdict), found] for claim, (text, found) in pairs
    ]
    yield Heading("The claims made beforehand", 2)
    yield Table(["Claim", "Verdict", "Evidence (95% interval)"], rows)
    if len(claims) > 1:
        yield Paragraph("The claims' intervals are wide enough to hold all at once.", "note")


def tally(claims: list[JudgedClaim], where: str = "below") -> str:
    verdicts = Counter(claim.verdict for claim in claims).most_common()
    if len(claims) == 1:
        return f"The claim that {claims[0].text} is {claims[0].verdict}."
    if len(verdicts) == 1:
        every = "Both" if len(claims) == 2 else f"All {len(claims)}"
        return f"{every} claims made beforehand are {verdicts[0][0]}; each is listed {where}."
    counts = [f"{count} {'is' if count == 1 else 'are'} {verdict}" for verdict, count in verdicts]
    return (
        f"Of the {len(claims)} claims made beforehand, {in_words(counts)}; each is listed {where}."
    )


def is_about_winning(judged: JudgedClaim, view: View) -> bool:
    """As against a question on bias, on time, or on being alike."""
    claim = judged.claim
    ranks = claim.metric == view.metric.name and claim.at is None
    return ranks and (
        claim.reaches is not None or view.baseline in (claim.beats, claim.beats and claim.model)
    )


def in_text(claims: list[JudgedClaim], views: list[View]) -> Iterator[tuple[str, str]]:
    """Each claim, and what was found."""
    by_name = {view.dataset.name: view for view in views}
    several = len(by_name.keys() | {claim.dataset for claim in claims}) > 1
    for claim in claims:
        p = "" if claim.p is None else f", p {p_value(claim.p)}"
        figure = _figure(claim, by_name[claim.dataset]) if claim.dataset in by_name else None
        found = " ".join(filter(None, [figure and f"{figure}{p}.", claim.outlook]))
        yield f"{claim.dataset}: " * several + claim.text, found


def _figure(claim: JudgedClaim, view: View) -> str | None:
    if claim.estimate is None or claim.low is None or claim.high is None:
        return None
    metric, size = claim.claim.metric, max(abs(claim.low), abs(claim.high))
    is_gap = claim.quantity in ("lead", "difference")
    in_main_units = metric == view.metric.name and claim.quantity != "ratio"
    like = view.scale if in_main_units else size * (10 if is_gap else 1)
    if not is_gap:
        span = interval(claim.low, claim.high, like=like)
        return f"{claim.quantity} {number(claim.estimate, like=like)} ({span})"
    is_loss = metric not in METRICS or METRICS[metric].sign < 0
    sign = -1 if claim.quantity == "difference" and is_loss else 1
    return f"lead {lead_text(Lead.of(claim.estimate, claim.low, claim.high, sign), like)}"
