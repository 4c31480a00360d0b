"""Arrange binned rows so that each needs few histogram updates.

Narrow features whose observed combinations fit in one byte form a *bundle*, which takes one update
for each row. A feature too wide for that is a bundle by itself. Features that are nearly always in
their commonest bin are *sparse*: a row lists only its other bins.
"""

from typing import NamedTuple

import numpy as np

from harness.gbm.jit import Array, kernel
from harness.gbm.team import BLOCK, Team

# A histogram is one array of cells: a stride for each column of codes, then the other features.
STRIDE = 260  # a little over 256, or every column's code 0 would compete for one cache set
BUNDLE = np.dtype([("first_cell", np.int64), ("n_cells", np.int64)])
FEATURE = np.dtype(
    [(name, np.int64) for name in ("bundle", "first_cell", "n_bins", "commonest")]
    + [(name, np.int64) for name in ("first_part", "stop_part")]
    + [("has_missing", np.bool_), ("categorical", np.bool_)],
    align=True,
)
_ROWS_PER_CODE = 32  # each node pays for each code, so a small table gets fewer
_BUNDLES_TRIED = 8  # for each feature, the newest first
_SURVEYED_ROWS = 1000
# In histogram updates of a bundle:
_SPARSE_VALUE_COST, _SPARSE_ROW_COST = 2.0, 8.0


class Bundled(NamedTuple):
    codes: Array  # (n_rows, n_dense) bytes
    sparse_starts: Array  # (n_rows + 1,) positions in `sparse_cells`; empty if nothing is sparse
    sparse_cells: Array
    bundles: Array  # of BUNDLE: one for each column of `codes`, then one for each sparse feature
    features: Array  # of FEATURE
    parts: Array  # (n, 2), ascending: the cell of a feature's bin, and that of a code within it


class _Bundle(NamedTuple):
    features: list[int]
    codes: Array
    n_codes: int
    examples: Array | None  # a row that has each code; None where the codes are one feature's bins


def bundle_features(columns: Array, n_bins: Array, categorical: Array, team: Team) -> Bundled:
    features = np.zeros(len(columns), FEATURE)
    features["n_bins"], features["categorical"] = n_bins, categorical
    features["has_missing"] = columns.min(axis=1) == 0
    features["commonest"], uncommon_share = _survey(columns)
    dense, sparse = _set_sparse_apart(_bundle_greedily(columns, n_bins), uncommon_share)
    bundles = _lay_out_cells(dense, sparse, features)
    return Bundled(
        _side_by_side(dense, team, columns.shape[1]),
        *_list_uncommon(columns, sparse, features),
        bundles,
        features,
        _list_parts(columns, dense, bundles, features),
    )


