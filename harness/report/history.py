"""A folder's `History`, for a console or a page."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from harness.metrics import METRICS
from harness.numerals import in_words, number, score_scale
from harness.report.blocks import Block, Bullets, Heading, Paragraph
from harness.study.edits import Edit, by_part
from harness.study.revisions import History, Revision, Score


def blocks(history: History) -> Iterator[Block]:
    yield Heading(f"History of {history.name}, oldest first", 2)
    seen = set()
    for revision in history.revisions:
        yield Heading(_title(revision, again=revision.revision in seen))
        lines = [*edit_lines(revision.edits), *_score_lines(revision.scores)]
        lines += [f"not loaded: {in_words(revision.unloaded, 12)}"] if revision.unloaded else []
        yield Bullets(lines if revision.kept else ["its files are missing or cannot be read"])
        seen.add(revision.revision)
    if not all(revision.logged for revision in history.revisions):
        yield Paragraph(
            'A revision that was run "by" a date has none on record. That date, and its place '
            "among others like it, come from the times of its files."
        )


def edit_lines(edits: list[Edit]) -> list[str]:
    return [f"{part}: {'; '.join(e.text for e in own)}" for part, own in by_part(edits).items()]


def short_commit(commit: str) -> str:
    hashed, dash, dirty = commit.partition("-")
    return hashed[:8] + dash + dirty


def _title(revision: Revision, again: bool) -> str:
    date = f"{datetime.fromisoformat(revision.date):%Y-%m-%d %H:%M} UTC"
    parts = [
        revision.revision + " again" * again + " (current)" * revision.current,
        date if revision.logged else f"by {date}",
        f"commit {short_commit(revision.commit)}" if revision.commit else "no commit",
    ]
    return ", ".join(parts)


def _score_lines(scores: list[Score]) -> Iterator[str]:
    for dataset, group in groupby(scores, lambda score: score.dataset):
        own = list(group)
        metric = METRICS[own[0].metric]
        like = score_scale(own[0].mean, metric.sign)
        yield f"{metric.label} on {dataset}: {', '.join(_score(each, like) for each in own)}"


def _score(score: Score, like: float | None) -> str:
    mean = "" if score.mean is None else f" {number(score.mean, like=like)}"
    held = "" if score.holdout is None else f" (holdout {number(score.holdout, like=like)})"
    return f"{score.model}{' failed' * score.failed}{mean}{held}"
