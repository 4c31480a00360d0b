"""The `harness` command: arguments and exit statuses. Each command imports only what it needs."""

import atexit
import gc
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from harness.errors import InputError
from harness.export.formats import ExportFormat

app = typer.Typer(
    help="Compare tree ensembles under nested cross-validation, and report whether the "
    "gap is real.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Out = Annotated[Path, Option(help="The folder for results and the MLflow store.")]
Folder = Annotated[Path, Argument(help="A run's results, such as results/loan-default.")]
Workers = Annotated[int | None, Option(min=1, help="Default: as many as cores and memory allow.")]
Settings = Annotated[
    list[str] | None, Option("--set", help="A spec line on reading, such as 'dayfirst: true'.")
]
OutputForm = Annotated[
    Literal["text", "markdown", "json"], Option("--format", help="How to print the answer.")
]


@app.callback()
def _collect_rarely() -> None:
    # Collecting garbage would add half to the time of imports, and half a second to the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


@contextmanager
def _statuses(advice: str = "") -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show ± or a user's names
    try:
        yield
    except KeyboardInterrupt:
        print(f"\nInterrupted. {advice}", file=sys.stderr)
        raise typer.Exit(130) from None
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(2) from None
    except OSError as error:
        print(f"Error: {error}. {advice}", file=sys.stderr)
        raise typer.Exit(1) from None


@app.command()
def run(
    specs: Annotated[list[Path], Argument(help="YAML specs, run in this order.")],
    out: Out = Path("results"),
    workers: Workers = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
    strict: Annotated[
        bool, Option("--strict", help="Exit 1 unless every claim is supported.")
    ] = False,
) -> None:
    """Run or resume specs, and write their reports."""
    from harness.engine.worker import head_start

    advice = "Finished cells are stored: run the same command to resume."
    with _statuses(advice), head_start(0 if scheduler else workers):
        from harness.commands.run import run_all

        summaries = [r.summary for r in run_all(specs, out, workers, scheduler, quiet=False)]
    unsupported = any(c["verdict"] != "supported" for s in summaries for c in s["claims"])
    if any(s["failures"] or s["unloaded"] for s in summaries) or (strict and unsupported):
        raise typer.Exit(1)


@app.command()
def check(spec: Annotated[Path, Argument(help="A YAML spec.")]) -> None:
    """Validate a spec and its data, and print the plan. Trains nothing."""
    with _statuses():
        from harness.commands.check import check

        check(spec)


@app.command()
def init(
    data: Annotated[Path, Argument(help="A CSV, TSV, Parquet, Excel or ARFF file.")],
    target: Annotated[str, Option(help="The column to predict.")],
    output: Annotated[Path | None, Option(help="Default: the data's name, with .yaml.")] = None,
    settings: Settings = None,
) -> None:
    """Write a commented spec for a data file."""
    with _statuses():
        from harness.commands.init import init

        init(data, target, output, settings or [])


@app.command()
def report(folder: Folder) -> None:
    """Judge a stored study again, and rewrite its summary and reports."""
    with _statuses():
        from harness.commands.report import rebuild

        print(rebuild(folder))


@app.command()
def verify(
    folders: Annotated[list[Path], Argument(help="Results, such as results/loan-default.")],
    quick: Annotated[bool, Option("--quick", help="Retrain one cell of each model.")] = False,
    tolerance: Annotated[float, Option(min=0, help="The relative difference to accept.")] = 1e-6,
    against: Annotated[
        Path | None, Option(help="Compare with the runs in this folder, without training.")
    ] = None,
    workers: Workers = None,
) -> None:
    """Retrain without the cache, and compare with the stored results."""
    with _statuses():
        from harness.commands.verify import verify

        same = [verify(folder, quick, tolerance, against, workers) for folder in folders]
    raise typer.Exit(0 if all(same) else 1)


@app.command()
def history(folder: Folder, form: OutputForm = "text") -> None:
    """List a folder's revisions: when each was run, what changed, and the scores."""
    with _statuses():
        from harness.commands.history import show_history

        show_history(folder, form)


@app.command()
def compare(
    old: Annotated[str, Argument(help="DIR/NAME, DIR/NAME@REVISION or DIR/NAME@previous.")],
    new: Annotated[str, Argument(help="The results to judge, named in the same way.")],
    fail_if_worse: Annotated[
        float | None,
        Option(
            metavar="BY",
            help="Exit 1 if a model failed, vanished, or is shown to be worse and lost more "
            "than BY, in the metric's units.",
        ),
    ] = None,
    form: OutputForm = "text",
) -> None:
    """Give each model's change between two revisions, with an interval and a verdict."""
    with _statuses():
        from harness.commands.compare import show_changes

        passed = show_changes(old, new, fail_if_worse, form)
    raise typer.Exit(0 if passed else 1)


@app.command()
def ui(out: Out = Path("results"), port: Annotated[int, Option(min=1, max=65535)] = 5000) -> None:
    """Serve the MLflow UI for these results, on this machine only."""
    with _statuses():
        from harness.tracking import ui

        for name, link in ui.links(out, port).items():
            print(f"{name}: {link}", flush=True)
        ui.serve(out, port)


@app.command()
def export(
    folder: Folder,
    model: Annotated[str, Option(help="A model's name in the spec, or `best`.")],
    output: Annotated[Path, Option(help="A folder, or a single .joblib or .onnx file.")],
    dataset: Annotated[str | None, Option(help="Needed if the spec has several.")] = None,
    format: Annotated[
        ExportFormat, Option(help="A folder always has joblib, MLflow and native; onnx adds ONNX.")
    ] = "all",
    register: Annotated[
        str | None, Option(help="Also add a version under this name to MLflow's model registry.")
    ] = None,
) -> None:
    """Tune and fit a model on all training rows, and save it with its preprocessing."""
    with _statuses():
        from harness.commands.export import export

        done = export(folder, model, dataset, output, format, register)
    raise typer.Exit(0 if done else 1)


@app.command()
def predict(
    model: Annotated[Path, Argument(help="What `harness export` wrote.")],
    data: Annotated[Path, Argument(help="A data file with the model's columns.")],
    output: Annotated[Path, Option(help="The file to write; its suffix picks the format.")],
    keep: Annotated[list[str] | None, Option(help="A column to copy to the output.")] = None,
    reasons: Annotated[
        int, Option(min=0, help="Add this many features that raise each row's score most.")
    ] = 0,
    settings: Settings = None,
) -> None:
    """Score a file with an exported model."""
    with _statuses():
        from harness.commands.predict import predict

        predict(model, data, output, keep or [], reasons, settings or [])


@app.command()
def schema() -> None:
    """Print the spec's JSON Schema, for editors."""
    import json

    from harness.spec.schema import Spec

    print(json.dumps(Spec.model_json_schema(), indent=1))
