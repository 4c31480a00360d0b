"""A search space: its points, and how to say it to Optuna and to a reader."""

import math
from itertools import product
from typing import Any

from harness.models.pipeline import ModelConfig
from harness.spec.knobs import Params
from harness.spec.schema import Dimension, Range, Space


def extremes(dimension: Dimension) -> list[Any]:
    return [dimension.low, dimension.high] if isinstance(dimension, Range) else dimension


def inside(params: Params, space: Space) -> Params:
    """The point of the space nearest to these values."""
    point = {}
    for knob, dimension in space.items():
        value = params.get(knob)
        if isinstance(dimension, Range):
            value = (
                dimension.high if value is None else min(max(value, dimension.low), dimension.high)
            )
        elif value not in dimension:
            value = dimension[0]
        point[knob] = value
    return point


def small_grid(space: Space, most: int) -> list[Params]:
    """Every point, if the space has only lists of choices and at most so many points."""
    choices = [dimension for dimension in space.values() if isinstance(dimension, list)]
    if len(choices) < len(space) or math.prod(map(len, choices)) > most:
        return []
    return [dict(zip(space, values, strict=True)) for values in product(*choices)]


def distributions(space: Space) -> dict[str, Any]:
    """Optuna proposes real numbers twice as fast as whole ones, so `drawn` rounds them."""
    from optuna import distributions as kinds

    def one(dimension: Dimension) -> Any:
        if not isinstance(dimension, Range):
            return kinds.CategoricalDistribution(dimension)
        margin = 0.499 * is_whole(dimension)  # the ends are as likely as their neighbours
        return kinds.FloatDistribution(
            dimension.low - margin, dimension.high + margin, dimension.log
        )

    return {knob: one(dimension) for knob, dimension in space.items()}


def drawn(proposal: Params, space: Space) -> Params:
    return {knob: round(v) if is_whole(space[knob]) else v for knob, v in proposal.items()}


def is_whole(dimension: Dimension) -> bool:
    return isinstance(dimension, Range) and all(type(end) is int for end in extremes(dimension))


def describe(config: ModelConfig) -> str:
    def one(dimension: Dimension) -> str:
        if isinstance(dimension, Range):
            return f"{dimension.low:g} to {dimension.high:g}{' (log)' if dimension.log else ''}"
        return " or ".join(map(str, dimension))

    start = inside(config.adapter.defaults, config.space) if config.adapter.has_knobs else {}
    searched = [f"{knob} {one(dimension)}" for knob, dimension in config.space.items()]
    untuned = {knob: value for knob, value in start.items() if config.adapter.defaults[knob]}
    fixed = (config.fixed if config.trials else untuned | config.fixed) | config.native
    parts = (searched if config.trials else []) + [f"{k} = {v}" for k, v in fixed.items()]
    return ", ".join(parts) or "defaults"
