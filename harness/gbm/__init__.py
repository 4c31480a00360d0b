"""Gradient boosting from scratch: binned features and histogram trees, compiled by Numba.

Start reading at `boosting.py`. This package imports nothing else from harness.
"""

from harness.gbm.estimators import GBMClassifier, GBMRegressor

__all__ = ["GBMClassifier", "GBMRegressor"]
