"""Tell copies of a row, which must share a fold, from rows that merely coincide."""

import numpy as np
import pandas as pd

from harness.arrays import Array


def copy_sets(features: pd.DataFrame, y: Array) -> Array:
    """Number the rows from 0 so that copies, and only copies, share a number.

    With few distinct feature values, equal rows are separate observations. Keeping those together
    would hide whole regions of the data from training.
    """
    n_rows = len(features)
    sets, _ = pd.factorize(pd.util.hash_pandas_object(features, index=False))
    repeated = np.bincount(sets)[sets] > 1
    if not repeated.any():
        return np.arange(n_rows)

    # How often would each row turn up if the columns were drawn independently?
    log_expected = np.full(n_rows, np.log(n_rows))
    for _, column in features.items():
        values, _ = pd.factorize(column, use_na_sentinel=False)
        log_expected += np.log(np.bincount(values) / n_rows)[values]
    copied = repeated & (log_expected < 0)

    # Correlated columns coincide more often than that. Real copies also agree on the target.
    disagree = pd.Series(y).groupby(sets).transform("nunique").to_numpy() > 1
    if not copied.any() or disagree[copied].mean() > 0.5:
        return np.arange(n_rows)
    return np.asarray(pd.factorize(np.where(copied, sets, n_rows + np.arange(n_rows)))[0])


def join_units(first: Array, second: Array) -> Array:
    """Number the rows so that those linked by either numbering share a number."""
    from scipy.sparse import coo_array, csgraph

    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, second + offset)), shape=(size, size))
    return np.asarray(csgraph.connected_components(links, directed=False)[1][first])
