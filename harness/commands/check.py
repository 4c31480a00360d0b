"""Print a spec's plan, and how long it will take."""

from pathlib import Path

from harness.commands.console import make_console, table
from harness.commands.loading import load
from harness.engine.forecast import run_seconds
from harness.engine.inputs import check_devices
from harness.engine.local import default_workers
from harness.engine.plan import Plan
from harness.numerals import in_words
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
    console.print(_forecast(loaded.plan))


def _forecast(plan: Plan) -> str:
    workers = default_workers(plan.jobs)
    time = _roughly(run_seconds(plan, workers))
    text = f"A first run should take about {time} here, on {workers} worker{'s' * (workers > 1)}."
    models = [each.model for each in plan.models]
    if unknown := sorted({m.name for m in models if not m.config.adapter.cost.measured}):
        text += f" That holds only a guess for {in_words(unknown)}, whose speed is unknown."
    return text


def _roughly(seconds: float) -> str:
    for unit, size in (("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(5, 5 * round(seconds / 5))} seconds"
