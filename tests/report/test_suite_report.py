"""The report on a study of many datasets, and its files for a paper."""

import csv
import io
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from rich.console import Console

import harness
from harness.analysis.summarising import summarise
from harness.analysis.summary_file import from_json, to_json
from harness.commands.console import show_summary
from harness.commands.differences import between_summaries
from harness.commands.report import judged_files
from harness.errors import InputError
from harness.report import score_table
from harness.report.view import views
from harness.study.folder import PAPER_FILES, check_free, publish, result_files
from harness.study.study import Failure
from tests.helpers import cli, trained

HOSTILE = r"=[a]_&%$#{}~^\input{x}--<b>"


def table(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(120 + 20 * seed, 3)).round(1), columns=list("abc"))
    return X.assign(y=X["a"] + np.abs(X["b"]) + rng.normal(0, 0.3 + seed / 4, len(X)))


@pytest.fixture(scope="module")
def five():
    forest = {"name": "random_forest", "params": {"rounds": 5, "max_depth": 2}, "tune": False}
    return trained(
        None,
        datasets=[{"name": f"d{n}", "frame": table(n), "target": "y"} for n in range(5)],
        models=[forest, "lightgbm", {"name": HOSTILE, "model": "linear"}],
        cv={"folds": 2, "repeats": 2, "inner_folds": 2},
        search={"trials": 2, "space": {"rounds": {"low": 10, "high": 20}}},
        explain={"importance_rows": 0},
    )


@pytest.fixture(scope="module")
def fifteen(five):
    """Three copies of each dataset. On the last of all, LightGBM failed."""
    datasets, entries, data = [], [], {}
    for number, own in enumerate(five.datasets * 3):
        name = f"set {number}" if number else HOSTILE
        about = replace(own.protocol.about, name=name)
        datasets.append(replace(own, protocol=replace(own.protocol, about=about)))
        entries.append(five.manifest.spec["datasets"][0] | {"name": name})
        data[name] = five.manifest.data[own.protocol.name]
    models, failure = datasets[-1].models, Failure("set 14", "lightgbm", 0, 0, "a fit", "no good")
    cells = [failure, *models["lightgbm"].cells[1:]]
    broken = replace(models["lightgbm"], cells=cells, failures=[failure])
    datasets[-1] = replace(datasets[-1], models=models | {"lightgbm": broken})
    manifest = replace(five.manifest, spec=five.manifest.spec | {"datasets": entries}, data=data)
    return replace(five, manifest=manifest, datasets=datasets)


@pytest.fixture(scope="module")
def summary(fifteen):
    return summarise(fifteen)


@pytest.fixture(scope="module")
def files(fifteen, summary):
    stored = {"study.npz": fifteen.to_bytes(), "manifest.json": fifteen.manifest.to_bytes()}
    return stored | judged_files(summary, fifteen.manifest)


@pytest.fixture
def published(tmp_path, fifteen, files):
    publish(tmp_path, files, fifteen.manifest.revision, print)
    return tmp_path


def test_untuned_scores_are_those_of_the_library_as_it_comes(five):
    dataset, frame = five.datasets[4], table(4)
    X, y, expected = frame.drop(columns="y"), frame["y"], []
    for fold in dataset.protocol.folds[:2]:
        train = frame.index.difference(fold.test)
        model = LGBMRegressor(verbose=-1, n_jobs=1).fit(X.loc[train], y[train])
        expected.append(((model.predict(X.loc[fold.test]) - y[fold.test]) ** 2).mean())
    assert dataset.models["lightgbm"].untuned_scores == pytest.approx(expected, rel=0.02)
    assert dataset.models["random_forest"].untuned_scores == []  # it was not tuned


def test_tuning_is_measured_on_the_same_folds_as_the_defaults(fifteen, summary):
    ratios = []
    for own in (dataset.models["lightgbm"] for dataset in fifteen.datasets[:-1]):
        ratios.append(sum(cell.scores["mse"] for cell in own.cells[:2]) / sum(own.untuned_scores))
    gain = next(own for own in summary.across.tuning if own.model == "lightgbm")
    assert (gain.datasets, gain.wins) == (14, sum(ratio < 1 for ratio in ratios))
    middles = [(a * b) ** 0.5 for at, a in enumerate(ratios) for b in ratios[at:]]
    assert gain.relative_error == pytest.approx(np.median(middles), rel=2e-3)


def test_time_is_tuning_and_fitting_on_the_datasets_that_all_finished(summary):
    rows = [r for r in summary.leaderboard if r.model == HOSTILE and r.dataset != "set 14"]
    totals = [row.averages.tune_seconds + row.averages.fit_seconds for row in rows]
    own = next(own for own in summary.across.times.models if own.model == HOSTILE)
    assert own.total_seconds == pytest.approx(np.exp(np.log(totals).mean()))


def test_lead_and_noise_are_the_difference_and_the_mean_of_unexplained_variance(summary):
    errors = {r.model: r.averages.mean for r in summary.leaderboard if r.dataset == "set 1"}
    booster, forest = (errors[m] / table(1)["y"].var(ddof=0) for m in ("lightgbm", "random_forest"))
    leads = {own.dataset: own for own in summary.across.trends.leads}
    assert (leads["set 1"].lead, leads["set 1"].noise) == pytest.approx(
        (forest - booster, (forest + booster) / 2)
    )
    assert len(leads) == 14


