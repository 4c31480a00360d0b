"""Do the probabilities come true? Predicted against observed, by grade."""

import numpy as np

from harness.analysis.evidence import Evidence
from harness.analysis.validation import BackTest, Calibrated, Grade
from harness.arrays import Array
from harness.numerals import in_words, percent

_GRADES = 10
_OWN_GRADES = 25  # a score with no more values than this is a rating scale already
_FEWEST = 10  # rows of each class, for finding nothing to count as a pass
_OFF = ("underestimated", "overestimated")


def back_tests(evidence: Evidence) -> list[BackTest]:
    """A holdout or a decision says that the model is meant for use."""
    meant_for_use = evidence.protocol.holdout or evidence.spec.decision
    if evidence.protocol.about.task != "binary" or not meant_for_use:
        return []
    return [_back_test(evidence, model) for model in evidence.finalists]


def _back_test(evidence: Evidence, model: str) -> BackTest:
    risk, decision = evidence.deciding_predictions(model)[:, 1], evidence.spec.decision
    starts = decision.grades if decision and decision.grades else _starts(risk)
    numbers = np.searchsorted(starts, risk, side="right")
    present = np.flatnonzero(np.bincount(numbers))
    family, grades = len(present) + (len(present) > 1), []  # the whole is one more test
    for number in present:
        inside = numbers == number
        fit = evidence.rates.calibration(risk, inside, family)
        lowest, highest = float(risk[inside].min()), float(risk[inside].max())
        grades.append(Grade(**vars(fit), grade=int(number) + 1, lowest=lowest, highest=highest))
    overall = evidence.rates.calibration(risk, np.ones(len(risk), bool), family)
    passed: bool | None = not any(each.verdict in _OFF for each in (overall, *grades))
    if passed and min(overall.bad, overall.rows - overall.bad) < _FEWEST:
        passed = None
    text = _text(model, overall, grades, passed)
    return BackTest(evidence.name, model, evidence.scope, overall, grades, passed, text)


def _starts(risk: Array) -> Array:
    """Tenths of the rows, but equal probabilities share a grade."""
    if len(distinct := np.unique(risk)) <= _OWN_GRADES:
        return distinct[1:]
    starts = np.unique(np.quantile(risk, np.arange(1, _GRADES) / _GRADES, method="higher"))
    return np.asarray(starts[starts > distinct[0]])


def _text(model: str, overall: Calibrated, grades: list[Grade], passed: bool | None) -> str:
    whole = (
        f"it predicts {percent(overall.predicted)} where {percent(overall.observed)} is observed"
    )
    if passed is None:
        return f"{model} cannot be judged on so few rows of the rarer class; {whole}."
    if passed:
        return f"{model} passes: no grade is shown to be off, and over all rows {whole}."
    faults = []
    for verdict, words in zip(_OFF, ("too low", "too high"), strict=True):
        numbers = [str(grade.grade) for grade in grades if grade.verdict == verdict]
        places = [f"in grade{'s' * (len(numbers) > 1)} {in_words(numbers, 12)}"] * bool(numbers)
        places = ["on average"] * (overall.verdict == verdict) + places
        faults += [f"{words} {' and '.join(places)}"] * bool(places)
    return f"{model} fails: its probabilities are {', and '.join(faults)}. Over all rows {whole}."
