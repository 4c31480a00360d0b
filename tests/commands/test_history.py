"""`history` and `compare` on results folders: today's, copied ones and those of 0.2.0."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness.analysis.summarising import summarise
from harness.analysis.summary_file import summary_files
from harness.commands.compare import compare
from harness.commands.differences import between_summaries
from harness.commands.history import history
from harness.study.edits import edits_between, plain_text
from harness.study.folder import publish, read_manifest
from harness.study.tables import table_files
from tests.helpers import cli, loans, spec_of, trained, write_spec

ROOT = Path(__file__).parents[2]
QUICK = {"models": ["linear"], "search": {"trials": 0}, "explain": {"importance_rows": 0}}


def files_of(frame, dataset=None, **changes):
    study = trained(frame, dataset=dataset, **QUICK | changes)
    files = {"study.npz": study.to_bytes(), "manifest.json": study.manifest.to_bytes()}
    return files | table_files(study) | summary_files(summarise(study))


@pytest.fixture(scope="module")
def runs():
    frame = loans(600)
    return {
        "a": files_of(frame),
        "lean": files_of(frame, {"drop": "debt"}),
        "seed": files_of(frame, seed=np.int64(3)),
    }


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    home = tmp_path_factory.mktemp("release")
    with tarfile.open(ROOT / "tests/study/format_1/release.tar.xz") as archive:
        wanted = [m for m in archive if re.search(r"results/(loans|other)/[^/]+$", m.name)]
        archive.extractall(home, [m for m in wanted if m.isfile()], filter="data")
    return home / "results"


def revision_of(files):
    return json.loads(files["manifest.json"])["revision"]


def published(folder, *runs):
    folder.mkdir(exist_ok=True)
    for files in runs:
        publish(folder, files, revision_of(files), print)
    return folder


def test_history_gives_dates_edits_and_scores_without_the_studies(tmp_path, runs):
    started = datetime.now(UTC).replace(microsecond=0)
    folder = published(tmp_path / "s", *runs.values())
    for path in folder.rglob("*.*"):
        os.utime(path, (0, 0))
        if path.suffix in (".npz", ".parquet"):
            path.unlink()
    found = history(folder).revisions
    assert [each.revision for each in found] == list(map(revision_of, runs.values()))
    assert all(datetime.fromisoformat(each.date) >= started for each in found)
    assert [edit.text for edit in found[1].edits] == [
        "datasets.data.drop: added debt",
        "data: features: removed debt",
    ]
    shown = cli("history", folder).output
    mean = json.loads(runs["lean"]["summary.json"])["leaderboard"][0]["mean"]
    assert all(part in shown for part in ("seed: 0 to 3", f"linear {mean:.4f}", "(current)"))
    as_json = json.loads(cli("history", folder, "--format", "json").output)
    assert as_json["revisions"][1]["scores"][0]["mean"] == mean


def test_going_back_is_a_step_and_running_again_is_none(tmp_path, runs):
    a, lean = runs["a"], runs["lean"]
    folder = published(tmp_path / "s@t", a, lean, a)
    log = (folder / "history.json").read_bytes()
    assert (published(folder, a) / "history.json").read_bytes() == log
    found = history(folder).revisions
    assert [each.revision for each in found] == list(map(revision_of, (a, lean, a)))
    assert [each.current for each in found] == [False, False, True]
    assert compare(f"{folder}@previous", folder).old.revision == revision_of(lean)
    published(folder, runs["seed"])
    sides = compare(f"{folder}@previous", f"{folder}@{revision_of(lean)[:5]}")
    assert (sides.old.revision, sides.new.revision) == (revision_of(a), revision_of(lean))


def test_a_revision_that_ends_otherwise_the_second_time_is_kept_as_it_last_ended(tmp_path, runs):
    a = runs["a"]
    broken = a | {"folds.csv": a["folds.csv"].replace(b",ok,", b",failed,")}
    folder = published(tmp_path / "s", broken, runs["lean"], a, runs["seed"])
    assert (folder / "history" / revision_of(a) / "folds.csv").read_bytes() == a["folds.csv"]
    replaced = folder.glob("history/replaced/*/folds.csv")
    assert [path.read_bytes() for path in replaced] == [broken["folds.csv"]]


def test_a_killed_run_and_a_deleted_revision_leave_a_true_history(tmp_path, runs):
    folder = published(tmp_path / "s", runs["a"], runs["lean"])
    log = json.loads((folder / "history.json").read_bytes())
    (folder / "history.json").write_text(json.dumps([*log, log[0] | {"revision": "00000000"}]))
    shutil.rmtree(folder / "history" / revision_of(runs["a"]))
    assert [(each.kept, each.logged) for each in history(folder).revisions] == [
        (False, True),
        (True, True),
    ]
    assert cli("compare", f"{folder}@previous", folder).exit_code == 2


def test_a_history_json_of_the_users_own_is_not_replaced(folder):
    Path("results/study").mkdir(parents=True)
    Path("results/study/history.json").write_text("mine")
    assert cli("run", write_spec(folder)).exit_code == 2
    assert Path("results/study/history.json").read_text() == "mine"


def test_the_gate_sets_the_exit_status_in_every_form(tmp_path, runs):
    folder = published(tmp_path / "s", runs["seed"], runs["lean"], runs["a"])
    lean, reseeded = f"{folder}@previous", f"{folder}@{revision_of(runs['seed'])}"
    assert cli("compare", folder, lean).exit_code == 0
    assert cli("compare", folder, reseeded, "--fail-if-worse", 0).exit_code == 0
    text, markdown, as_json = (
        cli("compare", folder, lean, "--fail-if-worse", 0.01, "--format", form)
        for form in ("text", "markdown", "json")
    )
    assert (text.exit_code, markdown.exit_code, as_json.exit_code) == (1, 1, 1)
    (change,) = json.loads(as_json.stdout)["changes"]
    assert change["low"] < change["difference"] < change["high"] < 0
    assert f"{change['new']:.4f}" in text.stdout
    assert f"| linear | {change['old']:.4f} |" in markdown.stdout
    assert "linear on data is worse" in markdown.stderr


@pytest.mark.parametrize(
    ("old", "by", "words"),
    [
        ("s@previous", 0, "no previous revision"),
        ("s@zz", 0, "does not name one revision"),
        ("s@", 0, "does not name one revision"),
        ("t", 0, "no finished run"),
        ("s", -1, "0 or more"),
        ("s", "nan", "0 or more"),
    ],
)
def test_bad_arguments_are_explained(folder, runs, old, by, words):
    published(Path("s"), runs["a"])
    result = cli("compare", old, "s", "--fail-if-worse", by)
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_tables_give_the_answer_that_a_study_does(tmp_path):
    frame = loans(600).assign(ref=np.arange(600), w=np.arange(600) % 3 + 1, g=np.arange(600) // 3)
    roles = {"id": "ref", "weight": "w", "group": "g"}
    old = published(tmp_path / "old", files_of(frame, roles))
    new = published(tmp_path / "new", files_of(frame[::-1], roles | {"drop": "debt"}))
    (expected,) = compare(old, new).changes
    (old / "study.npz").unlink()
    (found,) = compare(old, new).changes
    assert (found.low, found.high) == pytest.approx((expected.low, expected.high))
    (new / "study.npz").unlink()
    assert compare(old, new).footings[0].pairing.obstacle == "no_weights"
    (old / "predictions.parquet").unlink()
    bare = compare(old, new)
    assert bare.footings[0].pairing.obstacle == "no_predictions"
    assert bare.changes[0].low < bare.changes[0].difference == pytest.approx(expected.difference)


def test_results_of_0_2_0_are_paired_with_todays(release, tmp_path):
    predictions = pd.read_parquet(release / "loans/predictions.parquet")
    labels = predictions.drop_duplicates("row").sort_values("row")["label"].to_numpy()
    frame = loans(220).assign(status=labels)  # the same targets, and no signal
    folder = shutil.copytree(release / "loans", tmp_path / "loans")
    published(folder, files_of(frame, {"name": "loans"}))
    found = compare(f"{folder}@previous", folder, 0.05)
    verdicts = {change.model: change.verdict for change in found.changes}
    assert (found.footings[0].pairing.by, verdicts["linear"]) == ("position", "worse")
    assert (verdicts["xgboost"], found.gate.outcome) == ("vanished", "failed")
    assert [each.logged for each in history(folder).revisions] == [False, True]
    for name in ("loans", "other"):  # a holdout; a regression and many classes
        same = compare(release / name, release / name).changes
        board = json.loads((release / name / "summary.json").read_bytes())
        stored = [row["mean"] for row in board["leaderboard"]]
        stored += [row["score"] for row in board["holdout"]]
        assert sorted(change.old for change in same) == pytest.approx(sorted(stored))


def test_a_history_without_a_log_is_ordered_by_its_files_and_says_so(tmp_path, runs):
    folder = published(tmp_path / "s", *runs.values())
    (folder / "history.json").unlink()
    for when, name in enumerate(("lean", "a")):
        os.utime(folder / "history" / revision_of(runs[name]) / "manifest.json", (when, when))
    old = compare(f"{folder}@previous", folder).old
    assert (old.revision, old.guessed) == (revision_of(runs["a"]), True)
    assert "by 1970-01-01" in cli("history", folder).output


def test_edits_name_what_changed_and_nothing_else(release, tmp_path, runs):
    old = read_manifest(release / "loans")
    spec = json.loads(json.dumps(old.spec))
    spec["models"][0] |= {"params": {"rounds": 9}, "drop": []}  # 0.2.0 had no `drop`
    spec["models"] = [*spec["models"][:-2][::-1], spec["models"][-1], {"name": "new"}]
    code, versions = old.code | {"linear": "0"}, old.versions | {"numpy": "9"}
    edits = edits_between(old, replace(old, spec=spec, code=code, versions=versions))
    assert [edit.text for edit in edits] == [
        "models: added new",
        "models: removed ours",
        "models.scratch_gbm.params.rounds: 8 to 9",
        "the training code of linear changed",
        f"numpy {old.versions['numpy']} to 9",
    ]
    frame = loans(600).assign(debt=lambda f: f["debt"] * 2)
    later = [files_of(each) for each in (frame, frame[::-1], frame[:500])]
    found = history(published(tmp_path / "s", runs["a"], *later)).revisions[1:]
    assert [edit.text for each in found for edit in each.edits] == [
        "data: other values of debt",
        "data: the same values, in another order or with other weights, groups or times",
        "data: 600 to 500 rows",
    ]


def test_values_are_shown_plainly():
    value = {"depth": [np.int64(3), "np.float64(0.5)"], "priors": "array([0.3, 0.7])", "on": True}
    assert plain_text(value) == "{depth: [3, 0.5], priors: [0.3, 0.7], on: true}"
    assert between_summaries({"k": np.int64(3)}, {"k": 4}, True).where == "k was 3 and is 4"


def test_the_docs_recipe_fails_a_lost_signal_in_a_fresh_clone(folder):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    page = (ROOT / "docs/history.md").read_text("utf-8")
    Path("gate.sh").write_text(re.search(r"```bash\n(.*?)```", page, re.S)[1])
    git("init")
    for drop in ([], ["debt"]):
        dataset = spec_of()["datasets"][0] | {"drop": drop}
        write_spec(folder, name="loans", datasets=[dataset], **QUICK).replace("loans.yaml")
        git("add", ".")
        git("commit", "-m", "Change the spec")
    git("clone", ".", "ci")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "gate.sh", "HEAD~1"]
    done = subprocess.run(command, cwd="ci", env=os.environ | {"PATH": path}, capture_output=True)
    assert done.returncode == 1, done.stderr
    assert "linear on loans is worse" in Path("ci/comparison.md").read_text("utf-8")
