"""Do the probabilities come true? A verdict, a figure and a table of grades for each model."""

from collections.abc import Iterator

from harness.analysis.validation import BackTest, Calibrated
from harness.numerals import in_words, p_value
from harness.report import validation_figures
from harness.report.blocks import Badge, Block, Entry, Figure, Folded, Heading, Paragraph, Table
from harness.report.rates import SCOPES, observed, share
from harness.report.view import View


def sentence(view: View) -> str | None:
    """For the first screen."""
    passed, failed = (
        in_words([test.model for test in view.back_tests if test.passed == outcome])
        for outcome in (True, False)
    )
    if passed and failed:
        return f"The probabilities of {passed} pass the test by grade, and those of {failed} fail."
    if passed or failed:
        outcome = "pass" if passed else "fail"
        return f"The probabilities of {passed or failed} {outcome} the test by grade."
    return "The rows are too few to test the probabilities." if view.back_tests else None


def section(view: View) -> Iterator[Block]:
    if not (tests := view.back_tests):
        return
    bad = view.dataset.labels[1]
    yield Heading("Back-test of the probabilities")
    yield from (Paragraph(test.text) for test in tests)
    caption = (
        f"{sentence(view)} Each dot is a grade, and its bar the 95% interval. Above the dotted "
        f"line, '{bad}' came more often than predicted."
    )
    yield Figure(validation_figures.back_tests(view, tests), caption)
    for test in tests:
        table = _grades(test, bad)
        is_chosen = test.model == view.recommendation.model
        yield table if is_chosen else Folded(f"The grades of {test.model}", [table])
    yield Paragraph(
        f"On {SCOPES[tests[0].scope]}. Jeffreys' test is one-sided: p is small where the "
        "probability is too low, and near 1 where it is too high. Each interval and p is for its "
        "own row. Of so many grades, one can miss its interval by chance; it is then borderline, "
        "which does not fail the model. Rows that default together, as in a downturn, make the "
        "test too strict.",
        "note",
    )


def _grades(test: BackTest, bad: str) -> Table:
    def row(name: str, span: str, fit: Calibrated) -> list[Entry]:
        counts, rates = (f"{fit.rows:,}", f"{fit.bad:,}"), (share(fit.predicted), observed(fit))
        return [name, span, *counts, *rates, p_value(fit.p), Badge(fit.verdict)]

    rows = [row(str(g.grade), f"{share(g.lowest)} to {share(g.highest)}", g) for g in test.grades]
    header = [f"Grade of {test.model}", "Probabilities", "Rows", f"Of those, '{bad}'", "Predicted"]
    header += ["Observed (95% interval)", "Jeffreys p", "Verdict on the risk"]
    return Table(header, [*rows, row("All", "", test.overall)])