def test_a_rerun_on_a_slower_machine_gives_the_same_summary(fifteen, summary):
    def slower(model):
        timing = replace(model.cells[1].timing, tune_seconds=1e4 * (model.name == HOSTILE))
        return replace(
            model, cells=[model.cells[0], replace(model.cells[1], timing=timing), *model.cells[2:]]
        )

    datasets = [
        replace(own, models={name: slower(model) for name, model in own.models.items()})
        for own in fifteen.datasets
    ]
    rerun = summarise(replace(fifteen, datasets=datasets))
    assert rerun.across.times != summary.across.times
    assert between_summaries(to_json(summary), to_json(rerun), same_run=False).size == 0


def test_a_failure_is_named_on_the_first_screen_in_the_console_and_in_the_summary(
    fifteen, summary, files
):
    said = "lightgbm failed on set 14, and is ranked last there."
    assert said in files["report.md"].decode().partition("\n## ")[0]
    ranks = json.loads(files["summary.json"])["ranks"]
    assert ranks["datasets"] == 15
    assert ranks["ranked_last"] == [{"dataset": "set 14", "model": "lightgbm"}]
    show_summary(Console(file=(shown := io.StringIO()), width=400), summary, fifteen.spec)
    assert said in shown.getvalue()
    assert shown.getvalue().count("\n") < 15


def test_the_page_leaves_out_each_datasets_figures_and_python_still_has_them(published, files):
    assert files["report.html"].count(b"<svg") == sum(name.endswith(".svg") for name in files)
    assert HOSTILE.encode() not in files["report.html"]
    assert "<svg" in harness.Results(published).figures["set 3: Residuals"].svg


def test_the_csv_has_every_score_and_no_formula(summary, files):
    header, *rows = csv.reader(io.StringIO(files["score_table.csv"].decode()))
    assert not any(cell.startswith("=") for row in (header, *rows) for cell in row)
    found = {
        (row[0].lstrip("'"), model.lstrip("'")): float(score) if score else None
        for row in rows
        for model, score in zip(header[3:], row[3:], strict=True)
    }
    assert found == {
        (r.dataset, r.model): r.averages and r.averages.mean for r in summary.leaderboard
    }


def test_the_latex_table_keeps_names_as_text_and_makes_the_best_bold(summary, files):
    text = files["score_table.tex"].decode()
    escaped = (
        r"={[}a]\_\&\%\$\#\{\}\textasciitilde{}\textasciicircum{}\textbackslash{}input\{x\}-{}-"
        r"\textless{}b\textgreater{}"
    )
    header, *rows, _ = (re.split(r" & ", line[:-3]) for line in text.split("\n") if " & " in line)
    assert escaped in header
    assert (rows[0][0], rows[-1][header.index("lightgbm")]) == (escaped, "failed")
    for row in rows[:-1]:
        scores = [float(re.sub(r"[^\d.]", "", cell)) for cell in row[2:]]
        assert ["textbf" in cell for cell in row[2:]] == [own == min(scores) for own in scores]


def test_figures_are_valid_files_that_come_out_the_same_again(published, files):
    figures = {name: content for name, content in files.items() if name.startswith("figures/")}
    assert {"figures/critical_difference.pdf", "figures/pareto.svg"} < figures.keys() < PAPER_FILES
    for name, content in figures.items():
        assert b"Date" not in content
        assert content.startswith(b"%PDF") or ElementTree.fromstring(content).tag.endswith("svg")
        (published / name).unlink()
    assert cli("report", published).exit_code == 0
    assert {name: (published / name).read_bytes() for name in files} == files


def test_stale_figures_go_and_other_peoples_files_stay(published, fifteen):
    (published / "figures/mine.pdf").write_text("mine")
    (published / "study.npz").write_bytes(
        replace(fifteen, datasets=fifteen.datasets[:1]).to_bytes()
    )
    assert cli("report", published).exit_code == 0
    assert {path.name for path in published.glob("figures/*")} == {"leads.svg", "mine.pdf"}

    (published / "figures/pareto.pdf").write_text("mine too")
    with pytest.raises(InputError, match="pdf, but harness did not write it"):
        check_free(published, result_files(fifteen.spec))

    (published / ".written").unlink()  # as in a copy
    assert cli("report", published).exit_code == 0
    (published / ".written").unlink()
    (published / "score_table.tex").write_text("my table")
    assert cli("report", published).exit_code == 2
    assert (published / "score_table.tex").read_text() == "my table"


def test_a_summary_from_before_these_analyses_is_redrawn(fifteen, summary):
    content = json.loads(json.dumps(to_json(summary)))
    assert to_json(from_json(content, fifteen.manifest)) == content
    del content["across"]
    ranks = content["ranks"]
    for record in [ranks, *ranks["models"], *ranks["pairs"], *content["leaderboard"]]:
        for key in ("ranked_last", "win_rate", "relative_error", "shared_tune_seconds"):
            record.pop(key, None)
    old = from_json(content, fifteen.manifest)
    assert "figures/critical_difference.svg" in judged_files(old, fifteen.manifest)
    assert score_table.csv(views(old), old.ranks) == score_table.csv(views(summary), summary.ranks)
