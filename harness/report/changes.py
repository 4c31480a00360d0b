"""Two revisions' `Changes`, for a console or a pull request."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from harness.analysis.changes import Change, Changes, Compared, Footing, Gate, deciding
from harness.analysis.pairing import Obstacle
from harness.metrics import METRICS
from harness.numerals import in_words, interval, number, p_value, score_scale
from harness.report.blocks import Badge, Block, Bullets, Heading, Paragraph, Table
from harness.report.history import edit_lines, short_commit

_OBSTACLES: dict[Obstacle, str] = {
    "no_predictions": "one side has kept no predictions",
    "no_weights": "neither side has kept its weights and groups",
    "no_id": "the rows or their targets differ, and pairing then needs an `id` in both specs",
    "repeated_ids": "most ids are empty or belong to several rows",
    "few_shared": "too few of them were tested on both sides",
    "few_groups": "the folds differ, and the groups are too few to bridge that",
    "other_task": "the kind of target or its number of classes has changed",
    "other_target": "the target has changed",
}
_FATES = {
    "failed": "failed",
    "vanished": "is no longer in the results",
    "not compared": "could not be compared",
}


def blocks(found: Changes) -> Iterator[Block]:
    yield Heading(f"From {_named(found.old)} to {_named(found.new)}", 2)
    yield Paragraph(_tally(found.changes), "lead")
    if found.unloaded:
        yield Paragraph(f"The new revision could not load {in_words(found.unloaded, 12)}.")
    if found.old.guessed or found.new.guessed:
        yield Paragraph("No log gives these revisions' order, so @previous rests on file times.")
    footings = {(each.dataset, each.scope): each for each in found.footings}
    for (dataset, scope), own in groupby(found.changes, lambda each: (each.dataset, each.scope)):
        changes = list(own)
        yield Heading(dataset + ", on the holdout" * (scope == "holdout"))
        yield _table(changes)
        if footing := footings.get((dataset, scope)):
            yield Paragraph(" ".join(_notes(footing, changes)))
    if found.edits:
        yield Heading("What changed")
        yield Bullets(edit_lines(found.edits))
    if found.gate:
        yield Heading("Gate")
        yield Paragraph(gate_text(found.gate), "lead")
        counted = deciding(found.changes)
        if any(each.verdict == "worse" and each not in counted for each in found.changes):
            yield Paragraph(
                "A model is worse on the holdout. The gate does not count that, because a new "
                "seed alone can cause it."
            )


def gate_text(gate: Gate) -> str:
    if gate.outcome == "passed":
        return f"Passed: no model failed, vanished, or is shown to be worse by over {gate.by:g}."
    return f"{gate.outcome.capitalize()}: {'; '.join(map(_reason, gate.reasons))}."


def _reason(change: Change) -> str:
    who = f"{change.model} on {change.dataset}" + "'s holdout" * (change.scope == "holdout")
    if (gain := change.gain) is None:
        return f"{who} {_FATES[change.verdict]}"
    lost = number(-gain.value, like=_scale([change]))
    return f"{who} is worse by {lost} in {METRICS[change.metric].label}"


def _named(side: Compared) -> str:
    commit = f" (commit {short_commit(side.commit)})" if side.commit else ""
    return f"{side.name} {side.revision}{commit}"


def _tally(changes: list[Change]) -> str:
    counts = Counter(change.verdict for change in deciding(changes))
    return f"Models: {in_words([f'{n} {verdict}' for verdict, n in counts.most_common()], 9)}."


def _scale(changes: list[Change]) -> float | None:
    scores = [score for each in changes for score in (each.old, each.new) if score]
    return score_scale(min(scores, default=None), METRICS[changes[0].metric].sign)


def _table(changes: list[Change]) -> Table:
    label, like = METRICS[changes[0].metric].label, _scale(changes)
    return Table(
        ["model", f"old {label}", f"new {label}", "change", "95% interval", "p", "verdict"],
        [
            [
                each.model,
                *(number(each.old, like=like), number(each.new, like=like)),
                *(number(each.difference, True, like), interval(each.low, each.high, True, like)),
                *(p_value(each.p), Badge(each.verdict)),
            ]
            for each in changes
        ],
    )


def _notes(footing: Footing, changes: list[Change]) -> Iterator[str]:
    pairing, metric = footing.pairing, METRICS[changes[0].metric]
    if footing.old_name != footing.dataset:
        yield f"This dataset was called {footing.old_name}."
    if pairing.obstacle in ("other_task", "other_target"):
        yield f"The scores cannot be compared: {_OBSTACLES[pairing.obstacle]}."
        return
    if pairing.obstacle:
        yield f"The rows cannot be paired: {_OBSTACLES[pairing.obstacle]}."
        yield "Unpaired intervals are wider, and a change may come from the rows, not the models."
    else:
        folds = "" if pairing.same_folds else ", across different folds"
        yield f"{pairing.rows:,} rows are paired by {pairing.by}{folds}."
    if pairing.only_old or pairing.only_new:
        yield (
            f"The scores are for those alone: {pairing.only_old:,} old and {pairing.only_new:,} "
            "new rows are left out."
        )
    if pairing.unnamed:
        yield f"An id that is empty or repeats names no row, which leaves out {pairing.unnamed:,}."
    if pairing.other_targets:
        yield f"The target differs in {pairing.other_targets:,}; each side is scored on its own."
    if footing.reweighted:
        yield "The new weights score both sides." if pairing.by else "The weights differ."
    if footing.old_metric != metric.name:
        yield f"The old side was tuned for {METRICS[footing.old_metric].label}."
    if any(change.verdict == "not compared" for change in changes):
        yield "A model is not compared where too few rows or scores are known for an interval."
    if metric.sign < 0:
        yield f"A lower {metric.label} is better."
