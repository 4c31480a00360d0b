"""The data, the protocol, and how to reproduce the run."""

import re
import shlex
from collections.abc import Iterator

from harness.analysis.summary import Summary
from harness.numerals import in_words
from harness.report.blocks import (
    Block,
    Bullets,
    Folded,
    Heading,
    Name,
    Paragraph,
    Table,
)
from harness.report.committee import params_text
from harness.report.view import View
from harness.spec.schema import Spec
from harness.study.manifest import Manifest
from harness.study.protocol import ModelDescription

_INTERVALS = {
    "rows": "Intervals come from each row's share in a score, with an allowance for how the "
    "fitted models vary.",
    "corrected_t": "Intervals use the corrected t of Nadeau and Bengio (2003), with Bonferroni's "
    "adjustment; run the spec again for narrower ones.",
}


def protocol(
    views: list[View], summary: Summary, spec: Spec, manifest: Manifest
) -> Iterator[Block]:
    yield Heading("Data and protocol", 2)
    for view in views:
        dataset = view.dataset
        yield Paragraph(
            f"{dataset.description} {dataset.folds}. Source: {dataset.source}. "
            f"{dataset.credit or ''} Fingerprint "
            f"{manifest.data[dataset.name].training[:12]}.",
            label=view.name,
        )
        if dataset.remarks:
            yield Bullets([remark.text for remark in dataset.remarks])
    first = views[0]
    diagnoses = first.dataset.details.models if first.dataset.details else {}
    typical = {  # the scores' table has the rounds
        model: {knob: value for knob, value in diagnosis.typical.items() if knob != "rounds"}
        for model, diagnosis in diagnoses.items()
    }
    searched = Table(
        ["Model", "Trials", "Searched or fixed", f"Typical choice on {first.name}", "Categories"],
        [
            [
                Name(name),
                str(m.trials),
                "; ".join([m.space, *m.notes]),
                params_text(typical.get(name, {})),
                m.categories,
            ]
            for name, m in first.dataset.models.items()
        ],
    )
    yield Paragraph(
        "All models share their outer and inner folds. Encoding, tuning and the choice of rounds "
        f"see a fold's training rows alone. {_INTERVALS[summary.intervals]} They describe the way "
        "of training, not one fitted model.",
        "note",
    )
    if how := _search_in_words(first.dataset.models):
        yield Paragraph(how, "note")
    yield Folded("What was searched, and what was chosen", [searched])
    yield Heading("Reproduce", 2)
    path, name = re.sub(r"^(\.\./)+", "", manifest.spec_file), spec.name
    run = f"harness run {shlex.quote(path)}\n" if path.endswith((".yaml", ".yml")) else ""
    yield Paragraph(f"{run}harness verify {shlex.quote(f'results/{name}')}", "code")
    versions = ", ".join(f"{library} {version}" for library, version in manifest.versions.items())
    timed_on = "; and on ".join(map(str, summary.machines or [manifest.hardware]))
    yield Paragraph(
        f"Revision {manifest.revision}, seed {spec.seed}, commit "
        f"{manifest.commit or 'unknown'}. harness {manifest.harness}, Python "
        f"{manifest.python}, "
        f"{versions}. Timed on {timed_on}.",
        "note",
    )


def _search_in_words(models: dict[str, ModelDescription]) -> str | None:
    tuned = {name: model for name, model in models.items() if model.trials}
    if not tuned:
        return None
    if all(model.exact for model in tuned.values()):
        return "The search was exact: every trial ran on the model itself, on all inner folds."
    text = "Trials were screened cheaply, and only the best ran in full."
    surrogates = dict.fromkeys(filter(None, (model.surrogate for model in tuned.values())))
    for surrogate in surrogates:
        names = in_words([name for name, model in tuned.items() if model.surrogate == surrogate])
        text += f" On the inner folds, {surrogate} stood in for {names}."
    if surrogates:
        text += " A surrogate only chooses settings: every score above is the real library's."
    return f"{text} With search: {{exact: true}}, every trial runs in full on the model itself."
