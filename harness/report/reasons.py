"""How each model fares: findings, bias and variance, curves and knobs."""

from collections.abc import Iterator

from harness.analysis.summary import BiasVariance, Comparison, Details
from harness.numerals import in_words, number
from harness.report import figures
from harness.report.blocks import (
    Block,
    Bullets,
    Entry,
    Figure,
    Folded,
    Heading,
    Name,
    Paragraph,
    Shaded,
    Table,
)
from harness.report.view import View, lead_text

_TOP_KNOBS = 10


def reasons(view: View, details: Details) -> Iterator[Block]:
    yield from _findings(view, details.best_possible)
    yield from _bias_variance(view, details.bias_variance)
    yield Folded("Learning curves, calibration, time and knobs", [*_fits(view), *_knobs(view)])


def _findings(view: View, best: float | None) -> Iterator[Block]:
    findings = [f"{model} {each.text}." for model, d in view.drawn.items() for each in d.findings]
    for model, details in view.drawn.items():
        if details.out_of_bag is not None:
            findings.append(
                f"{model} has an out-of-bag {view.metric.label} of "
                f"{view.number(details.out_of_bag)}, "
                f"against {view.number(view.ranked[model].mean)} held out."
            )
    if best is not None:
        findings.append(f"The known truth itself scores {view.metric.label} {view.number(best)}.")
    if findings:
        yield Heading("Findings")
        yield Bullets(findings)


def _bias_variance(view: View, records: list[BiasVariance]) -> Iterator[Block]:
    if not records:
        return
    like = max(abs(record.variance) for record in records) * 10

    def gap(pair: Comparison | None) -> str:
        return lead_text(pair.lead(-1), like) if pair else ""

    yield Heading("Bias and variance")
    for record in records:
        if record.model == view.dataset.challenger and record.bias_gap and record.variance_gap:
            words = {"better": "lower", "worse": "higher", "inconclusive": "not clearly different"}
            bias, variance = words[record.bias_gap.verdict], words[record.variance_gap.verdict]
            subject = (
                f"At half the training size, against {view.baseline}, the bias of {record.model}"
            )
            yield Paragraph(f"{subject} is {bias}, and its variance is {variance}.")
    known = records[0].true_bias is not None
    yield Table(
        [
            "Model",
            "Bias²" if known else "Bias² + noise",
            "Variance",
            f"Less bias² than {view.baseline}",
            "Less variance",
        ],
        [
            [
                Name(r.model),
                number(r.true_bias if known else r.bias, like=like),
                number(r.variance, like=like),
                gap(r.bias_gap),
                gap(r.variance_gap),
            ]
            for r in records
        ],
    )
    loss = "squared error" if view.dataset.task == "regression" else "the Brier score"
    noise = (
        "Bias is measured against the known truth."
        if known
        else "Noise cannot be told from bias, but it cancels between two models."
    )
    least_bias = min(records, key=lambda r: (r.true_bias if known else r.bias) or 0).model
    least_variance = min(records, key=lambda r: r.variance).model
    caption = (
        f"{least_bias} has the least bias, and {least_variance} the least variance. These are "
        f"parts of {loss}, from refits on disjoint halves of each fold's training rows, so they "
        f"describe half-size training. {noise}"
    )
    yield Figure(figures.bias_variance(view, records), caption)


def _fits(view: View) -> Iterator[Block]:
    if curves := {model: d.curves for model, d in view.drawn.items() if d.curves}:
        yield Heading("Learning curves", only_figures=True)
        caption = (
            "More rounds help only while the solid line (validation rows) improves; the dashed one "
            "(training rows) always does. From the first fold, whose stop is the dotted line."
        )
        if imitated := [model for model in curves if view.dataset.models[model].surrogate]:
            caption += f" For {in_words(imitated)}, the curves are those of the tuner's surrogate."
        yield Figure(figures.curves(view, curves), caption)
    regression = view.dataset.task == "regression"
    yield Heading("Residuals" if regression else "Calibration and ranking", only_figures=True)
    misses = {model: each.calibration.largest_miss for model, each in view.drawn.items()}
    truest = min(misses, key=misses.__getitem__)
    miss = number(misses[truest]) if regression else f"{100 * misses[truest]:.1f} percentage points"
    caption = (
        "A model on the dotted line of the first panel can be taken at face value. "
        f"{truest} is nearest, and off by at most {miss}. Each point is a tenth of the rows."
    )
    yield Figure(figures.fit_quality(view), caption, list(view.drawn))
    yield Heading("Score against time", only_figures=True)
    quickest = min(view.drawn, key=lambda model: view.ranked[model].fit_seconds)
    caption = (
        f"{next(iter(view.ranked))} scores best, and {quickest} is the quickest to fit. The times "
        "leave out tuning."
    )
    yield Figure(figures.score_against_time(view), caption, list(view.drawn))


def _knobs(view: View) -> Iterator[Block]:
    if shares := {model: d.knobs for model, d in view.drawn.items() if d.knobs}:
        yield Heading("Which knobs mattered")
        yield _heat(shares)
        yield Paragraph(
            "How much of the order of the trials each knob explains. The rest is "
            "noise, or their interplay.",
            "note",
        )


def _heat(shares: dict[str, dict[str, float]]) -> Table:
    names = dict.fromkeys(name for own in shares.values() for name in own)
    top = sorted(names, key=lambda name: -sum(own.get(name, 0) for own in shares.values()))
    largest = max(max(own.values()) for own in shares.values()) or 1
    rows: list[list[Entry]] = [
        [
            name,
            *(
                Shaded(f"{own[name]:.0%}", own[name] / largest) if name in own else ""
                for own in shares.values()
            ),
        ]
        for name in top[:_TOP_KNOBS]
    ]
    return Table(["Knob", *map(Name, shares)], rows)
