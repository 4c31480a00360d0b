"""The data, the protocol, and how to reproduce the run."""

import re
import shlex
from collections.abc import Iterator

from harness.machine import Machine
from harness.report.blocks import Block, Bullets, Heading, Name, Paragraph, Table
from harness.report.committee import params_text
from harness.report.view import View
from harness.spec.schema import Spec
from harness.study.manifest import Manifest


def protocol(
    views: list[View], machines: list[Machine], spec: Spec, manifest: Manifest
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
    typical = {model: diagnosis.typical for model, diagnosis in diagnoses.items()}
    yield Table(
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
        "see a fold's training rows alone. Intervals use the corrected t of Nadeau and Bengio "
        "(2003), with Bonferroni's adjustment, and describe the way of training, not one "
        "fitted model.",
        "note",
    )
    yield Heading("Reproduce", 2)
    path, name = re.sub(r"^(\.\./)+", "", manifest.spec_file), spec.name
    run = f"harness run {shlex.quote(path)}\n" if path.endswith((".yaml", ".yml")) else ""
    yield Paragraph(f"{run}harness verify {shlex.quote(f'results/{name}')}", "code")
    versions = ", ".join(f"{library} {version}" for library, version in manifest.versions.items())
    timed_on = "; and on ".join(map(str, machines or [manifest.hardware]))
    yield Paragraph(
        f"Revision {manifest.revision}, seed {spec.seed}, commit "
        f"{manifest.commit or 'unknown'}. harness {manifest.harness}, Python "
        f"{manifest.python}, "
        f"{versions}. Timed on {timed_on}.",
        "note",
    )
