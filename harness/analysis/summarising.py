"""From a `Study` to its `Summary`, by way of every analysis."""

from harness.analysis import comparisons
from harness.analysis.blind_spots import blind_spots
from harness.analysis.claims import cases, judge
from harness.analysis.decision import decisions
from harness.analysis.diagnostics import diagnose
from harness.analysis.evidence import Evidence
from harness.analysis.ranks import across_datasets
from harness.analysis.recommendation import recommend
from harness.analysis.stability import by_period, drift
from harness.analysis.summary import DatasetSummary, Details, Summary
from harness.analysis.sweeps import sweep_answers, sweep_scores
from harness.metrics import as_output
from harness.study.manifest import RESULTS_FORMAT
from harness.study.study import Cell, Study

MAX_DETAILED = 20  # datasets that get diagnostics; all get scores and comparisons


def summarise(study: Study) -> Summary:
    spec = study.spec
    claimed = cases(spec, [dataset.protocol for dataset in study.datasets])
    evidence = {}
    for dataset in study.datasets:
        own = {case.subject for case in claimed if case.dataset == dataset.protocol.name}
        evidence[dataset.protocol.name] = Evidence(dataset, spec, own, len(claimed))
    every, models = evidence.values(), [m for each in study.by_name for m in each.models.values()]
    boards = {each: comparisons.leaderboard(each) for each in every}
    pairs = {each: comparisons.pairs(each, "cv") for each in every}
    leaderboard = [standing for board in boards.values() for standing in board]
    boosters = study.datasets[0].protocol.about.boosters_against(spec.baseline_name)
    cells = [cell for model in models for cell in model.cells if isinstance(cell, Cell)]
    return Summary(
        format=RESULTS_FORMAT,
        name=spec.name,
        baseline=spec.baseline_name,
        recommendations=[recommend(each, boards[each], pairs[each]) for each in every],
        leaderboard=leaderboard,
        comparisons=[pair for own in pairs.values() for pair in own],
        pooled=list(filter(None, map(comparisons.pooled, every))),
        claims=[judge(case, evidence[case.dataset]) for case in claimed],
        ranks=across_datasets(leaderboard, spec.baseline_name, boosters),
        holdout=[score for each in every for score in comparisons.holdout_scores(each)],
        holdout_comparisons=[pair for each in every for pair in comparisons.pairs(each, "holdout")],
        failures=[failure for model in models for failure in model.failures],
        datasets=[
            DatasetSummary(
                **vars(each.protocol.about),
                challenger=each.challenger,
                holdout_looks=each.study.holdout_looks,
                details=_details(each) if index < MAX_DETAILED and each.ranked else None,
            )
            for index, each in enumerate(every)
        ],
        machines=sorted({m for cell in cells for m in cell.timing.machines}, key=str),
    )


def _details(evidence: Evidence) -> Details:
    study, protocol, decision = evidence.study, evidence.protocol, evidence.spec.decision
    spots = None
    if evidence.challenger:
        pair = {
            model: study.out_of_fold(model) for model in (evidence.challenger, evidence.baseline)
        }
        spots = blind_spots(evidence.tested, protocol.about.labels, study.bands, pair)
    return Details(
        models={model: diagnose(evidence, model) for model in evidence.ranked},
        best_possible=_score_of_truth(evidence),
        blind_spots=spots,
        bias_variance=comparisons.bias_and_variance(evidence),
        sweep=sweep_scores(evidence, sweep.over) if (sweep := evidence.spec.sweep) else [],
        sweep_answers=sweep_answers(evidence),
        segments=comparisons.segments(evidence),
        periods=by_period(evidence),
        drift=drift(evidence) if protocol.holdout else None,
        decision=decisions(evidence, decision)
        if decision and protocol.about.task == "binary"
        else None,
    )


def _score_of_truth(evidence: Evidence) -> float | None:
    rows, about = evidence.tested, evidence.protocol.about
    if rows.truth is None or about.task == "multiclass":
        return None
    return evidence.metric(rows.y, as_output(rows.truth, len(about.labels)), rows.weights)
