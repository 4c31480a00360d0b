"""Data flows one way: a module imports only from its own stage and from earlier ones."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness.engine.code import imports_of

PACKAGE = Path(__file__).parents[1] / "harness"
MODULES = sorted(
    ".".join(("harness", *path.relative_to(PACKAGE).with_suffix("").parts))
    for path in PACKAGE.rglob("[!_]*.py")
)
SHARED = {"arrays", "errors", "files", "frames", "machine", "numerals", "records", "seeds", "text"}
SHARED |= {"user_cache"}
STAGES = [
    *(SHARED, {"gbm"}, {"spec"}, {"metrics"}, {"data"}, {"models"}, {"search"}, {"explain"}),
    *({"engine"}, {"study"}, {"analysis"}, {"report", "tracking"}, {"export"}, {"commands"}),
    {"api", "cli"},
]
# Earlier stages that a stage must know nothing of.
HIDDEN = {
    "gbm": SHARED,
    "api": {"cli"},
    "explain": {"data", "models", "search"},
    "analysis": {"engine", "models", "search"},
    "report": {"engine", "models", "search", "data", "tracking"},
    "tracking": {"engine", "models", "search", "report"},
}


def part(module):
    return module.split(".")[1]


def stage(name):
    return next(index for index, names in enumerate(STAGES) if name in names)


@pytest.mark.parametrize("own", sorted(set(map(part, MODULES))))
def test_imports_point_at_earlier_stages(own):
    imports = [(m, other) for m in MODULES if part(m) == own for other in imports_of(m)]
    later = [(m, other) for m, other in imports if stage(part(other)) > stage(own)]
    hidden = [(m, other) for m, other in imports if part(other) in HIDDEN.get(own, ())]
    assert later + hidden == []


def test_slow_libraries_are_not_imported_before_they_are_needed():
    script = "import sys, harness.cli; print('pandas' in sys.modules)\n"
    script += "from harness.commands import check, compare, history, run; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    help_needs_pandas, *loaded = output.split()
    slow = {"matplotlib", "mlflow", "numba", "optuna", "scipy.optimize", "scipy.stats", "sklearn"}
    assert (help_needs_pandas, slow & set(loaded)) == ("False", set())
