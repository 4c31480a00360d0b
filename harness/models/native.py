"""Refuse `native` settings that a library would ignore or fail on, before any training."""

from collections.abc import Collection, Mapping

from harness.errors import InputError, unknown
from harness.spec.knobs import Params

# From a condition in words, to whether it is met and the names of the settings that need it.
Needs = Mapping[str, tuple[bool, str]]


def names_in(unconditional: str, needs: Needs) -> list[str]:
    return " ".join([unconditional, *(settings for _, settings in needs.values())]).split()


def check_names(
    native: Params, allowed: Collection[str], taken: Collection[str], unused: Collection[str] = ()
) -> None:
    """`unused` holds names that the library knows; of these, only the `allowed` can work here."""
    for name in native:
        if name in taken:
            raise InputError("the harness sets this; use its knob under `params`.", "native", name)
        if name in allowed:
            continue
        if name in unused:
            raise InputError(
                "this cannot take effect here: the harness itself handles files, missing values, "
                "categories, the loss, metrics and early stopping. Remove it.",
                "native",
                name,
            )
        raise unknown("native setting", name, sorted(set(allowed) - set(taken)), "native", name)


def check_needs(native: Params, needs: Needs, main_names: Mapping[str, str] = {}) -> None:
    for condition, (met, settings) in needs.items():
        for name in native:
            if not met and main_names.get(name, name) in settings.split():
                raise InputError(f"this has no effect without {condition}.", "native", name)
