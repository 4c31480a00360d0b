"""The slowest, plainest tree, to hold the kernels against."""

import numpy as np


def naive_tree(bins, gradients, hessians, rows, depth, min_leaf, l1, l2):
    """Each row's leaf value. `bins` is (n_rows, n_features), and bin 0 is missing."""

    def shrunk(rows):
        total = gradients[rows].sum()
        return np.sign(total) * max(abs(total) - l1, 0)

    def worth(rows):
        return shrunk(rows) ** 2 / (hessians[rows].sum() + l2)

    values = np.zeros(len(bins))
    best, sides = 1e-12, None
    for column in bins[rows].T if depth else ():
        for last in np.unique(column[column > 0]):
            for left in ((column <= last) & (column > 0), column <= last):
                if min(left.sum(), (~left).sum()) >= min_leaf:
                    gain = worth(rows[left]) + worth(rows[~left]) - worth(rows)
                    if gain > best + 1e-9:
                        best, sides = gain, (rows[left], rows[~left])
    if sides is None:
        values[rows] = -shrunk(rows) / (hessians[rows].sum() + l2)
        return values
    return sum(naive_tree(bins, gradients, hessians, s, depth - 1, min_leaf, l1, l2) for s in sides)
