"""Figures as a reader sees them."""

import math


def number(value: float | None, signed: bool = False, like: float | None = None) -> str:
    """Four digits, or the decimals that `like` would get, so that related numbers line up."""
    if value is None or math.isnan(value):
        return "n/a"
    size = abs(like or value) or 1
    sign, value = "+" if signed else "", value + 0.0  # a negated 0 has no sign
    if not 1e-4 <= size < 1e7:
        return f"{value:{sign}.3e}".replace("-", "−", value < 0)
    decimals = max(0, 3 - math.floor(math.log10(size)))
    return f"{value:{sign},.{decimals}f}".replace("-", "−")


def interval(
    low: float | None, high: float | None, signed: bool = False, like: float | None = None
) -> str:
    return "n/a" if low is None else f"{number(low, signed, like)} to {number(high, signed, like)}"


def score_scale(best_score: float | None, sign: int) -> float | None:
    """The `like` for one dataset's scores and leads. Scores that rise to 1 get four decimals."""
    return 0.5 if sign > 0 else best_score


def p_value(p: float | None) -> str:
    """Rounded down, so that it falls on the same side of 0.05 as the verdict."""
    return "n/a" if p is None else "<0.001" if p < 0.001 else f"{math.floor(p * 1000) / 1000:.3f}"


def seconds(value: float) -> str:
    if value < 0.0995:
        return f"{value * 1000:.2g} ms"
    return f"{value:.2f} s" if value < 10 else f"{value:,.0f} s"


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def in_words(items: list[str], most: int = 6, joint: str = "and") -> str:
    """As in "a, b and c"."""
    shown = items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f" {joint} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
