"""Rates and their intervals, as the validator's tables show them."""

from harness.analysis.validation import Calibrated, Number, Span
from harness.numerals import number

SCOPES = {"cv": "the folds", "holdout": "the holdout"}


def share(value: Number) -> str:
    """A low-default grade needs more digits than others."""
    if value is None:
        return "n/a"
    return f"{value:.{2 if 0 < value < 0.01 else 1}%}"


def rate(span: Span | None) -> str:
    if span is None or span.low is None:
        return share(span.value) if span else ""
    return f"{share(span.value)} ({share(span.low)} to {share(span.high)})"


def amount(span: Span | None, like: float) -> str:
    if span is None or span.low is None:
        return number(span.value, like=like) if span else ""
    value, low, high = (number(each, like=like) for each in (span.value, span.low, span.high))
    return f"{value} ({low} to {high})"


def observed(fit: Calibrated) -> str:
    return rate(Span(fit.observed, fit.low, fit.high))
