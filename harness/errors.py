"""Errors that are the user's to fix, and the words that help."""

import difflib
from collections.abc import Iterable

Place = tuple[str | int, ...]  # a path into the spec, such as ("models", 2, "params")


class InputError(ValueError):
    """A bad spec, bad data or bad usage. The command line prints it and exits with status 2."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place: Place = place


def unknown(kind: str, given: object, choices: Iterable[object], *place: str | int) -> InputError:
    """An error that names the nearest valid choice."""
    names = list(dict.fromkeys(map(str, choices)))
    hint = f"Did you mean '{close}'? " if (close := nearest(given, names)) else ""
    return InputError(f"unknown {kind} '{given}'. {hint}Choices: {listed(names)}.", *place)


def nearest(given: object, choices: Iterable[str]) -> str | None:
    names = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(str(given).casefold(), names, n=1, cutoff=0.5)
    return names[close[0]] if close else None


def listed(items: Iterable[object], most: int = 20) -> str:
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more or "none"


def missing_extra(what: str, extra: str) -> InputError:
    return InputError(
        f"{what} needs the '{extra}' extra: install harness again with it, "
        f'for example `pip install ".[{extra}]"` in its folder.'
    )
