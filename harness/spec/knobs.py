"""The one vocabulary of settings that every model understands."""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from harness.errors import InputError, unknown

Value = bool | int | float | str | None
Params = dict[str, Any]

LOSSES = ("log_loss", "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma")

_Share = Annotated[float, Field(gt=0, le=1)]
_KINDS: dict[str, Any] = {
    "learning_rate": Annotated[float, Field(gt=0, le=2)],
    "rounds": Annotated[int, Field(ge=1, le=100_000)],
    "max_depth": Annotated[int, Field(ge=1, le=1000)] | None,
    "max_leaves": Annotated[int, Field(ge=2, le=131_072)] | None,
    "subsample": _Share,
    "colsample": _Share,
    "min_samples_leaf": Annotated[int, Field(ge=1)],
    "l2": Annotated[float, Field(ge=0, allow_inf_nan=False)],
    "loss": Literal[LOSSES],
    "patience": Annotated[int, Field(ge=1)],
}
KNOBS = tuple(_KINDS)
_CHECKERS = {knob: TypeAdapter(kind) for knob, kind in _KINDS.items()}


def without_numpy_scalars(value: Any) -> Any:
    """Such as those of `dict(zip(np.unique(y), weights))`, which JSON cannot hold."""
    if isinstance(value, dict):
        return {without_numpy_scalars(k): without_numpy_scalars(v) for k, v in value.items()}
    return value.item() if getattr(value, "ndim", None) == 0 else value


def checked(knob: str, value: object) -> Any:
    """The value in the knob's own type: `subsample: 1` is a share, not one row."""
    value = without_numpy_scalars(value)
    if knob not in KNOBS:
        raise unknown("knob", knob, KNOBS, knob)
    if knob == "loss" and value not in LOSSES:
        raise unknown("loss", value, LOSSES, knob)
    try:
        return _CHECKERS[knob].validate_python(str(value) if isinstance(value, bool) else value)
    except ValidationError as error:
        raise InputError(f"{error.errors()[0]['msg']} (got {value!r}).", knob) from None
