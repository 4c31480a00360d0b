"""In a real Jupyter kernel, which these tests share: the example notebook, then Ctrl-C."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import nbformat
import psutil
import pytest
from jupyter_client.manager import start_new_kernel

from tests.helpers import wait_until

ROOT = Path(__file__).parents[2]
EXAMPLE = nbformat.read(ROOT / "examples/notebook.ipynb", as_version=4)
CELLS = [cell for cell in EXAMPLE.cells if cell.cell_type == "code"]
HANGING_SPEC = """
import harness, polars
from tests.helpers import loans, spec_of

spec = spec_of(
    datasets=[{"name": "loans", "frame": polars.from_pandas(loans()), "target": "status"}],
    models=["sklearn_gbm", {"name": "faulty", "model": "tests.faulty:Faulty"}],
    cv={"folds": 2, "inner_folds": 2},
    search={"trials": 0, "space": {"rounds": 200}},
    explain={"importance_rows": 0},
)
"""


@dataclass
class Output:
    """What a front end received while a cell ran."""

    messages: list

    def of(self, *kinds):
        return [each["content"] for each in self.messages if each["msg_type"] in kinds]

    def html(self, *kinds):
        return [content["data"].get("text/html", "") for content in self.of(*kinds)]

    @property
    def error(self):
        return "\n".join(line for content in self.of("error") for line in content["traceback"])

    @property
    def bar(self):
        shown = "".join(self.html("update_display_data"))
        return [float(share) for share in re.findall(r'<progress value="(.+?)"', shown)]


class Kernel:
    def __init__(self, home):
        env = os.environ | {"PYTHONPATH": str(ROOT), "IPYTHONDIR": str(home / ".ipython")}
        env["LOKY_MAX_CPU_COUNT"] = "1"  # one worker by default: each takes seconds to start
        env.pop("MLFLOW_TRACKING_URI", None)
        self.home = home
        self.manager, self.client = start_new_kernel(startup_timeout=300, cwd=home, env=env)

    def attempt(self, code, output):
        self.client.execute_interactive(
            code, stop_on_error=False, output_hook=output.messages.append, timeout=300
        )

    def run(self, code):
        self.attempt(code, output := Output([]))
        assert not output.error, output.error
        return output


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    kernel = Kernel(tmp_path_factory.mktemp("notebook"))
    yield kernel
    kernel.client.stop_channels()
    kernel.manager.shutdown_kernel(now=True)


@pytest.fixture(scope="module")
def example(kernel):
    """The output of each cell, by its last line."""
    return {cell.source.splitlines()[-1]: kernel.run(cell.source) for cell in CELLS}


def test_the_example_is_stored_without_outputs():
    assert [cell for cell in CELLS if cell.outputs or cell.execution_count] == []


def test_a_run_shows_a_bar_that_fills_and_then_the_first_screen(example):
    output = example["results"]
    assert output.bar[:7] == sorted(set(output.bar[:7]))  # six jobs
    assert (output.bar[0], output.bar[6]) == (0, 1)
    assert "How sure" in output.html("execute_result")[0]
    assert output.of("stream") == []


def test_the_rest_of_the_example_shows_what_it_promises(example):
    assert "<img" in example['results.figures["Calibration and ranking"]'].html("execute_result")[0]
    assert "probability_bad" in example["model.predict_frame(X.head())"].html("execute_result")[0]
    (compared,) = example["later.compare(results)"].of("execute_result")
    assert "1,500 rows are paired" in compared["data"]["text/markdown"]
    (history,) = example["later.history()"].of("execute_result")
    assert "bureau_score" in history["data"]["text/markdown"]
    assert example["later.compare(results)"].bar == []  # that run is quiet


@pytest.mark.usefixtures("example")
def test_results_answer_for_their_own_revision_after_a_later_run(kernel):
    kernel.run("""
import os, pytest
os.chdir(os.sep)
try:
    assert harness.Results(results._snapshot.folder).revision == later.revision != results.revision
    assert (results.best_model().predict_proba(X) == model.predict_proba(X)).all()
    (other,) = {"random_forest", "lightgbm"} - {results.recommendation().model}
    assert "bureau_score" in results.model(other).feature_names_in_  # fitted only now
    assert set(results.history().table["revision"]) == {results.revision}
    assert list(later.history().table["revision"].unique()) == [results.revision, later.revision]
    forward, back = later.compare(fail_if_worse=0), results.compare(later)
    assert forward.details.gate.outcome == "failed"
    assert list(forward.table["difference"]) == pytest.approx(list(-back.table["difference"]))
    assert later.compare(results.revision).table.equals(forward.table)
    pytest.raises(harness.InputError, results.compare).match("no revision before")
finally:
    os.chdir(results._snapshot.folder.parents[1])
assert (harness.load_model("model.joblib").predict_proba(X) == model.predict_proba(X)).all()
""")
    assert [path for path in (kernel.home / "results").glob(".*") if path.is_dir()] == []


def test_ctrl_c_leaves_no_worker_and_the_same_spec_then_resumes(kernel):
    kernel.run(HANGING_SPEC)
    (kernel.home / "hang").touch()
    interrupted = Output([])

    def both_workers_hang():  # the slower model's jobs go first
        return len(list(kernel.home.glob("hanging-*"))) == 2 and len(interrupted.bar) == 3

    with ThreadPoolExecutor(1) as background:
        running = background.submit(kernel.attempt, "harness.run(spec, workers=2)", interrupted)
        try:
            wait_until(lambda: running.done() or both_workers_hang())
        finally:
            kernel.manager.interrupt_kernel()
    assert "KeyboardInterrupt" in interrupted.error
    assert "again to resume" in interrupted.error
    assert psutil.Process(kernel.manager.provisioner.pid).children() == []

    (kernel.home / "hang").unlink()
    resumed = kernel.run("statuses = harness.run(spec, workers=1).folds['status']")
    assert "Trained 2 new cells" in "".join(resumed.html("display_data"))
    kernel.run("assert list(statuses) == ['ok'] * 4")
