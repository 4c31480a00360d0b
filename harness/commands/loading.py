"""From a spec to all that can be known before training. Every slip in it is found here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.analysis.claims import Case, cases
from harness.engine.inputs import CannotLoad, InputReader, check_margin
from harness.engine.plan import Plan, Planner
from harness.errors import InputError
from harness.models.predictor import Predictor
from harness.models.team_code import TeamModules
from harness.spec.document import Document
from harness.spec.schema import Spec
from harness.study.assembling import Trained, study_of
from harness.study.describing import Described, describe_dataset, manifest_of
from harness.study.manifest import Manifest
from harness.study.protocol import Protocol
from harness.study.study import Study, Unloaded


@dataclass(frozen=True)
class Loaded:
    spec: Spec
    document: Document
    plan: Plan
    described: dict[str, Described]  # by dataset, in the spec's order
    claims: list[Case]
    unloaded: list[Unloaded]
    problems: dict[str, str]  # by dataset that failed to load: why, with the spec's line

    @cached_property
    def protocols(self) -> dict[str, Protocol]:
        return {name: each.protocol for name, each in self.described.items()}

    def require_all(self) -> None:
        if self.problems:
            raise _together(self.problems.values())

    def manifest(self, folder: Path) -> Manifest:
        return manifest_of(self.plan, self.described, self.document, folder)

    def study(self, manifest: Manifest, trained: Trained, looks: Mapping[str, int]) -> Study:
        return study_of(manifest, self.described, trained, looks, self.unloaded)


def load(
    spec: Spec, document: Document, ask: bool = True, without: Iterable[Unloaded] = ()
) -> Loaded:
    """Datasets that cannot be loaded are left out, unless that leaves none.

    To repeat an earlier run, `ask=False` leaves open questions about the data as that run left
    them, and `without` names the datasets that it could not load.
    """
    skipped = {each.name: each for each in without}
    planner, described, unloaded, problems = Planner(spec), {}, [], {}

    def add(index: int) -> Described:
        dataset, prepared = reader.read(index)  # its features go when this returns
        return describe_dataset(prepared, planner.add(dataset), spec)

    with TeamModules(document.folder):
        reader = InputReader(spec, document, _load_export, ask)
        for index, name in enumerate(entry.name for entry in spec.datasets):
            if name in skipped:
                unloaded.append(skipped[name])
                continue
            try:
                described[name] = add(index)
            except CannotLoad as error:
                unloaded.append(Unloaded(name, error.reason))
                problems[name] = str(error)
            except InputError as slip:
                raise _together([*problems.values(), str(slip)]) from None
    if not described:
        raise _together(problems.values() or [each.reason for each in unloaded])
    plan = planner.plan(reader.store)
    check_margin(spec, document, plan.inputs)
    with document.blame():
        claims = cases(spec, [each.protocol for each in described.values()])
    return Loaded(spec, document, plan, described, claims, unloaded, problems)


def _together(problems: Iterable[str]) -> InputError:
    return InputError("\n".join(problems))


def _load_export(path: Path) -> Predictor:
    from harness.export.loading import load_model  # it imports scikit-learn

    return load_model(path).predictor
