"""From a spec to all that can be known before training. Every slip in it is found here."""

from dataclasses import dataclass
from pathlib import Path

from harness.analysis.claims import Case, cases
from harness.engine.inputs import load_inputs
from harness.engine.plan import Plan, make_plan
from harness.models.predictor import Predictor
from harness.models.team_code import TeamModules
from harness.spec.document import Document
from harness.spec.schema import Spec
from harness.study.describing import protocols_of
from harness.study.protocol import Protocol


@dataclass(frozen=True)
class Loaded:
    spec: Spec
    document: Document
    plan: Plan
    protocols: dict[str, Protocol]  # by dataset
    claims: list[Case]


def load(spec: Spec, document: Document, ask: bool = True) -> Loaded:
    """Without `ask`, open questions about the data are left as an earlier run left them."""
    with TeamModules(document.folder):
        plan = make_plan(spec, load_inputs(spec, document, _load_export, ask))
        protocols = protocols_of(plan)
    with document.blame():
        return Loaded(spec, document, plan, protocols, cases(spec, list(protocols.values())))


def _load_export(path: Path) -> Predictor:
    from harness.export.loading import load_model  # it imports scikit-learn

    return load_model(path).predictor
