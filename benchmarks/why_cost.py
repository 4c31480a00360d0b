"""What do the explanations add to a tuned run? In CPU seconds, which other processes do not move.

python benchmarks/why_cost.py ROWS COLUMNS MODEL MODEL... [--trials 30]
"""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))

from harness.analysis import summarising
from harness.engine.jobs import Batch
from harness.engine.probes import Probe
from harness.engine.training import Screen, Tune
from harness.models.registry import adapter_for
from harness.report import why
from harness.report.view import views
from tests.helpers import trained

spent = Counter()


def clock(owner, name, account):
    """`account` names what the call's first argument is charged to."""
    original = getattr(owner, name)

    def timed(first, *rest):
        started = time.process_time()
        result = original(first, *rest)
        spent[account(first)] += time.process_time() - started
        return result

    setattr(owner, name, timed)


def kind_of(batch):
    tunes = any(isinstance(task, Screen | Tune) for task in batch.tasks)
    return "cells" if tunes else "halves and trace"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    parser.add_argument("columns", type=int)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--trials", type=int, default=30)
    given = parser.parse_args()
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(given.rows, given.columns))).add_prefix("x")
    y = x.x0 + 2 * x.x1.abs() + x.x2 * x.x3 + 0.5 * x.x4 + rng.logistic(size=given.rows) > 1.5
    for model in given.models:
        adapter_for(model).warm_up()
    clock(Batch, "run", kind_of)
    clock(Probe, "run", lambda _: "drivers")
    for name in ("_explained", "drivers", "effect_curves"):
        clock(summarising, name, lambda _: "analysis and figures")
    keys = {"cv": {"folds": 5}, "search": {"trials": given.trials}, "models": given.models}
    (view,) = views(summarising.summarise(trained(x.assign(y=y), "y", **keys)))
    started = time.process_time()
    list(why.section(view))
    spent["analysis and figures"] += time.process_time() - started

    plain = spent.pop("cells") - spent["drivers"]
    print(why.sentences(view))
    print(f"Without explanations: {plain:.1f} s. They add {spent.total() / plain:.1%}:")
    print(", ".join(f"{name} {seconds:.2f} s" for name, seconds in spent.items()))


if __name__ == "__main__":
    main()
