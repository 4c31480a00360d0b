"""The model to use: the best if it is shown to beat the baseline, and otherwise the baseline."""

from dataclasses import replace

from harness.analysis.estimate import rows_to_settle
from harness.analysis.evidence import Evidence
from harness.analysis.families import may_be_best
from harness.analysis.summary import Basis, Comparison, Recommendation, Scope, Standing
from harness.metrics import METRICS
from harness.numerals import interval, number, score_scale


def recommend(evidence: Evidence, board: list[Standing], pairs: list[Comparison]) -> Recommendation:
    """`board` and `pairs` are on the rows that decide."""
    sign, margin, deciding = evidence.metric.sign, evidence.spec.margin, evidence.deciding
    scores = {m: score for m in evidence.standing if (score := evidence.measured(m, deciding))}
    gaps, baseline = evidence.gaps_to_baseline(deciding), evidence.baseline
    gap, n_rows = gaps.get(evidence.challenger or ""), evidence.n_rows(deciding)
    rows = rows_to_settle(gap, n_rows, sign * (margin or 0)) if gap else None
    kept = set(may_be_best(scores, sign))
    if gaps:  # the baseline's place follows the intervals that are shown, a claim's included
        beaten = any(min(sign * each.low, sign * each.high) > 0 for each in gaps.values())
        kept = kept - {baseline} if beaten else kept | {baseline}
    contenders = [model for model in evidence.standing if model in kept]
    more = "such holdout rows" if evidence.scope == "holdout" else evidence.more_data
    return choose(board, pairs, baseline, margin, contenders, rows, more, evidence.scope)


def choose(
    board: list[Standing],
    pairs: list[Comparison],
    baseline: str,
    margin: float | None,
    contenders: list[str],
    rows: int | None,
    kind_of_rows: str = "such rows",
    scope: Scope = "cv",
) -> Recommendation:
    """`board` and `pairs` are one dataset's; about `rows` would settle the best other's lead."""
    means = {row.model: row.averages.mean for row in board if row.averages}
    best, rival = next(iter(means), None), next((m for m in means if m != baseline), None)
    gap = next((pair for pair in pairs if (pair.model, pair.against) == (rival, baseline)), None)
    sign = METRICS[board[0].metric].sign
    basis = _basis(list(means), baseline, gap, sign, margin or 0)
    model = best if basis in ("beats_baseline", "not_compared", "none_finished") else baseline
    chosen = Recommendation(board[0].dataset, model, contenders, "", basis, best, scope=scope)
    close = basis == "baseline_best" and gap and gap.lead(sign).high > (margin or 0)
    if gap and (basis == "undecided" or close):
        chosen = replace(chosen, possible_lead=gap.lead(sign).high, rows_to_settle=rows)
    text = _text(chosen, board[0], means, gap, margin)
    if chosen.possible_lead is not None and gap and best:
        most = number(chosen.possible_lead, like=score_scale(means[best], sign))
        text += f" {gap.model} could truly lead by as much as {most}"
        text += f"; about {rows:,} {kind_of_rows} would settle it." if rows else "."
    return replace(chosen, text=text)


def _basis(
    ranked: list[str], baseline: str, gap: Comparison | None, sign: int, needed: float
) -> Basis:
    if not ranked:
        return "none_finished"
    if gap is None:
        return "too_few" if baseline in ranked and len(ranked) > 1 else "not_compared"
    if ranked[0] == baseline:
        return "baseline_best"
    lead = gap.lead(sign)
    if lead.low > needed:
        return "beats_baseline"
    return "within_margin" if needed and lead.high < needed else "undecided"


def _text(
    chosen: Recommendation,
    first: Standing,
    means: dict[str, float],
    gap: Comparison | None,
    margin: float | None,
) -> str:
    if chosen.best is None:
        return "No model finished every fold, so none can be recommended."
    where = " on the holdout" * (chosen.scope == "holdout")
    if chosen.basis == "too_few":
        cause = f"there are too few rows of the rarer class{where} to compare the models"
        return f"Keep {chosen.model}: {cause}."
    metric = METRICS[first.metric]
    like = score_scale(means[chosen.best], metric.sign)
    scores = {model: number(mean, like=like) for model, mean in means.items()}
    if gap is None:
        span = interval(first.low, first.high, like=like)
        return (
            f"{chosen.best} scores {metric.label} {scores[chosen.best]}{where} (95% interval "
            f"{span}). No comparison with another model could be made."
        )
    lead, rival, baseline = gap.lead(metric.sign), gap.model, gap.against
    if chosen.basis == "baseline_best":
        return (
            f"Keep {baseline}: it scores best{where}, with {metric.label} {scores[baseline]} "
            f"against {scores[rival]} for {rival}, the next best."
        )
    scored = f"{metric.label} {scores[rival]} against {scores[baseline]}"
    size, span = number(lead.value, like=like), interval(lead.low, lead.high, True, like)
    if chosen.basis == "beats_baseline":
        return (
            f"Use {rival}: it beats {baseline}{where}, with {scored}, a lead of {size} (95% "
            f"interval {span})."
        )
    opening = f"Keep {baseline}. {rival} scores best{where}, with {scored}, but its lead of {size}"
    if chosen.basis == "within_margin":
        return f"{opening} (95% interval {span}) is under the {margin:g} that would matter."
    doubt = f"may be under the {margin:g} that would matter" if margin else "could be chance"
    return f"{opening} {doubt}."
