"""The first screen: the verdict, the gap, its cost, and what would change the answer."""

from collections import Counter

from harness.report.blocks import (
    Block,
    Cell,
    Name,
    Table,
    Text,
    Verdict,
    interval,
    number,
    p_value,
    seconds,
)
from harness.report.view import Record, View

_SAYS = {
    "better": "{model} beats {against}",
    "worse": "{model} is worse than {against}",
    "equivalent": "{model} and {against} are equivalent",
    "inconclusive": "The data do not show that {model} beats {against}",
}


def verdict_sentence(view: View) -> str:
    gap = view.gaps.get(view.dataset["challenger"])
    if not view.ranked:
        return f"No model finished every fold on {view.name}, so there is no verdict."
    if gap is None:
        best = view.board[view.ranked[0]]
        reason = "" if view.baseline in view.ranked else f" The baseline, {view.baseline}, failed."
        return (
            f"On {view.name}, {best['model']} scores {view.metric.label} "
            f"{view.number(best['mean'])} "
            f"(95% interval {view.interval(best['low'], best['high'])}).{reason}"
        )
    later = view.holdout.get(gap["model"], {}).get("verdict") or gap["verdict"]
    but = f" On the holdout, however, the verdict is: {later}." * (later != gap["verdict"])
    own, other = (view.number(view.board[gap[key]]["mean"]) for key in ("model", "against"))
    return (
        f"{_SAYS[gap['verdict']].format(**gap)} on {view.name}: {view.metric.label} {own} against "
        f"{other}, a gap of {view.gap(gap)}.{but}"
    )


def decision(view: View, margin: float | None) -> list[Block]:
    """What follows the verdict for the spec's first dataset."""
    challenger, blocks = view.dataset["challenger"], list[Block]()
    gap = view.gaps.get(challenger)
    if gap is None:
        return blocks
    if (later := view.holdout.get(challenger)) and later["verdict"]:
        span = view.interval(later["difference_low"], later["difference_high"], True)
        text = (
            f"On {later['n']:,} rows that no model saw, the gap is "
            f"{view.number(later['difference'], True)} ({span}): {later['verdict']}."
        )
        blocks.append(Text(text, label="Holdout"))
    own, other = view.board[challenger], view.board[view.baseline]
    cost = (
        f"{challenger} takes {seconds(own['fit_seconds'])} to fit a fold and "
        f"{seconds(own['predict_seconds'])} to score it"
    )
    if view.dataset["models"][view.baseline]["kind"] != "incumbent":
        cost += (
            f"; {view.baseline} takes {seconds(other['fit_seconds'])} and "
            f"{seconds(other['predict_seconds'])}"
        )
    blocks.append(Text(f"{cost}.", label="Cost"))
    blocks.append(
        Text(" ".join(_what_would_change(view, gap, margin)), label="What would change the answer")
    )
    return blocks


def _what_would_change(view: View, gap: Record, margin: float | None) -> list[str]:
    nearest, furthest = sorted((abs(gap["low"]), abs(gap["high"])))
    if gap["repeats_to_settle"]:
        texts = [f"About {gap['repeats_to_settle']} repeats could settle it, if the gap holds."]
    elif gap["verdict"] == "inconclusive":
        best_case = max(view.metric.sign * gap[end] for end in ("low", "high"))
        texts = [
            f"More data: these rows leave room for a lead of up to {view.number(best_case)}, "
            f"and for none."
        ]
    elif gap["verdict"] == "equivalent":
        texts = [
            f"Caring about a gap under {view.number(furthest)}; the spec's margin is {margin:g}."
        ]
    else:
        texts = [
            f"Needing a gap above {view.number(nearest)}, which is all that the "
            f"interval guarantees."
        ]
    models = view.dataset["models"]
    if (
        models[gap["model"]]["trials"]
        and not models[view.baseline]["trials"]
        and models[view.baseline]["kind"] != "incumbent"
    ):
        texts.append(f"Tuning {view.baseline}, which was not tuned.")
    for model in (gap["model"], view.baseline):
        findings = view.details["models"][model]["findings"] if view.details else []
        if any("might" in finding for finding in findings):
            texts.append(f"A wider search for {model}, which met the edge of its space.")
    if any(remark.startswith("Warning") for remark in view.dataset["remarks"]):
        texts.append("The warnings about the data, at the end of this report.")
    return texts


def overview(views: list[View]) -> Table:
    rows: list[list[Cell]] = []
    for view in views:
        gap = view.gaps.get(view.dataset["challenger"])
        shown: list[Cell] = (
            [Name(gap["model"]), view.gap(gap), Verdict(gap["verdict"])] if gap else ["n/a"] * 3
        )
        rows.append([view.name, view.metric.label, *shown])
    return Table(
        ["Dataset", "Metric", "Challenger", f"Gap to {views[0].baseline}", "Verdict"], rows
    )


def tally(views: list[View], ranks: Record | None) -> str:
    verdicts = Counter(
        view.gaps.get(view.dataset["challenger"], {}).get("verdict", "without a verdict")
        for view in views
    )
    counts = ", ".join(f"{verdict} on {count}" for verdict, count in verdicts.most_common())
    text = f"Over {len(views)} datasets, the challenger to {views[0].baseline} is {counts}."
    if ranks:
        first = ranks["models"][0]
        text += f" {first['model']} has the best mean rank, {first['mean_rank']:.2f}."
    return text


def claims_table(claims: list[Record], several_datasets: bool) -> Table:
    rows: list[list[Cell]] = []
    for claim in claims:
        found = claim["outlook"] or ""
        if claim["estimate"] is not None:
            signed = claim["quantity"] in ("lead", "difference")
            like = max(abs(claim["low"]), abs(claim["high"])) * (10 if signed else 1)
            span = interval(claim["low"], claim["high"], signed, like)
            p = "" if claim["p"] is None else f", p {p_value(claim['p'])}"
            found = (
                f"{claim['quantity']} {number(claim['estimate'], signed, like)} "
                f"({span}){p}. {found}"
            )
        text = f"{claim['dataset']}: " * several_datasets + claim["text"]
        rows.append([text, Verdict(claim["verdict"]), found.strip()])
    return Table(["Claim", "Verdict", "Evidence"], rows)


def claims_tally(claims: list[Record]) -> str:
    verdicts = Counter(claim["verdict"] for claim in claims)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    return f"The spec's claims: {counts}."


def is_about_verdict(claim: Record, view: View) -> bool:
    on_metric = claim["metric"] == view.metric.name and "at" not in claim
    return bool(on_metric and claim.get("beats") == view.baseline)
