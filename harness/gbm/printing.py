"""A tree as indented text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness.gbm.binning import MISSING
from harness.gbm.jit import Array


def format_tree(
    tree: Array, thresholds: Array, names: Sequence[str], categories: Mapping[int, Any]
) -> str:
    lines = []
    pending = [(0, 0, "")]
    while pending:
        at, depth, answer = pending.pop()
        node = tree[at]
        if left := int(node["left"]):
            text = _question(node, thresholds[at], names[node["feature"]], categories)
            pending += [(left + 1, depth + 1, "no: "), (left, depth + 1, "yes: ")]
        else:
            text = f"{node['value']:+.6g}"
        lines.append(f"{'  ' * depth}{answer}{text}  ({node['count']} rows)")
    return "\n".join(lines)


def _question(node: Any, threshold: float, name: str, categories: Mapping[int, Any]) -> str:
    or_missing = " or missing" if node["first"] == MISSING else ""
    if not node["categorical"]:
        return f"{name} <= {threshold:.6g}{or_missing}?"
    levels = categories[int(node["feature"])]
    goes_left = np.unpackbits(node["bins"].astype("<u8").view(np.uint8), bitorder="little")
    chosen = [level for level, code in levels.items() if goes_left[code + 1]]
    return f"{name} in {{{', '.join(map(str, chosen))}}}{or_missing}?"
