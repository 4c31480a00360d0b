"""The array type used outside the GBM."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
