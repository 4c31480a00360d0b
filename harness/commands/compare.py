"""Compare two revisions, and apply the gate."""

import math
import sys
from dataclasses import replace
from os import PathLike

from harness.analysis.changes import Changes
from harness.analysis.comparing import compare_revisions
from harness.commands.forms import show
from harness.errors import InputError
from harness.report.changes import blocks, gate_text
from harness.study.revisions import locate
from harness.study.scored import read_scored


def compare(
    old: str | PathLike[str], new: str | PathLike[str], fail_if_worse: float | None = None
) -> Changes:
    """Each model's change. A side is DIR/NAME, DIR/NAME@REVISION or DIR/NAME@previous.

    With `fail_if_worse`, the result has a `gate`.
    """
    if fail_if_worse is not None and not 0 <= fail_if_worse < math.inf:
        raise InputError("--fail-if-worse takes a loss of 0 or more, in the metric's units.")
    before, after = locate(old), locate(new)
    found = compare_revisions(read_scored(before.path), read_scored(after.path), fail_if_worse)
    return replace(
        found,
        old=replace(found.old, guessed=before.guessed),
        new=replace(found.new, guessed=after.guessed),
    )


def show_changes(old: str, new: str, fail_if_worse: float | None, form: str) -> bool:
    """Whether the gate, if any, was passed."""
    found = compare(old, new, fail_if_worse)
    show(found, blocks(found), form)
    if found.gate is None:
        return True
    if form != "text":  # that goes to a file, and a CI log should still give the reason
        print(gate_text(found.gate), file=sys.stderr)
    if found.gate.outcome == "undecided":
        raise InputError("the gate cannot judge a model that could not be compared.")
    return found.gate.outcome == "passed"
