"""Count the specs that have met a holdout: each look makes it less of a holdout."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from harness.data.dataset import hash_frame
from harness.engine.plan import Plan
from harness.files import write_atomically
from harness.seeds import digest
from harness.study.protocol import Protocol


def record_looks(out: Path, plan: Plan, protocols: Iterable[Protocol]) -> dict[str, int]:
    """Note this spec, and return by dataset how many have met its holdout from this folder.

    A holdout is known by its targets, so other features or names do not make it new. A spec is
    known by its final models, so editing a claim is not another look.
    """
    looks = {}
    for protocol in protocols:
        if (holdout := protocol.holdout) is not None:
            finals = [model.final.package.fit.key for model in plan.models_on(protocol.name)]
            targets = pd.factorize(holdout.y)[0] if protocol.about.labels else holdout.y
            folder = out / "holdouts" / hash_frame(pd.DataFrame({"y": targets}))
            write_atomically(folder / digest(sorted(finals)), b"")
            looks[protocol.name] = len(list(folder.glob("[!.]*")))
    return looks
