"""From a `Study` to its `Summary`, by way of every analysis."""

from harness.analysis import comparisons
from harness.analysis.across import Across, Ranks
from harness.analysis.back_test import back_tests
from harness.analysis.claims import cases, judge, not_judged
from harness.analysis.costs import times, tuning_gains
from harness.analysis.decision import decisions
from harness.analysis.diagnostics import diagnose
from harness.analysis.drivers import drivers, effect_curves
from harness.analysis.evidence import Evidence
from harness.analysis.fairness import fairness
from harness.analysis.gap_sources import TracedRows, gap_sources
from harness.analysis.profiles import gap_details
from harness.analysis.ranks import across_datasets, error_table
from harness.analysis.recommendation import recommend
from harness.analysis.stability import by_period, drift
from harness.analysis.summary import Comparison, DatasetSummary, Details, Standing, Summary
from harness.analysis.sweeps import sweep_answers, sweep_scores
from harness.analysis.trends import trends
from harness.analysis.why import GapDetails, GapSource
from harness.metrics import as_output
from harness.study.manifest import RESULTS_FORMAT
from harness.study.study import Cell, Study

MAX_DETAILED = 20  # datasets that get diagnostics; all get scores and comparisons


def summarise(study: Study) -> Summary:
    spec = study.spec
    claimed = cases(spec, [dataset.protocol for dataset in study.datasets])
    skipped = not_judged(spec, [each.name for each in study.unloaded])
    evidence = {}
    for dataset in study.datasets:
        own = {case.subject for case in claimed if case.dataset == dataset.protocol.name}
        evidence[dataset.protocol.name] = Evidence(dataset, spec, own, len(claimed) + len(skipped))
    every, models = evidence.values(), [m for each in study.by_name for m in each.models.values()]
    boards = {each: comparisons.leaderboard(each) for each in every}
    pairs = {each: comparisons.pairs(each, "cv") for each in every}
    later = {each: comparisons.pairs(each, "holdout") for each in every}
    deciding = {each: later[each] if each.scope == "holdout" else pairs[each] for each in every}
    lines = {each: comparisons.deciding_board(each, boards[each]) for each in every}
    explained = {each: _explained(each, pairs[each], deciding[each]) for each in every}
    detailed = [each for each in list(every)[:MAX_DETAILED] if each.standing]
    leaderboard = [standing for board in boards.values() for standing in board]
    ranks, across = _across(lines, spec.baseline_name)
    cells = [cell for model in models for cell in model.cells if isinstance(cell, Cell)]
    return Summary(
        format=RESULTS_FORMAT,
        name=spec.name,
        baseline=spec.baseline_name,
        recommendations=[recommend(each, lines[each], deciding[each]) for each in every],
        leaderboard=leaderboard,
        comparisons=[pair for own in pairs.values() for pair in own],
        pooled=list(filter(None, map(comparisons.pooled, every))),
        gap_sources=[source for sources, _ in explained.values() for source in sources],
        drivers=[d for each in every for model in each.ranked for d in drivers(each, model)],
        claims=[judge(case, evidence[case.dataset]) for case in claimed] + skipped,
        ranks=ranks,
        across=across,
        holdout=[score for each in every for score in comparisons.holdout_scores(each)],
        holdout_comparisons=[pair for own in later.values() for pair in own],
        failures=[failure for model in models for failure in model.failures],
        datasets=[
            DatasetSummary(
                **vars(each.protocol.about),
                challenger=each.challenger,
                holdout_looks=each.study.holdout_looks,
                details=_details(each, explained[each][1]) if each in detailed else None,
            )
            for each in every
        ],
        machines=sorted({m for cell in cells for m in cell.timing.machines}, key=str),
        unloaded=study.unloaded,
        holdout_pooled=[gap for each in every if (gap := comparisons.pooled(each, "holdout"))],
        seen_rows=[seen for each in every for seen in each.seen.values()],
        unjudged=[gap for each in every for gap in comparisons.unjudged(each)],
        samples=[scores for each in every for scores in comparisons.samples(each)],
        back_tests=[test for each in detailed for test in back_tests(each)],
        fairness=[view for each in every for view in fairness(each)],
    )


def _across(
    boards: dict[Evidence, list[Standing]], baseline: str
) -> tuple[Ranks | None, Across | None]:
    """`boards` are on the rows that decide."""
    every = sorted(boards, key=lambda each: each.name)
    seen = {(each.name, model) for each in every if each.scope == "cv" for model in each.seen}
    errors = error_table([line for board in boards.values() for line in board], seen)
    ranks = across_datasets(errors, baseline, every[0].protocol.about.boosters_against(baseline))
    if ranks is None:
        return None, None
    return ranks, Across(
        times(every, ranks, baseline), tuning_gains(every, ranks), trends(every, errors, baseline)
    )


def _explained(
    evidence: Evidence, pairs: list[Comparison], deciding: list[Comparison]
) -> tuple[list[GapSource], GapDetails | None]:
    """A gap that could be chance, or is too small to matter, is left alone.

    It is traced on the folds, so it must show there, and on the holdout too if that decides.
    """
    gap = evidence.study.gap
    if gap is None or not all(_beats(gap.winner, gap.loser, own) for own in (pairs, deciding)):
        return [], None
    sources = gap_sources(traced := TracedRows(evidence.study, gap))
    return sources, gap_details(traced, sources)


def _beats(winner: str, loser: str, pairs: list[Comparison]) -> bool:
    shown = [(winner, loser, "better"), (loser, winner, "worse")]
    return any((pair.model, pair.against, pair.verdict) in shown for pair in pairs)


def _details(evidence: Evidence, gap: GapDetails | None) -> Details:
    study, protocol, decision = evidence.study, evidence.protocol, evidence.spec.decision
    rivals = [m for m in evidence.standing if m in (evidence.challenger, evidence.baseline)]
    return Details(
        models={model: diagnose(evidence, model) for model in evidence.ranked},
        best_possible=_score_of_truth(evidence),
        gap=gap,
        gap_failure=study.gap_failure,
        effects=effect_curves(study, rivals),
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
    if not evidence.knows_truth:
        return None
    assert rows.truth is not None
    return evidence.metric(rows.y, as_output(rows.truth, len(about.labels)), rows.weights)
