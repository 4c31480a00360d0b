"""`{suite: NAME}` among a spec's datasets."""

from pathlib import Path

import pytest

import harness
from harness.commands.loading import load
from harness.spec.loading import load_spec
from harness.study.origin import recorded_spec
from tests.helpers import cli

TEAM = """\
loans: {path: loans.csv, target: status, drop: [home]}
pair: [loans, iris]
other: [wine, loans]
all: [{suite: pair}, {suite: other}]
"""


@pytest.fixture(autouse=True)
def _team_catalogue(folder):
    Path("datasets.yaml").write_text(TEAM)


def write(*entries, more=""):
    """The first entry is on line 4."""
    listed = "".join(f"  - {entry}\n" for entry in entries)
    Path("spec.yaml").write_text(f"name: a\nmodels: [constant]\ndatasets:\n{listed}{more}")
    return Path("spec.yaml")


def datasets_of(*entries, more=""):
    return {each.name: each for each in load_spec(write(*entries, more=more))[0].datasets}


@pytest.mark.parametrize(
    ("entries", "names"),
    [
        (["diabetes", "{suite: pair}", "wine"], "diabetes loans iris wine"),
        (["{suite: pair}", "{suite: other}"], "loans iris wine"),
        (["{suite: all}", "{suite: all}"], "loans iris wine"),
        (["iris", "{suite: pair}"], "iris loans"),
    ],
)
def test_each_dataset_comes_once_where_it_first_appears(entries, names):
    spec, _ = load_spec(write(*entries))
    assert [each.name for each in spec.datasets] == names.split()


def test_keys_beside_a_suite_apply_to_each_member_without_an_entry_of_its_own():
    found = datasets_of("{suite: all, metric: brier, drop: [debt]}", "{name: wine, metric: auc}")
    assert [(each.metric, each.drop) for each in found.values()] == [
        ("brier", ["home", "debt"]),
        ("brier", ["debt"]),
        ("auc", []),
    ]


def test_an_entry_of_its_own_settles_two_suites():
    found = datasets_of("{suite: pair, metric: brier}", "{suite: other}", "loans")
    assert [each.metric for each in found.values()] == [None, "brier", None]


def test_a_teams_names_do_not_change_the_built_in_suite():
    built_in = datasets_of("{suite: real}")
    Path("datasets.yaml").write_text("taxi: {path: loans.csv}\nreal: {path: loans.csv}")
    found = datasets_of("{suite: real}", "real")
    assert found.pop("real").path == "loans.csv"
    assert found == built_in


def test_a_spec_from_python_may_name_a_suite_and_claim_about_a_member():
    claim = {"model": "constant", "reaches": 0.5, "dataset": "iris"}
    given = harness.Spec(
        name="a", datasets=[{"suite": "pair"}], models=["constant"], claims=[claim]
    )
    assert [each.name for each in load_spec(given)[0].datasets] == ["loans", "iris"]


def test_the_manifest_holds_the_members_and_outlives_the_suite():
    loaded = load(*load_spec(write("{suite: pair}")))
    manifest = loaded.manifest(Path())
    by_name = load(*load_spec(write("loans", "iris")))
    assert manifest.revision == by_name.manifest(Path()).revision
    Path("datasets.yaml").unlink()
    assert recorded_spec(Path(), manifest, manifest.data)[0].datasets == loaded.spec.datasets


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["iris", "{suite: rael}"], ["line 5: datasets[1].suite:", "Did you mean 'real'"]),
        (["pair"], ["line 4: datasets[0]:", "{suite: pair}"]),
        (["{suite: pair, path: a.csv}"], ["line 4: datasets[0].path:", "its own path"]),
        (["{suite: pair, task: binary}"], ["line 4: datasets[0].task:", "its own task"]),
        (["{suite: pair, metrc: auc}"], ["line 4: datasets[0].metrc:", "'metric'"]),
        (["{suite: pair, scoring: auc}"], ["line 4: datasets[0].scoring:", "'metric'"]),
        (["{suite: pair, metric: ks}", "wine"], ["line 4: datasets[0].metric, for iris:"]),
        (["{suite: pair}", "{name: wine, drop: [nothing]}"], ["line 5: datasets[1].drop:"]),
        (["{suite: pair}", "wnie"], ["line 5: datasets[1]:", "'wine'"]),
        (["{suite: pair}", "wine", "wine"], ["line 6: datasets[2]:", "twice"]),
        (["{suite: pair, metric: brier}", "{suite: other}"], ["line 5", "different keys"]),
        (["{suite: pair}", "{name: iris, path: loans.csv}"], ["line 5", "another source"]),
    ],
)
def test_an_error_points_at_the_line_that_was_written(entries, expected):
    result = cli("check", write(*entries))
    assert result.exit_code == 2
    assert all(part in " ".join(result.output.split()) for part in expected), result.output


def test_a_claim_about_no_member_is_refused():
    claims = "claims: [{model: constant, reaches: 0.5, dataset: wine}]"
    with pytest.raises(harness.InputError, match=r"line 5: claims\[0\].dataset: .* loans, iris"):
        datasets_of("{suite: pair}", more=claims)


@pytest.mark.parametrize(
    ("suite", "expected"),
    [
        ("ours:\n  - iris\n  - laons", r"line 7: ours\[1\]: .*'loans'"),
        ("ours: [{suite: ours}]", r"line 5: ours\[0\].suite: unknown suite"),
        ("ours: [iris, iris]", r"line 5: ours\[1\]: 'iris' appears twice"),
        ("ours: []", "line 5: ours: .*at least 1"),
    ],
)
def test_an_error_in_a_teams_suite_points_at_their_catalogue(suite, expected):
    Path("datasets.yaml").write_text(TEAM + suite)
    with pytest.raises(harness.InputError, match=f"datasets.yaml, {expected}"):
        datasets_of("{suite: ours}")


@pytest.mark.parametrize(
    "entry",
    ["{name: iris, seed: 3}", "{suite: pair, rows: 50}", "{name: a, path: a.csv, rows: 50}"],
)
def test_a_generators_keys_are_refused_on_other_data(entry):
    with pytest.raises(harness.InputError, match=r"line 4.*only for generated data"):
        load_spec(write(entry))


def test_bands_may_be_for_a_segment_that_the_catalogue_names():
    Path("datasets.yaml").write_text("ours: {path: loans.csv, target: status, segments: [debt]}")
    spec, _ = load_spec(write("{name: ours, bands: {debt: [0]}}"))
    assert spec.datasets[0].bands == {"debt": [0]}
    with pytest.raises(harness.InputError, match=r"line 4.*'income'"):
        load_spec(write("{name: ours, bands: {income: [0]}}"))
