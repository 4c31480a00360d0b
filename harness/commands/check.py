"""Print a spec's plan."""

from pathlib import Path

from harness.analysis.claims import cases
from harness.commands.console import make_console, table
from harness.runner.describe import describe_dataset
from harness.runner.plan import Plan
from harness.spec.loading import load_spec


def check(path: Path) -> None:
    plan, console = Plan(*load_spec(path)), make_console()
    claims, fits = cases(plan), 0
    plan.check_devices()
    for comparison in plan.comparisons.values():
        with plan.modules:
            dataset = describe_dataset(comparison, plan.spec)
        console.print(f"{dataset['name']}, from {dataset['source']}", style="bold")
        console.print(dataset["description"])
        console.print(f"{dataset['folds']}; tuned and ranked by {comparison.metric.label}.")
        for remark in dataset["remarks"]:
            console.print(remark)
        rows = [
            [name, str(m["trials"]), f"{m['fits']:,}", "; ".join([m["space"], *m["notes"]])]
            for name, m in dataset["models"].items()
        ]
        console.print(table(["model", "trials", "fits", "space"], rows), soft_wrap=False)
        fits += sum(model["fits"] for model in dataset["models"].values())
    for case in claims:
        console.print(f"Claim on {case.dataset}: {case.text}")
    console.print(f"{plan.spec.name} is valid: {len(plan.jobs()):,} cells, at most {fits:,} fits.")
