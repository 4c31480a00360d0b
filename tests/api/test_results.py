import base64
import json
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import optuna
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import harness
from harness.analysis.summarising import summarise
from harness.commands.report import judged_files
from harness.errors import InputError
from harness.study.folder import STUDY_FILE, publish
from harness.study.tables import table_files
from tests.browser import chromium_page
from tests.helpers import loans, trained

RELEASE = Path(__file__).parents[1] / "study/format_1/release.tar.xz"
QUESTION = "Is <b>$1</b> & <script>alert(1)</script> worth $2?"
PLOTS = (
    *("optimization_history", "param_importances", "slice", "contour", "parallel_coordinate"),
    *("rank", "edf", "intermediate_values"),
)


def store(study, folder):
    files = {STUDY_FILE: study.to_bytes(), "manifest.json": study.manifest.to_bytes()}
    files |= table_files(study) | judged_files(summarise(study), study.manifest)
    publish(folder, files, study.manifest.revision, print)
    return harness.Results(folder)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    space = {"rounds": 20, "max_depth": [2, None], "min_samples_leaf": {"low": 2, "high": 60}}
    space["learning_rate"] = {"low": 0.02, "high": 0.5, "log": True}
    study = trained(
        loans().assign(branch=1),
        question=QUESTION,
        models=["constant", {"name": "<i>ours</i>", "model": "lightgbm"}],
        metric="log_loss",
        search={"trials": 8, "space": space},
        sweep={"over": "learning_rate", "values": [0.1], "models": ["<i>ours</i>"]},
    )
    return store(study, tmp_path_factory.mktemp("results") / "study")


def report(results):
    return BeautifulSoup((results.path / "report.html").read_bytes(), "html.parser")


def words(element):
    return " ".join(element.get_text(" ").split())


def test_the_html_form_is_the_reports_first_screen(results):
    first, shown = report(results).find(id="decision"), results._repr_html_()
    page = BeautifulSoup(shown, "html.parser")
    pictures = [base64.b64decode(img["src"].partition(",")[2]) for img in page("img")]
    assert [words(BeautifulSoup(svg, "html.parser")) for svg in pictures] == [
        words(svg.extract()) for svg in first("svg")
    ]
    assert words(page).startswith(words(first))
    assert QUESTION in words(page)
    assert "No model saw branch" in words(page)
    assert results.recommendation().text in words(page)


def test_it_is_legible_in_a_dark_page_and_leaves_that_page_alone(results):
    neighbours = "<div id=ours><h1>a</h1><p class=lead>b <b>c</b><svg><path d='M0 0H9'/></svg></p>"
    theme = "<style>body, p, h1 { background: #111; color: #eee }</style>"
    outputs = "".join(each._repr_html_() for each in (results, *results.figures.values()))
    styles = """() => [...document.querySelectorAll('body, #ours *')].map(each =>
        Object.fromEntries([...getComputedStyle(each)].filter(name => !/height|size|origin/
        .test(name)).map(name => [name, getComputedStyle(each).getPropertyValue(name)])))"""
    with chromium_page() as page:
        page.set_viewport_size({"width": 420, "height": 700})
        page.set_content(f"{theme}{neighbours}</div>")
        alone = page.evaluate(styles)
        page.set_content(f"{theme}{neighbours}</div>{outputs}")
        assert page.evaluate(styles) == alone
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 300)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
        title = page.get_by_text(QUESTION)
        assert title.evaluate("e => getComputedStyle(e).color") == "rgb(28, 36, 48)"
        ground = title.evaluate("e => getComputedStyle(e.parentElement).backgroundColor")
        assert ground == "rgb(255, 255, 255)"