def _survey(columns: Array) -> tuple[Array, Array]:
    """Each feature's commonest bin, and the share of rows in other bins. Both only affect speed."""
    sample = columns[:, :: -(-columns.shape[1] // _SURVEYED_ROWS)]
    cells = sample + 256 * np.arange(len(sample))[:, None]
    counts = np.bincount(cells.ravel(), minlength=256 * len(sample)).reshape(-1, 256)
    return counts.argmax(axis=1), 1 - counts.max(axis=1) / sample.shape[1]


def _bundle_greedily(columns: Array, n_bins: Array) -> list[_Bundle]:
    n_rows = columns.shape[1]
    most_codes = min(256, n_rows // _ROWS_PER_CODE)
    wide: list[_Bundle] = []
    narrow: list[_Bundle] = []
    seen, codes, examples = np.empty(2**16, np.int16), np.empty_like(columns[0]), np.empty(256, int)
    for feature, (column, width) in enumerate(zip(columns, n_bins.tolist(), strict=True)):
        if width > most_codes // 2:
            wide.append(_Bundle([feature], column, width, None))
            continue
        for at in range(len(narrow))[: -1 - _BUNDLES_TRIED : -1]:
            old = narrow[at]
            pairs = seen[: old.n_codes * width]
            if n := _number_pairs(old.codes, column, width, pairs, codes, examples[:most_codes]):
                narrow[at] = _Bundle([*old.features, feature], codes, n, examples[:n].copy())
                codes = np.empty_like(column) if old.examples is None else old.codes
                break
        else:
            narrow.append(_Bundle([feature], column, width, None))
    return narrow + wide


@kernel
def _number_pairs(
    codes: Array, column: Array, n_bins: int, numbers: Array, out: Array, examples: Array
) -> int:
    """Number the pairs of a code and a bin, and count them; 0 if `examples` has too little room."""
    for i in range(len(numbers)):
        numbers[i] = -1
    n_pairs = 0
    for row in range(len(codes)):
        pair = np.uint64(codes[row] * n_bins + column[row])
        if numbers[pair] < 0:
            if n_pairs == len(examples):
                return 0
            numbers[pair], examples[n_pairs] = n_pairs, row
            n_pairs += 1
        out[row] = numbers[pair]
    return n_pairs


def _set_sparse_apart(
    bundles: list[_Bundle], uncommon_share: Array
) -> tuple[list[_Bundle], list[int]]:
    """The bundles that stay, and the features of those that are cheaper as lists."""
    shares = uncommon_share.tolist()
    savings = [1 - _SPARSE_VALUE_COST * sum(shares[f] for f in b.features) for b in bundles]
    if sum(saving for saving in savings if saving > 0) <= _SPARSE_ROW_COST:
        return bundles, []
    judged = list(zip(bundles, savings, strict=True))
    sparse = [feature for bundle, saving in judged if saving > 0 for feature in bundle.features]
    return [bundle for bundle, saving in judged if saving <= 0], sorted(sparse)


def _lay_out_cells(dense: list[_Bundle], sparse: list[int], features: Array) -> Array:
    """Give every bundle and feature its cells. A feature that is alone shares its bundle's."""
    members = [bundle.features for bundle in dense] + [[feature] for feature in sparse]
    sizes = np.array([len(own) for own in members])
    features["bundle"][np.concatenate(members)] = np.arange(len(members)).repeat(sizes)
    joint = sizes[features["bundle"]] > 1
    bundles = np.zeros(len(members), BUNDLE)
    bundles["n_cells"] = [bundle.n_codes for bundle in dense] + features["n_bins"][sparse].tolist()
    lengths = np.concatenate([bundles["n_cells"], features["n_bins"][joint]])
    lengths[: len(dense)] = STRIDE
    starts = np.cumsum(lengths) - lengths
    bundles["first_cell"] = starts[: len(bundles)]
    features["first_cell"] = starts[features["bundle"]]
    features["first_cell"][joint] = starts[len(bundles) :]
    return bundles


def _side_by_side(dense: list[_Bundle], team: Team, n_rows: int) -> Array:
    codes = np.empty((n_rows, len(dense)), np.uint8)
    step = 8 * BLOCK  # few enough rows to stay in the cache from one bundle to the next

    def copy(member: int, size: int) -> None:
        for start in range(member * step, n_rows, size * step):
            for target, bundle in zip(codes[start : start + step].T, dense, strict=True):
                target[:] = bundle.codes[start : start + step]

    team.run_python(codes.size, copy)
    return codes


def _list_uncommon(columns: Array, sparse: list[int], features: Array) -> tuple[Array, Array]:
    """For each row, the cells of the sparse features that are not in their commonest bins."""
    if not sparse:
        return np.empty(0, np.uint64), np.empty(0, np.uint32)
    commonest, first_cells = features["commonest"].tolist(), features["first_cell"].tolist()
    starts = np.zeros(columns.shape[1] + 1, np.int64)
    for feature in sparse:
        starts[:-1] += columns[feature] != commonest[feature]
    np.cumsum(starts, out=starts)  # each row's end, which moves back as the row is filled
    cells = np.empty(starts[-1], np.uint32)
    for feature in sparse:
        rows = np.flatnonzero(columns[feature] != commonest[feature])
        starts[rows] = places = starts[rows] - 1
        cells[places] = columns[feature][rows] + np.uint32(first_cells[feature])
    return starts.view(np.uint64), cells


def _list_parts(columns: Array, dense: list[_Bundle], bundles: Array, features: Array) -> Array:
    """Which codes add up to each bin of a bundled feature, other than its commonest."""
    found = [np.empty((0, 2), np.int64)]
    for bundle, first_cell in zip(dense, bundles["first_cell"], strict=False):
        if bundle.examples is not None:
            members = np.array(bundle.features)
            own, bins = features[members], columns[members[:, None], bundle.examples]
            member, code = np.nonzero(bins != own["commonest"][:, None])
            targets = own["first_cell"][member] + bins[member, code]
            found.append(np.column_stack([targets, first_cell + code]))
    parts = np.concatenate(found)
    parts = parts[np.argsort(parts[:, 0], kind="stable")]
    features["first_part"] = np.searchsorted(parts[:, 0], features["first_cell"])
    features["stop_part"] = np.searchsorted(
        parts[:, 0], features["first_cell"] + features["n_bins"]
    )
    return parts.astype(np.uint32)
