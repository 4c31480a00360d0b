"""The data, the protocol, and how to reproduce the run."""

import re
import shlex
from collections.abc import Iterator

from harness.report.blocks import Block, Bullets, Heading, Name, Table, Text
from harness.report.committee import params_text
from harness.report.view import Record, View


def protocol(views: list[View], manifest: Record) -> Iterator[Block]:
    yield Heading("Data and protocol", 2)
    for view in views:
        dataset = view.dataset
        yield Text(
            f"{dataset['description']} {dataset['folds']}. Source: {dataset['source']}. "
            f"{dataset['credit'] or ''} Fingerprint "
            f"{manifest['data'][dataset['name']]['training'][:12]}.",
            label=view.name,
        )
        if dataset["remarks"]:
            yield Bullets(dataset["remarks"])
    first = views[0]
    typical = {model: d["typical"] for model, d in first.details.get("models", {}).items()}
    yield Table(
        ["Model", "Trials", "Searched or fixed", f"Typical choice on {first.name}", "Categories"],
        [
            [
                Name(name),
                str(m["trials"]),
                "; ".join([m["space"], *m["notes"]]),
                params_text(typical.get(name, {})),
                m["categories"],
            ]
            for name, m in first.dataset["models"].items()
        ],
    )
    yield Text(
        "All models share their outer and inner folds. Encoding, tuning and the choice of rounds "
        "see a fold's training rows alone. Intervals use the corrected t of Nadeau and Bengio "
        "(2003), with Bonferroni's adjustment, and describe the way of training, not one "
        "fitted model.",
        "note",
    )
    yield Heading("Reproduce", 2)
    spec, name = re.sub(r"^(\.\./)+", "", manifest["spec_file"]), manifest["spec"]["name"]
    run = f"harness run {shlex.quote(spec)}\n" if spec.endswith((".yaml", ".yml")) else ""
    yield Text(f"{run}harness verify {shlex.quote(f'results/{name}')}", "code")
    versions = ", ".join(
        f"{library} {version}" for library, version in manifest["versions"].items()
    )
    machine = manifest["hardware"]
    yield Text(
        f"Revision {manifest['revision']}, seed {manifest['spec']['seed']}, commit "
        f"{manifest['commit'] or 'unknown'}. harness {manifest['harness']}, Python "
        f"{manifest['python']}, "
        f"{versions}. {machine['system']} on {machine['architecture']}, {machine['cores']} cores.",
        "note",
    )
