"""Load an exported model together with its team's code, and with no other team's."""

from os import PathLike
from pathlib import Path

from harness.engine.final import changed_modules
from harness.errors import InputError, listed
from harness.export.estimator import ExportedModel
from harness.export.scoring import SCORING_FILE, Scoring, parted
from harness.models.model_file import from_bytes
from harness.models.predictor import Predictor
from harness.models.team_modules import TeamModules, loaded_team_modules


def load_model(path: str | PathLike[str]) -> ExportedModel:
    """Loading runs code in the file, as any pickle does: load only models that you trust."""
    path = Path(path)
    if path.is_dir():
        return load_bundled(path / "model.joblib", path)
    if path.name == "model.joblib" and path.with_name("MLmodel").exists():
        return load_bundled(path, path.parent)
    try:
        return _load(path, TeamModules(path.parent))
    except _CodeNotFoundError:
        return _load(path, TeamModules(Path.cwd()))


def load_bundled(file: Path, bundle: Path) -> ExportedModel:
    return _load(file, TeamModules(bundle / "code", bundle=True), bundle / SCORING_FILE)


def with_code(content: bytes, modules: TeamModules) -> Predictor:
    """The model, tied to the team's code that `modules` finds."""
    with modules:
        predictor = from_bytes(content)
        if loaded_team_modules():
            if not modules.bundle and (changed := changed_modules(predictor)):
                raise OtherCodeError(listed(changed))
            predictor.pipeline.model.modules = modules
        return predictor


class OtherCodeError(InputError):
    def __init__(self, modules: str) -> None:
        super().__init__(f"{modules} changed after this model was trained; run its spec again.")
        self.modules = modules


class _CodeNotFoundError(InputError):
    def __init__(self, file: Path, problem: str) -> None:
        super().__init__(
            f"{file} needs the code that it was trained with, but {problem}. Put that code beside "
            "the file or in the working folder, or export to a folder, which carries its code."
        )


def _load(file: Path, modules: TeamModules, scoring_file: Path | None = None) -> ExportedModel:
    try:
        content, scoring = parted(file.read_bytes())
        if scoring_file and scoring_file.exists():
            scoring = scoring_file.read_bytes()
        return ExportedModel.of(with_code(content, modules), Scoring.from_bytes(scoring))
    except OtherCodeError as error:
        raise _CodeNotFoundError(file, f"other code was found for {error.modules}") from None
    except InputError:
        raise
    except Exception as error:  # unpickling can fail in any way
        if isinstance(error, ImportError | AttributeError) and not modules.bundle:
            raise _CodeNotFoundError(file, f"loading it gave {error!r}") from None
        raise InputError(f"cannot load an exported model from {file}: {error!r}") from None