def test_each_figure_of_the_report_is_given_whatever_style_the_notebook_has(results, tmp_path):
    with matplotlib.rc_context({"axes.facecolor": "black", "font.family": "serif"}):
        figures = harness.Results(results.path).figures
    assert [each.caption for each in figures.values()] == list(
        map(words, report(results)("figcaption"))
    )
    text = (results.path / "report.html").read_text("utf-8")
    assert all(panel in text for each in figures.values() for panel in each.panels)
    figures["Calibration and ranking"].save(tmp_path / "fit.svg")
    assert {"Calibration", "ROC", "<i>ours</i>"} <= set(
        ElementTree.parse(tmp_path / "fit.svg").getroot().itertext()
    )
    with pytest.raises(InputError, match="SVG"):
        figures["First screen"].save(tmp_path / "fit.png")


def assert_holds_the_trials(study, rows):
    assert isinstance(study, optuna.Study)
    screened = map(json.loads, rows.get("screening_params", rows["params"]))
    for trial, params in zip(study.trials, screened, strict=True):
        assert trial.params
        assert trial.params.items() <= params.items()
    assert [trial.value for trial in study.trials] == list(rows["screening_score"])
    (chosen,) = rows[rows["chosen"]].itertuples()
    assert study.best_params == json.loads(chosen.params)
    assert study.best_trial.user_attrs["score"] == chosen.score


def test_each_search_is_an_optuna_study_whose_best_trial_is_the_chosen_one(results):
    overruled = 0
    for fold, rows in results.trials.groupby("fold"):
        study = results.optuna_study("<i>ours</i>", fold)
        assert_holds_the_trials(study, rows)
        overruled += study.best_value > rows["screening_score"].min()
    assert overruled  # by the full runs
    assert study.direction.name == "MINIMIZE"
    assert set(study.best_trial.distributions) == {"max_depth", "min_samples_leaf"}
    assert 0.02 <= study.best_params["learning_rate"] <= 0.5
    swept = results.optuna_study("<i>ours</i>", at=0.1)
    assert set(swept.best_params) == {"max_depth", "min_samples_leaf"}


@pytest.mark.parametrize("plot", PLOTS)
def test_optunas_own_plots_work(results, plot):
    figure = getattr(optuna.visualization, f"plot_{plot}")(results.optuna_study("<i>ours</i>"))
    assert any(trace.x is not None and len(trace.x) > 1 for trace in figure.data)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"model": "constnt"}, "Did you mean 'constant'"),
        ({"model": "constant"}, "not tuned"),
        ({"model": "<i>ours</i>", "fold": 3}, "from 0 to 2"),
        ({"model": "<i>ours</i>", "at": 0.2}, "Choices: 0.1"),
        ({"model": "<i>ours</i>", "dataset": "loans"}, "Choices: data"),
    ],
)
def test_a_search_that_there_was_not(results, keys, expected):
    with pytest.raises(InputError, match=expected):
        results.optuna_study(**keys)


def test_results_of_0_2_0_give_all_this_too(tmp_path):
    with tarfile.open(RELEASE) as archive:
        members = [member for member in archive if member.name.lstrip("./").startswith("results")]
        archive.extractall(tmp_path, members, filter="data")
    old = harness.Results(tmp_path / "results/loans")
    assert old.recommendation().text in old._repr_html_()
    assert list(old.recommendations["model"]) == ["scorecard"]
    assert "Learning curves" in old.figures
    rows = old.trials.query("model == 'random_forest' and repeat == 1 and fold == 0")
    assert_holds_the_trials(old.optuna_study("random_forest", 0, 1), rows)
    several = harness.Results(tmp_path / "results/other")
    assert {"losses: Residuals", "grades: Learning curves"} <= several.figures.keys()
    assert several.recommendation("grades").dataset == "grades"
    with pytest.raises(InputError, match="losses, grades"):
        several.recommendation()


def test_nothing_is_read_from_the_folder_later(results, tmp_path):
    results.path.rename(moved := tmp_path / "study")
    unread = harness.Results(moved)
    moved.rename(results.path)
    assert unread.figures == results.figures
    assert unread.optuna_study("<i>ours</i>").best_params == (
        results.optuna_study("<i>ours</i>").best_params
    )
    pd.testing.assert_frame_equal(unread.predictions, results.predictions)
