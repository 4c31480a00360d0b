"""Print a spec's plan."""

from pathlib import Path

from harness.commands.console import make_console, table
from harness.commands.loading import load
from harness.engine.inputs import check_devices
from harness.spec.loading import load_spec


def check(path: Path) -> None:
    loaded, console, fits = load(*load_spec(path)), make_console(), 0
    loaded.require_all()
    check_devices(loaded.spec, loaded.document)
    for protocol in loaded.protocols.values():
        about = protocol.about
        console.print(f"{about.name}, from {about.source}", style="bold")
        console.print(about.description)
        console.print(f"{about.folds}; tuned and ranked by {protocol.metric.label}.")
        for remark in about.remarks:
            console.print(remark.text)
        rows = [
            [name, str(model.trials), f"{model.fits:,}", "; ".join([model.space, *model.notes])]
            for name, model in about.models.items()
        ]
        console.print(table(["model", "trials", "fits", "space"], rows), soft_wrap=False)
        fits += sum(model.fits for model in about.models.values())
    for case in loaded.claims:
        console.print(f"Claim on {case.dataset}: {case.text}")
    cells = loaded.plan.n_cells
    console.print(f"{loaded.spec.name} is valid: {cells:,} cells, at most {fits:,} fits.")
