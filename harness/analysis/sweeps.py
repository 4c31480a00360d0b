"""Scores along a sweep, and what they say: which value is best, and who suffers most."""

from dataclasses import replace

from harness.analysis.averages import COSTS, averages
from harness.analysis.comparisons import comparison
from harness.analysis.evidence import Evidence, Quantity
from harness.analysis.families import jointly, may_be_best
from harness.analysis.findings import at_ceiling
from harness.analysis.summary import SweepAnswer, SweepScore
from harness.analysis.uncertainty import Measurement
from harness.spec.knobs import Value


def sweep_scores(evidence: Evidence, over: str) -> list[SweepScore]:
    scores = []
    for model, search in evidence.protocol.searches.items():
        for value in search.sweep:
            if score := evidence.score(model, Quantity(evidence.metric.name, at=(value,))):
                cells = evidence.cells(model, (value,))
                own = averages(cells, evidence.metric.name)
                held = replace(search, defaults=search.defaults | {over: value})
                scores.append(
                    SweepScore(
                        *(model, value, score.value, score.low, score.high),
                        **{name: getattr(own, name) for name in COSTS},
                        at_ceiling=at_ceiling(cells, held) is not None,
                    )
                )
    return scores


def sweep_answers(evidence: Evidence) -> list[SweepAnswer]:
    """For each model that finished at every value; the best at the last value first."""
    sign, baseline = evidence.metric.sign, evidence.baseline
    paths = {model: path for model in evidence.study.models if (path := _path(evidence, model))}
    changes = {model: path[-1][1] - path[0][1] for model, path in paths.items()}
    others = [model for model in paths if model != baseline] if baseline in paths else []
    relative = jointly({model: changes[model] - changes[baseline] for model in others})
    answers = []
    for model in sorted(paths, key=lambda model: -sign * paths[model][-1][1].value):
        values = {repr(value): value for value, _ in paths[model]}
        contenders = may_be_best({repr(value): score for value, score in paths[model]}, sign)
        gap = relative.get(model)
        answers.append(
            SweepAnswer(
                model=model,
                best=values[contenders[0]],
                worse=[value for name, value in values.items() if name not in contenders],
                first=paths[model][0][0],
                last=paths[model][-1][0],
                change=changes[model].value,
                change_gap=comparison(evidence, model, baseline, evidence.main, gap)
                if gap
                else None,
            )
        )
    return answers


def _path(evidence: Evidence, model: str) -> list[tuple[Value, Measurement]]:
    """In rising order, where the values are numbers. Empty if a fit failed."""
    values, n_train = evidence.protocol.searches[model].sweep, evidence.protocol.folds[0].n_train
    by_rows = evidence.spec.sweep is not None and evidence.spec.sweep.over == "train_size"

    def size(value: Value) -> float:
        number = float(value or 0)
        return number * n_train if by_rows and number <= 1 else number  # a share, or a count

    if all(isinstance(value, int | float) for value in values):
        values = sorted(values, key=size)
    quantities = {value: Quantity(evidence.metric.name, at=(value,)) for value in values}
    path = [(v, score) for v in values if (score := evidence.measured(model, quantities[v]))]
    return path if len(path) == len(values) > 1 else []
