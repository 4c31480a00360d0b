"""Whose modules are visible, and which of them a key and an export must cover."""

import importlib
import os
import py_compile
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.engine import environment as keys
from harness.models.team_code import TeamModules, team_code


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def installed(name, module, origin=None, installer="pip"):
    """What an installer leaves beside a module."""
    info = f"site-packages/{name.replace('-', '_')}-1.0.dist-info"
    files = {f"{info}/METADATA": f"Name: {name}\nVersion: 1.0\n", f"{info}/RECORD": f"{module},,\n"}
    files[f"{info}/INSTALLER"] = installer
    return files | ({f"{info}/direct_url.json": f'{{"{origin}": {{}}}}'} if origin else {})


@pytest.fixture(autouse=True)
def _search_path(folder, monkeypatch):
    before = set(sys.modules)
    for name in ("site-packages", "lib"):
        Path(name).mkdir()
        monkeypatch.syspath_prepend(folder / name)
    yield
    for name in {"team", "helper", "ourlib"} - before:
        sys.modules.pop(name, None)


def owner():
    return importlib.import_module("team").owner()


def write_teams(*names):
    for name in names:
        team = "def owner():\n    import helper\n    return helper.NAME\n"
        write({f"{name}/team.py": team, f"{name}/helper.py": f"NAME = {name!r}"})


@given(st.lists(st.lists(st.sampled_from(["one", "two"]), max_size=4), max_size=4))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_contexts_nest_in_any_order_and_leave_the_users_modules_alone(nestings):
    write_teams("one", "two", "lib")
    importlib.invalidate_caches()
    users, path = importlib.import_module("team"), list(sys.path)
    contexts, seen = {name: TeamModules(Path(name)) for name in ("one", "two")}, {}

    def enter(names):
        if names:
            with contexts[names[0]]:
                enter(names[1:])
                assert owner() == names[0]
                assert seen.setdefault(names[0], sys.modules["team"]) is sys.modules["team"]

    for names in nestings:
        enter(names)
        assert (sys.modules["team"], owner(), sys.path) == (users, "lib", path)


def test_threads_each_see_their_own_team():
    write_teams("one", "two")

    def ask(name):
        with TeamModules(Path(name)):
            return owner()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(ask, ["one", "two"] * 20)) == ["one", "two"] * 20


def test_an_edit_that_a_pyc_file_would_miss():
    write_teams("one")
    helper = Path("one/helper.py")
    py_compile.compile(str(helper), invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    then = helper.stat()
    helper.write_text("NAME = 'new'")
    os.utime(helper, ns=(then.st_atime_ns, then.st_mtime_ns))
    with TeamModules(Path("one")):
        assert owner() == "new"


def test_a_bundle_keeps_its_code_when_its_folder_is_replaced():
    write_teams("one")
    bundle = TeamModules(Path("one"), bundle=True)
    write({"one/helper.py": "NAME = 'new'"})
    with bundle:
        assert owner() == "one"


def test_a_script_beside_the_spec_does_not_hide_a_library():
    write(
        installed("ourlib", "ourlib.py") | {"site-packages/ourlib.py": "", "one/ourlib.py": "1/0"}
    )
    with TeamModules(Path("one")):
        library = importlib.import_module("ourlib")
    assert sys.modules["ourlib"] is library


LAZY = "def make(): pass\ndef fit():\n    "
INSERT = "import sys, pathlib; sys.path.insert(0, str(pathlib.Path(__file__).parent / 'more')); "
ROUTES = {
    "beside the spec": ("import helper", "home/helper.py", {}),
    "in a function": (f"{LAZY}import helper", "home/helper.py", {}),
    "on the path": (f"{LAZY}from helper import x", "lib/helper.py", {}),
    "path insert": (f"{INSERT}import helper", "home/more/helper.py", {}),
    "path insert in a function": (f"{LAZY}{INSERT}import helper", "home/more/helper.py", {}),
    "by name": (f"{LAZY}importlib.import_module('helper')", "lib/helper.py", {}),
    "by a stored name": (f"N = 'helper'\n{LAZY}import_module(N)", "lib/helper.py", {}),
    "by a parameter": (f"{LAZY}import_module(self.name)", "home/helper.py", {}),
    "by a computed name": ("__import__('hel' + 'per')", "lib/helper.py", {}),
    "by a prefix": (f"{LAZY}import_module(f'parts.{{x}}')", "lib/parts/helper.py", {}),
    "namespace": (f"{LAZY}from parts.deep import helper", "lib/parts/deep/helper.py", {}),
    "relative": (
        f"{LAZY}import parts",
        "lib/parts/helper.py",
        {"lib/parts/__init__.py": "from . import helper"},
    ),
    **{
        f"installed from {origin}": (
            "import helper",
            "site-packages/helper.py",
            installed("helper", "helper.py", origin),
        )
        for origin in ("dir_info", "archive_info")
    },
}


def key():
    with TeamModules(Path("home")):
        return keys.environment("team:make").code


@pytest.mark.parametrize("route", ROUTES)
def test_an_edit_changes_the_key_and_the_file_is_bundled(route):
    team, helper, others = ROUTES[route]
    write({"home/team.py": team, helper: "x = 1", "lib/unrelated.py": ""} | others)
    before = key()
    write({"lib/unrelated.py": "x = 2"})
    assert key() == before
    write({helper: "x = 2"})
    assert key() != before
    with TeamModules(Path("home")):
        bundled = team_code("team:make").bundled()
    place = Path(helper.partition("/")[2].removeprefix("more/"))
    assert bundled[place] == Path(helper).resolve()


def test_an_editable_install_that_maps_names_to_files(monkeypatch):
    write({"home/team.py": f"{LAZY}import helper", "checkout/impl/__init__.py": ""})
    file = Path("checkout/impl/__init__.py").resolve()

    class Editable:
        def find_spec(self, name, path, target=None):
            return importlib.util.spec_from_file_location(name, file) if name == "helper" else None

    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, Editable()])
    with TeamModules(Path("home")):
        assert team_code("team:make").bundled()[Path("helper/__init__.py")] == file


@pytest.mark.parametrize(("origin", "installer"), [(None, "pip"), ("dir_info", "conda")])
def test_a_library_is_pinned_by_the_name_that_it_is_installed_under(origin, installer):
    write(installed("ourlib-cpu", "ourlib/__init__.py", origin, installer))
    write({"site-packages/ourlib/__init__.py": "", "home/team.py": "import os, numpy, ourlib"})
    with TeamModules(Path("home")):
        code = team_code("team:make")
    assert (list(code.sources), code.distributions) == (["team"], ["numpy", "ourlib-cpu"])
    assert (keys.distribution("ourlib"), keys.version("ourlib")) == ("ourlib-cpu", "1.0")
