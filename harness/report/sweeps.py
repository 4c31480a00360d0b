"""A sweep: the answer to its question, its figure and its table."""

from collections.abc import Iterator

from harness.analysis.summary import Details, SweepAnswer
from harness.numerals import in_words, seconds
from harness.report import figures
from harness.report.blocks import Block, Entry, Figure, Heading, Name, Paragraph, Table
from harness.report.view import View

_OF_THE_DATA = ("label_noise", "train_size")
_MAX_SENTENCES = 2
_FARES = {
    "better": "{model} fares better",
    "worse": "{against} fares better",
    "equivalent": "they fare alike",
    "inconclusive": "neither is shown to fare better",
}


def answer(view: View, over: str) -> str | None:
    """Of a change to the data: who suffers more? Of a knob: which value is best?"""
    answers = view.dataset.details.sweep_answers if view.dataset.details else []
    compared = [each for each in answers if each.change_gap]
    if over in _OF_THE_DATA and compared:
        return _against_baseline(view, over, compared[0], answers)
    return " ".join(_best_value(view, over, each) for each in answers[:_MAX_SENTENCES]) or None


def answer_on_time(view: View, over: str) -> str | None:
    """For a spec whose claims are all about the time to fit."""
    details = view.dataset.details
    if details is None or len(details.sweep_answers) < 2:
        return None
    times = {(each.model, each.value): each.fit_seconds for each in details.sweep}
    ordered = sorted(details.sweep_answers, key=lambda each: times[each.model, each.last])
    quickest, slowest = (
        f"from {seconds(times[each.model, each.first])} to {seconds(times[each.model, each.last])} "
        f"for {each.model}"
        for each in (ordered[0], ordered[-1])
    )
    return (
        f"As {over} goes from {ordered[0].first} to {ordered[0].last}, the time to fit goes "
        f"{quickest}, the quickest, and {slowest}, the slowest."
    )


def _against_baseline(view: View, over: str, own: SweepAnswer, answers: list[SweepAnswer]) -> str:
    gap, theirs = own.change_gap, next(each for each in answers if each.model == view.baseline)
    assert gap
    fares = _FARES[gap.verdict].format(model=gap.model, against=gap.against)
    return (
        f"As {over} goes from {own.first} to {own.last}, {fares}. {view.metric.label} changes by "
        f"{view.number(own.change, True)} for {own.model} and by "
        f"{view.number(theirs.change, True)} for {view.baseline}: {own.model} gains "
        f"{view.lead(gap, labelled=True)} on it. At {own.last}, {answers[0].model} scores best."
    )


def _best_value(view: View, over: str, own: SweepAnswer) -> str:
    value = f"{own.best} features" if over == "features" else f"{over} {own.best}"
    text = f"{own.model} has its best {view.metric.label} at {value}"
    if not own.worse:
        return f"{text}, but no other value is shown to be worse."
    return f"{text}, and is shown to be worse at {in_words(list(map(str, own.worse)))}."


def picture(view: View, details: Details, over: str, with_costs: bool) -> Figure:
    models = list(dict.fromkeys(score.model for score in details.sweep))
    better = "Higher" if view.metric.sign > 0 else "Lower"
    caption = f"{better} {view.metric.label} is better"
    if answers := details.sweep_answers:
        caption += (
            f", so at {answers[0].last} {answers[0].model} is best"
            if len(answers) > 1
            else f", and it is best at {answers[0].best}"
        )
    caption += ". Bands are the 95% intervals of each score alone."
    return Figure(figures.sweep(view, over, details.sweep, with_costs), caption, models)


def section(view: View, details: Details, over: str) -> Iterator[Block]:
    if not details.sweep:
        return
    yield Heading(f"Sweep over {over}")
    if text := answer(view, over):
        yield Paragraph(text)
    yield picture(view, details, over, with_costs=True)
    by_rate = over == "learning_rate"
    rows: list[list[Entry]] = [
        [
            *(Name(each.model), str(each.value), view.number(each.score)),
            view.interval(each.low, each.high),
            f"{each.rounds:.0f}" + " (at its ceiling)" * each.at_ceiling if each.rounds else "",
            seconds(each.fit_seconds),
            *([f"{float(each.value or 0) * each.rounds:.1f}"] if by_rate else []),
        ]
        for each in details.sweep
    ]
    header = ["Model", over, view.metric.label, "95% interval", "Rounds", "Fit"]
    yield Table(header + ["Rate × rounds"] * by_rate, rows)
    if capped := at_ceiling(details, over):
        yield Paragraph(capped, "note")


def at_ceiling(details: Details, over: str) -> str | None:
    capped = [f"{each.model} at {over} {each.value}" for each in details.sweep if each.at_ceiling]
    text = f"The ceiling of rounds stopped {in_words(capped, 3)}, so more rounds might do better."
    return text if capped else None
