"""The first screen: what to use, by how much it wins, how sure that is, and at what cost."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.analysis.summary import Summary
from harness.numerals import in_words, seconds
from harness.report import (
    across,
    back_test,
    business,
    claims,
    fairness,
    figures,
    ranks,
    sweeps,
    why,
)
from harness.report.blocks import Block, Figure, Paragraph
from harness.report.view import View
from harness.spec.schema import Spec

_LEADS_WITH_THE_TEST = 3  # datasets
_BOOSTING = {
    "better": "beat {baseline}",
    "worse": "are worse than {baseline}",
    "equivalent": "are as good as {baseline}, within the margin",
    "inconclusive": "are not shown to differ from {baseline}",
}
_ON_OTHER_ROWS = {
    "better": "so it is better there",
    "worse": "so it is worse there",
    "equivalent": "which is within the margin",
    "inconclusive": "which could be chance",
}


@dataclass(frozen=True)
class FirstScreen:
    answer: Paragraph
    facts: list[Block]
    picture: list[Block]
    in_use: list[Block]  # below the picture

    @property
    def is_across(self) -> bool:
        """It is about all the datasets, and not the first."""
        return any(
            isinstance(each, Figure) and ranks.DIAGRAM in each.files for each in self.picture
        )


def first_screen(summary: Summary, datasets: list[View], spec: Spec) -> FirstScreen:
    """The answer is to the spec's question, which need not be which model to use."""
    first, several = datasets[0], len(spec.datasets) > 1
    recommendation = first.recommendation.text
    if several:
        recommendation = _on(first, recommendation)
    about_time = {judged.claim.metric for judged in summary.claims} == {"fit_seconds"}
    answer_sweep = sweeps.answer_on_time if about_time else sweeps.answer
    swept = answer_sweep(first, spec.sweep.over) if spec.sweep else None
    tally = claims.tally(summary.claims) if summary.claims else None
    of_all = {"Claims": tally, "Doubts": _doubts(summary, datasets, spec)}

    if summary.ranks and len(datasets) >= _LEADS_WITH_THE_TEST and not swept:
        answer = across.answer(summary.ranks, summary.baseline)
        facts = across.facts(datasets, summary.ranks, summary.across) | of_all
        picture: list[Block] = [ranks.diagram(summary.ranks, first)]
        in_use = {}
    else:
        facts = _facts(first) | {"Other datasets": _others(datasets[1:])} | of_all
        answer, picture, in_use = recommendation, list(_picture(first, spec)), _in_use(first)
        asks_otherwise = tally and not any(
            claims.is_about_winning(c, first) for c in summary.claims
        )
        if swept:
            answer = _on(first, swept) if several else swept
            facts = {"Without the sweep": recommendation} | facts
        elif asks_otherwise:
            answer, facts = str(facts.pop("Claims")), {"Which model": recommendation} | facts
    facts = {"Not loaded": _not_loaded(summary, spec)} | facts
    return FirstScreen(Paragraph(answer, "lead"), _labelled(facts), picture, _labelled(in_use))


def _not_loaded(summary: Summary, spec: Spec) -> str | None:
    names = [each.name for each in summary.unloaded]
    share = f"{len(names)} of the {len(spec.datasets)} datasets"
    return f"These results lack {share}: {in_words(names, 8)}; see below." if names else None


def _labelled(facts: dict[str, str | None]) -> list[Block]:
    return [Paragraph(text, label=label) for label, text in facts.items() if text]


def _on(view: View, sentence: str) -> str:
    is_name = sentence.startswith(tuple(view.board))
    return f"On {view.name}, {sentence if is_name else sentence[0].lower() + sentence[1:]}"


def _facts(view: View) -> dict[str, str | None]:
    return {
        "How sure": _how_sure(view),
        "Boosting as a whole": _boosting(view),
        "Why": why.sentences(view),
        "Measured on": _measured_on(view),
        "On the folds" if view.rests_on_holdout else "Holdout": _other_rows(view),
        "Time": _time(view),
    }


def _in_use(view: View) -> dict[str, str | None]:
    return {
        "Business": business.sentence(view),
        "Back-test": back_test.sentence(view),
        "Fairness": fairness.sentence(view),
    }


def _how_sure(view: View) -> str | None:
    chosen, gap = view.recommendation, view.challenge
    if gap is None:
        return None
    if chosen.basis == "beats_baseline":
        text = "The whole interval is above 0, so the lead is unlikely to be chance."
    else:
        text = f"The lead of {gap.model} over {view.baseline} is {view.lead(gap, labelled=True)}."
        winners = [model for model, own in view.deciding_gaps.items() if own.verdict == "better"]
        if winners and gap.model not in winners:
            text += f" Shown to beat {view.baseline}, though scoring lower: {in_words(winners)}."
    if len(chosen.contenders) == 1:
        return f"{text} {chosen.contenders[0]} is shown to be the best of all."
    return f"{text} The best may be {in_words(chosen.contenders, joint='or')}."


def _boosting(view: View) -> str | None:
    if (pooled := view.deciding_pooled) is None:
        return None
    count = len(view.dataset.boosters_against(view.baseline))
    outcome = _BOOSTING[pooled.verdict].format(baseline=view.baseline)
    lead = view.lead(pooled, labelled=True)
    return f"On average the {count} boosters {outcome}, with a lead of {lead}."


