"""Count the specs that have met a holdout: each look makes it less of a holdout."""

from pathlib import Path

import pandas as pd

from harness.data.dataset import Dataset, hash_frame
from harness.runner.plan import Comparison
from harness.seeds import digest
from harness.store.files import write_atomically


def record_look(out: Path, comparison: Comparison, holdout: Dataset) -> int:
    """Note this spec, and return how many have been scored on these rows from this folder.

    A holdout is known by its targets, so other features or names do not make it new. A spec is
    known by its final models, so editing a claim is not another look.
    """
    targets = pd.factorize(holdout.y)[0] if holdout.labels else holdout.y
    folder = out / "holdouts" / hash_frame(pd.DataFrame({"y": targets}))
    look = digest(sorted(entry.final.key for entry in comparison.entries.values()))
    write_atomically(folder / look, b"")
    return len(list(folder.glob("[!.]*")))
