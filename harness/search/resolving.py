"""Resolve what is searched and what is fixed for each model, and check it against the data."""

from dataclasses import replace
from typing import Any

from harness.data.prepare import Prepared
from harness.errors import InputError, listed, unknown
from harness.models.base import Model, Setup
from harness.models.pipeline import ModelConfig
from harness.models.registry import adapter_for
from harness.search.preflight import try_native
from harness.search.space import extremes, inside
from harness.spec.knobs import KNOBS, Params, checked
from harness.spec.schema import ModelSpec, Range, Space, Spec


def checked_space(space: Space) -> Space:
    result: Space = {}
    for knob, dimension in space.items():
        if isinstance(dimension, Range):
            ends = {end: checked(knob, getattr(dimension, end)) for end in ("low", "high")}
            result[knob] = dimension.model_copy(update=ends)
        else:
            result[knob] = [checked(knob, value) for value in dimension]
    return result


def resolve(entry: ModelSpec, spec: Spec, prepared: Prepared) -> tuple[ModelConfig, list[str]]:
    """The model's configuration, and notes on what the spec asks for and the model lacks."""
    config, notes = _resolve(entry, spec, prepared)
    _check_with_library(config, prepared)
    if not config.trials or config.exact:
        return config, notes
    adapter, surrogate = config.adapter, config.adapter.surrogate
    screens_as = config.kind if adapter.shares_screening else None
    if surrogate and all(map(surrogate.can_imitate, _setups(config, prepared))):
        config, screens_as = replace(config, on_surrogate=True), surrogate.screens_as
    if screens_as:
        # Searched knobs that this model lacks stay in, so that all boosters share one screening.
        # A fixed one would mislead every trial alike.
        shared = _resolve(entry.model_copy(update={"model": screens_as}), spec, prepared)[0]
        config = replace(
            config, shared=replace(shared, fixed=config.fixed, monotonic=config.monotonic)
        )
    return config, notes


def _resolve(entry: ModelSpec, spec: Spec, prepared: Prepared) -> tuple[ModelConfig, list[str]]:
    adapter = adapter_for(entry.kind)
    fixed, own_space = _own_settings(entry, adapter)
    shared = checked_space(spec.search.space) if adapter.boosted else {}
    space = {**(shared | own_space or adapter.space)}
    lacking = [knob for knob in space if knob not in adapter.defaults] if adapter.has_knobs else []
    notes = [f"has no {knob}" for knob in lacking]
    space = {knob: space[knob] for knob in sorted(space) if knob not in (*lacking, *fixed)}
    for knob, dimension in list(space.items()):
        if len(set(map(repr, values := extremes(dimension)))) == 1:
            fixed[knob] = values[0]
            del space[knob]

    losses = [fixed["loss"]] if "loss" in fixed else extremes(space.get("loss", []))
    if adapter.has_knobs:
        _check_losses(losses, adapter, prepared)
    monotonic = _monotonic(entry, prepared) if adapter.learns or entry.monotonic else {}
    if monotonic and (reason := _cannot_constrain(adapter, losses)):
        if entry.monotonic:
            raise InputError(f"{entry.kind} {reason}.", "monotonic")
        notes.append(reason)
        monotonic = {}
    config = ModelConfig(
        kind=entry.kind,
        fixed=fixed,
        space=space,
        native=entry.native,
        trials=spec.search.trials if entry.tune and space else 0,
        early_stopping=entry.early_stopping and adapter.boosted,
        threads=entry.threads,
        device=entry.device,
        quantile=spec.quantile if "quantile" in losses else 0.5,
        monotonic=monotonic,
        exact=spec.search.exact and entry.tune and bool(spec.search.trials and space),
    )
    return config, notes


def _setups(config: ModelConfig, prepared: Prepared) -> list[Setup]:
    """Between them, these have both ends of each range and every choice in the space."""
    n_classes, directions = len(prepared.data.labels), tuple(config.monotonic.values())
    lowest = {knob: extremes(dimension)[0] for knob, dimension in config.space.items()}
    first = config.adapter.defaults_for(n_classes, 1) | config.fixed | lowest
    changes = [{k: value} for k, dimension in config.space.items() for value in extremes(dimension)]
    setup = Setup(
        config.kind, n_classes, first, config.native, device=config.device, monotonic=directions
    )
    return [setup, *(replace(setup, params=first | change) for change in changes)]


def _check_with_library(config: ModelConfig, prepared: Prepared) -> None:
    """Some settings clash only with part of a space, so both of its ends are tried."""
    adapter, n_classes = config.adapter, len(prepared.data.labels)
    ends = [{knob: extremes(d)[end] for knob, d in config.space.items()} for end in (0, -1)]
    adapter.check(_setups(config, prepared)[0])
    if config.native and adapter.has_knobs and not adapter.check_is_complete:
        defaults = adapter.defaults_for(n_classes, prepared.data.features.shape[1])
        untuned = inside(defaults, config.space)
        try_native(config, prepared.data, ends if config.trials else [untuned])


def _own_settings(entry: ModelSpec, adapter: type[Model]) -> tuple[Params, Space]:
    if not adapter.learns and not (entry.column or entry.fitted):
        raise InputError("name existing scores with `column:`, or a saved model with `fitted:`.")
    for knob in entry.params.keys() & entry.space.keys():
        raise InputError(
            "this is also under `params`; it cannot be fixed and searched.", "space", knob
        )
    if not adapter.has_knobs:
        return dict(entry.params), entry.space
    key = "params"
    try:
        fixed = {knob: checked(knob, value) for knob, value in entry.params.items()}
        key = "space"
        space = checked_space(entry.space)
    except InputError as error:
        raise InputError(str(error), key, *error.place) from None
    for key, given in (("params", fixed), ("space", space)):
        for knob in filter(given.__contains__, KNOBS):
            if knob not in adapter.defaults:
                knobs = listed(adapter.defaults)
                raise InputError(f"{entry.kind} has no {knob}. Its knobs: {knobs}.", key, knob)
    return fixed, space


def _check_losses(losses: list[Any], adapter: type[Model], prepared: Prepared) -> None:
    y = prepared.data.y
    available = ("log_loss",) if prepared.data.labels else adapter.losses
    for loss in losses:
        if loss not in available:
            kind = f"loss for this model on {prepared.spec.name}:"
            raise unknown(kind, loss, available, "params", "loss")
        if (loss == "poisson" and y.min() < 0) or (loss == "gamma" and y.min() <= 0):
            raise InputError(
                f"the {loss} loss cannot fit a target of {y.min():g}.", "params", "loss"
            )


def _monotonic(entry: ModelSpec, prepared: Prepared) -> dict[str, int]:
    wanted = prepared.spec.monotonic if entry.monotonic is None else entry.monotonic
    numeric = prepared.data.features.select_dtypes(float).columns
    for name in wanted:
        if name not in numeric:
            raise unknown("numeric feature", name, numeric, "monotonic", name)
    if wanted and prepared.data.task == "multiclass":
        raise InputError("a multiclass target has no direction to follow.", "monotonic")
    return {name: direction for name, direction in wanted.items() if direction}


def _cannot_constrain(adapter: type[Model], losses: list[Any]) -> str | None:
    if not adapter.supports_monotonic:
        return "has no monotonic constraints"
    if any(loss in adapter.losses_without_monotonic for loss in losses):
        return "has no monotonic constraints with this loss"
    return None
