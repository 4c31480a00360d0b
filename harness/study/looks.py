"""Count the specs that have met a holdout: each look makes it less of a holdout."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from harness.data.dataset import hash_frame
from harness.engine.plan import Plan
from harness.files import write_atomically
from harness.seeds import digest


def record_looks(out: Path, plan: Plan) -> dict[str, int]:
    """Note this spec, and return by dataset how many have met its holdout from this folder.

    A holdout is known by its targets, so other features or names do not make it new. A spec is
    known by its final models, so editing a claim is not another look.
    """
    finals, looks = defaultdict(list), {}
    for model in plan.models:
        finals[model.dataset.name].append(model.final.package.fit.key)
    for dataset in plan.inputs:
        if (holdout := dataset.prepared.holdout) is not None:
            targets = pd.factorize(holdout.y)[0] if holdout.labels else holdout.y
            folder = out / "holdouts" / hash_frame(pd.DataFrame({"y": targets}))
            write_atomically(folder / digest(sorted(finals[dataset.name])), b"")
            looks[dataset.name] = len(list(folder.glob("[!.]*")))
    return looks
