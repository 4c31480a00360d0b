"""The datasets-by-models table of the deciding scores: for the page, a spreadsheet and a paper."""

import math
import re

import pandas as pd

from harness.analysis.across import Ranks
from harness.files import as_csv
from harness.report.blocks import Entry, Name, Shaded, Table
from harness.report.view import View

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # A row that starts with one of these would be read as an option of the line break before it.
    | {character: f"{{{character}}}" for character in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "²": r"\textsuperscript{2}",
        "−": "$-$",
    }
)


def on_page(views: list[View], ranks: Ranks | None) -> Table:
    models = _models(views, ranks)
    rows: list[list[Entry]] = [
        [
            *(view.name, view.metric.label),
            *(Shaded(text, 0.6) if best else text for text, best in _entries(view, models)),
        ]
        for view in views
    ]
    return Table(["Dataset", "Metric", *map(Name, models)], rows)


def csv(views: list[View], ranks: Ranks | None) -> bytes:
    models = _models(views, ranks)
    rows = [
        [
            *(view.dataset.name, view.metric.name, view.recommendation.scope),
            *(_scores(view).get(model, math.nan) for model in models),
        ]
        for view in views
    ]
    keys = ["dataset", "metric", "scope"]
    names = [f"{model} (model)" if model in keys else model for model in models]
    return as_csv(pd.DataFrame(rows, columns=keys + names))


def latex(views: list[View], ranks: Ranks | None) -> bytes:
    models = _models(views, ranks)
    lines = [
        r"% Needs \usepackage{booktabs}. The best of each row is bold.",
        rf"\begin{{tabular}}{{ll{'r' * len(models)}}}",
        r"\toprule",
        _latex_row(["Dataset", "Metric"], [(model, False) for model in models]),
        r"\midrule",
    ]
    for view in views:
        arrow = r"$\uparrow$" if view.metric.sign > 0 else r"$\downarrow$"
        labels = [_as_latex(view.name), f"{_as_latex(view.metric.label)} {arrow}"]
        lines.append(_latex_row(labels, _entries(view, models)))
    if ranks:
        means = {row.model: f"{row.mean_rank:.2f}" for row in ranks.models}
        best = means[ranks.models[0].model]
        entries = [(means.get(model, "n/a"), means.get(model) == best) for model in models]
        lines += [r"\midrule", _latex_row(["Mean rank", ""], entries)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""]).encode()


def _models(views: list[View], ranks: Ranks | None) -> list[str]:
    """Best first."""
    ranked = [row.model for row in ranks.models] if ranks else views[0].standing
    return list(dict.fromkeys([*ranked, *views[0].board]))


def _scores(view: View) -> dict[str, float | None]:
    if view.rests_on_holdout:
        return {model: own.score for model, own in view.holdout.items()}
    return {model: own.mean for model, own in view.ranked.items()}


def _entries(view: View, models: list[str]) -> list[tuple[str, bool]]:
    """Each score as text, and whether it is the best to the digits that are shown."""
    texts = {model: view.number(score) for model, score in _scores(view).items()}
    best = texts.get(view.recommendation.best or "")
    texts = dict.fromkeys(view.seen, "n/a") | texts
    return [(text := texts.get(model, "failed"), text == best) for model in models]


def _latex_row(labels: list[str], entries: list[tuple[str, bool]]) -> str:
    """`labels` are LaTeX already."""
    cells = [
        rf"\textbf{{{_as_latex(text)}}}" if best else _as_latex(text) for text, best in entries
    ]
    return " & ".join(labels + cells) + r" \\"


def _as_latex(text: str) -> str:
    escaped = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split()).translate(_LATEX)
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # two of these would fuse into one sign