def _measured_on(view: View) -> str:
    about = view.dataset
    if view.rests_on_holdout:
        held = next(iter(view.holdout.values())).n
        return f"{held:,} held-out rows of {view.name}, after training on {about.rows:,} others."
    tested = "of which the later ones were scored, by models fitted to earlier ones"
    how = tested if about.timed else "each scored by models that never saw it"
    return f"{about.rows:,} rows of {view.name}, {how}."


def _other_rows(view: View) -> str | None:
    """The rows that do not decide. Results that were judged on the folds can have a holdout."""
    model = view.challenge.model if view.challenge else ""
    gaps = view.gaps if view.rests_on_holdout else view.holdout_gaps
    if gap := gaps.get(model):
        lead = view.lead(gap, labelled=True)
        return f"The lead of {model} is {lead}, {_ON_OTHER_ROWS[gap.verdict]}."
    if view.holdout and not view.rests_on_holdout:
        return "Its rows cannot compare the models, so the folds decide."
    seen = [name for name in (model, view.baseline) if name in view.seen]
    return f"No verdict, since {in_words(seen)} may have seen their rows." if seen else None


def _time(view: View) -> str | None:
    pair = [view.challenge.model, view.baseline] if view.challenge else list(view.ranked)[:1]
    costs = [
        f"{model} takes {seconds(own.fit_seconds)} to fit a fold and "
        f"{seconds(own.predict_seconds)} to score one"
        for model in pair
        if view.dataset.models[model].learns and (own := view.ranked.get(model))
    ]
    return f"{'; '.join(costs)}." if costs else None


def _others(views: list[View]) -> str | None:
    choices = [f"{view.recommendation.model or 'none'} on {view.name}" for view in views]
    return f"The model to use is {in_words(choices, 3)}." if views else None


def _doubts(summary: Summary, views: list[View], spec: Spec) -> str:
    doubts = list(_about_the_data(views))
    if detected := [seen for seen in summary.seen_rows if seen.basis == "detected"]:
        models = in_words(list(dict.fromkeys(seen.model for seen in detected)), 3)
        several = f"{models} may have seen the development rows; see below."
        doubts.insert(0, detected[0].text if len(detected) == len(views) == 1 else several)
    if summary.ranks and (unranked := ranks.exceptions(summary.ranks)):
        doubts.insert(0, unranked)
    if summary.failures:
        models = in_words(list(dict.fromkeys(failure.model for failure in summary.failures)), 3)
        fits = "1 fit" if len(summary.failures) == 1 else f"{len(summary.failures)} fits"
        doubts.insert(0, f"{fits} of {models} failed; see below.")
    doubts += filter(None, [why.dominant_features(views)])
    doubts += _about_the_tails(views)
    doubts += _about_the_tuning(views[0]) if len(views) < _LEADS_WITH_THE_TEST else []
    if spec.sweep and (details := views[0].dataset.details):
        doubts += filter(None, [sweeps.at_ceiling(details, spec.sweep.over)])
    return " ".join(doubts) or "The checks raised none about the data."


def _about_the_data(views: list[View]) -> Iterator[str]:
    def named(text: str, view: View) -> str:
        return text + f" in {view.name}" * (len(views) > 1)

    remarks = [(remark, view) for view in views for remark in view.dataset.remarks]
    aside = [named(r.column or "a column", view) for r, view in remarks if r.kind == "set_aside"]
    warnings = [remark.text for remark, _ in remarks if remark.kind == "warning"]
    if aside:
        yield f"No model saw {in_words(aside, 8)}, which the checks set aside."
    if len(warnings) == 1 and len(views) == 1:
        yield warnings[0]
    elif warnings:
        yield f"See the {len(warnings)} warning(s) under Data and protocol."


def _about_the_tails(views: list[View]) -> list[str]:
    tails = [
        (view.name, f"{model} {found.text}.")
        for view in views
        for model, drawn in view.drawn.items()
        for found in drawn.findings
        if found.kind == "heavy_tail"
    ]
    if len(views) == 1 or not tails:
        return [text for _, text in tails[:1]]
    names = in_words(list(dict(tails)), 3)
    return [f"On {names}, one row carries much of the error, so intervals there may be too narrow."]


def _about_the_tuning(view: View) -> Iterator[str]:
    if (gap := view.challenge) is None:
        return
    rival, baseline = view.dataset.models[gap.model], view.dataset.models[view.baseline]
    if rival.trials and baseline.learns and not baseline.trials:
        yield f"{view.baseline} was not tuned, and {gap.model} was."
    cramped = [
        model
        for model in (gap.model, view.baseline)
        if model in view.drawn
        and any(f.kind in ("rounds_ceiling", "range_edge") for f in view.drawn[model].findings)
    ]
    if cramped:
        yield f"A wider search might improve {in_words(cramped)}."


def _picture(view: View, spec: Spec) -> Iterator[Block]:
    if spec.sweep and view.dataset.details and view.dataset.details.sweep:
        yield sweeps.picture(view, view.dataset.details, spec.sweep.over, with_costs=False)
    elif view.deciding_gaps:
        caption = (
            "Each dot is a lead, and its bar the 95% interval. A bar wholly to the right of the "
            f"line shows a model that beats {view.baseline}."
        )
        caption += " Leads in the shaded band are too small to matter." * bool(spec.margin)
        yield Figure(figures.leads(view, spec.margin), caption, files=["leads"])
