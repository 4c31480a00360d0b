"""Why? Findings, bias and variance, blind spots, curves, features and knobs."""

from collections.abc import Iterator

from harness.analysis.summary import BiasVariance, BlindSpot, Comparison, Details, SweepScore
from harness.report import figures
from harness.report.blocks import (
    Block,
    Bullets,
    Entry,
    Figure,
    Heading,
    Name,
    Paragraph,
    Shaded,
    Table,
    interval,
    number,
    percent,
    seconds,
)
from harness.report.view import View

_TOP_FEATURES = 10


def reasons(view: View, details: Details) -> Iterator[Block]:
    yield from _findings(view, details.best_possible)
    yield from _bias_variance(view, details.bias_variance)
    yield from _blind_spots(view, details.blind_spots)
    for section in (_fits, _features, _knobs):
        yield from section(view)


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
        if not pair:
            return ""
        return (
            f"{number(pair.difference, True, like)} ({interval(pair.low, pair.high, True, like)})"
        )

    yield Heading("Bias and variance")
    for record in records:
        if record.model == view.dataset.challenger and record.bias_gap and record.variance_gap:
            words = {"better": "lower", "worse": "higher", "inconclusive": "not clearly different"}
            bias, variance = words[record.bias_gap.verdict], words[record.variance_gap.verdict]
            subject = f"Against {view.baseline}, the bias of {record.model}"
            yield Paragraph(f"{subject} is {bias}, and its variance is {variance}.")
    known = records[0].true_bias is not None
    yield Table(
        [
            "Model",
            "Bias²" if known else "Bias² + noise",
            "Variance",
            f"Bias² gap to {view.baseline}",
            "Variance gap",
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
        else "Noise cannot be told from bias, but it cancels in the gaps."
    )
    caption = (
        f"Parts of {loss}, from refits on disjoint halves of each fold's training rows: they "
        f"describe half-size training. {noise}"
    )
    yield Figure(figures.bias_variance(view, records), caption)


def _blind_spots(view: View, spots: list[BlindSpot] | None) -> Iterator[Block]:
    if spots is None:
        return
    yield Heading("Where the gap lives")
    pair = f"{view.dataset.challenger} and {view.baseline}"
    if not spots:
        yield Paragraph(
            f"No segment was confirmed in which only one of {pair} errs systematically."
        )
        return
    sentences = []
    for spot in spots:
        what = f"the probability of '{spot.label}'" if spot.label else "the target"
        like = 10 * spot.error
        sentences.append(
            f"Where {spot.segment} ({percent(spot.share)} of rows), {spot.model} "
            f"{'over' if spot.error > 0 else 'under'}estimates {what}: its mean error is "
            f"{number(spot.error, True, like)} "
            f"({interval(spot.low, spot.high, True, like)}), "
            f"against {number(spot.other_error, True, like)} for {spot.other}."
        )
    yield Bullets(sentences)
    yield Paragraph(
        "Segments were found on half of the rows; these figures come from the other half.", "note"
    )


def _fits(view: View) -> Iterator[Block]:
    if curves := {model: d.curves for model, d in view.drawn.items() if d.curves}:
        yield Heading("Learning curves", only_figures=True)
        caption = (
            "Training (dashed) and validation (solid) scores over the first outer fold's inner "
            "folds. The dotted line marks the rounds used."
        )
        yield Figure(figures.curves(view, curves), caption)
    yield Heading(
        "Residuals" if view.dataset.task == "regression" else "Calibration and ranking",
        only_figures=True,
    )
    caption = "Out-of-fold predictions; each point is a tenth of the rows."
    yield Figure(figures.fit_quality(view), caption, list(view.drawn))
    yield Heading("Score against time", only_figures=True)
    yield Figure(
        figures.score_against_time(view),
        "The tuned models, without their tuning.",
        list(view.drawn),
    )


def _features(view: View) -> Iterator[Block]:
    shares = {}
    for model, details in view.drawn.items():
        rises = {name: max(rise or 0, 0) for name, rise in details.importance.items()}
        if len(rises) > 1 and (total := sum(rises.values())):
            shares[model] = {name: rise / total for name, rise in rises.items()}
    if shares:
        yield Heading("Which features matter")
        yield _heat("Feature", shares)
        yield Paragraph(
            "Each feature's share of the rise in held-out squared error (Brier score for classes) "
            "when it is shuffled, on a sample of each fold. Correlated features cover "
            "for each other.",
            "note",
        )


def _knobs(view: View) -> Iterator[Block]:
    if shares := {model: d.knobs for model, d in view.drawn.items() if d.knobs}:
        yield Heading("Which knobs mattered")
        yield _heat("Knob", shares)
        yield Paragraph(
            "How much of the order of the screened trials each knob explains alone.", "note"
        )


def _heat(title: str, shares: dict[str, dict[str, float]]) -> Table:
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
        for name in top[:_TOP_FEATURES]
    ]
    return Table([title, *map(Name, shares)], rows)


def sweep(view: View, records: list[SweepScore], over: str) -> Iterator[Block]:
    if not records:
        return
    yield Heading(f"Sweep over {over}")
    models = list(dict.fromkeys(record.model for record in records))
    yield Figure(
        figures.sweep(view, over, records), "Bands are 95% intervals of each score alone.", models
    )
    by_rate = over == "learning_rate"
    yield Table(
        [
            "Model",
            over,
            view.metric.label,
            "95% interval",
            "Rounds",
            "Fit",
            *["Rate × rounds"] * by_rate,
        ],
        [
            [
                *(Name(r.model), str(r.value), view.number(r.score)),
                *(
                    view.interval(r.low, r.high),
                    f"{r.rounds:.0f}",
                    seconds(r.fit_seconds),
                ),
                *([f"{float(r.value or 0) * r.rounds:.1f}"] if by_rate else []),
            ]
            for r in records
        ],
    )
