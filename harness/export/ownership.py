"""An earlier export may be replaced, but never a file that someone else wrote or edited."""

import ast
import contextlib
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml

from harness.errors import InputError, listed
from harness.files import file_sha256
from harness.models.model_file import starts_as_model_file
from harness.models.registry import MODELS
from harness.models.team_code import imports_in

_FILES_OF_0_2 = Path(__file__).with_name("files_of_0_2.txt")
_UV_PROJECT = ("uv.lock", "pyproject.toml", ".python-version")
_LONGEST_EXPORT = timedelta(minutes=10)


def check_output(output: Path) -> None:
    if not (output.exists() or output.is_symlink()):
        return
    if output.suffix in (".joblib", ".onnx") or not output.is_dir():
        if not _is_our_file(output):
            raise InputError(f"{output} is not an exported model; choose another --output.")
    elif foreign := _foreign_files(output):
        raise InputError(
            f"{output} holds more than an exported model ({listed(foreign, 5)}); "
            "choose another --output."
        )


def file_hashes(bundle: Path) -> dict[str, str]:
    """For model.json, so that the next export knows what this one wrote."""
    return {name: file_sha256(file) for name, file in _files(bundle).items()}


def _is_our_file(path: Path) -> bool:
    if path.is_file() and path.suffix == ".joblib":
        with path.open("rb") as file:
            return starts_as_model_file(file.read(100))
    return path.is_file() and path.suffix == ".onnx" and _is_our_onnx(path)


def _is_our_onnx(path: Path) -> bool:
    import onnx

    try:
        model = onnx.load_from_string(path.read_bytes())
    except Exception:  # protobuf's own error
        return False
    properties = {entry.key for entry in model.metadata_props}
    return model.graph.name in MODELS and "labels" in properties


def _foreign_files(folder: Path) -> list[str]:
    files, card = _files(folder), None
    with contextlib.suppress(OSError, ValueError):
        card = json.loads((folder / "model.json").read_bytes())
    if not isinstance(card, dict) or not {"format", "revision", "sha256"} <= card.keys():
        return list(files)
    if "files" in card:
        written = files.keys() & card["files"].keys()
        ours = {"model.json", *(n for n in written if file_sha256(files[n]) == card["files"][n])}
    else:
        ours = _written_by_0_2(files)
    return [
        name
        for name, file in files.items()
        if file.is_symlink() or not (name in ours or _is_cache(file))
    ]


def _written_by_0_2(files: dict[str, Path]) -> set[str]:
    """0.2.0 kept no list. It wrote the same files each time, the team's code, and a uv project."""
    ours = set(_FILES_OF_0_2.read_text().split())
    if not {"MLmodel", "model.joblib"} <= files.keys():
        return set()
    others = {name: files[name] for name in files.keys() - ours}
    modules = _imported_modules(others, files["model.joblib"].read_bytes())
    packages = tuple(f"code/{Path(name).parts[1]}/" for name in modules)  # were copied whole
    copied = [name for name in files if name.startswith(packages)]
    copied += files.keys() & _UV_PROJECT if "uv.lock" in files else ()
    # Those are ours if they were here before model.json, which came last, and have not moved since.
    created = yaml.safe_load(files["MLmodel"].read_bytes())["utc_time_created"]
    latest = datetime.fromisoformat(created).replace(tzinfo=UTC) + _LONGEST_EXPORT
    finished = min(files["model.json"].stat().st_ctime, latest.timestamp())
    return ours | modules | {name for name in copied if files[name].lstat().st_ctime <= finished}


def _imported_modules(candidates: dict[str, Path], pickled: bytes) -> set[str]:
    """The files under code/ that the model names as `module:function`, and all that they import."""
    sources = {
        name[len("code/") : -len(".py")].removesuffix("/__init__").replace("/", "."): name
        for name in candidates
        if name.startswith("code/") and name.endswith(".py")
    }
    wanted, found = [module for module in sources if f"{module}:".encode() in pickled], set()
    for module in wanted:  # the list grows as we go
        if "." in module:
            wanted.append(module.rpartition(".")[0])
        if name := sources.pop(module, None):
            found.add(name)
            with contextlib.suppress(SyntaxError, ValueError):
                tree = ast.parse(candidates[name].read_bytes())
                wanted += imports_in(tree, ".".join(Path(name).parts[1:-1]))
    return found


def _files(folder: Path) -> dict[str, Path]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_symlink() or not path.is_dir())
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _is_cache(file: Path) -> bool:
    """What Python and Numba leave behind when the model is loaded."""
    return file.parent.name == "__pycache__" and file.suffix in (".pyc", ".nbi", ".nbc")
