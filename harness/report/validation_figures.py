"""The pictures of the back-test and of the fairness view."""

from matplotlib.ticker import PercentFormatter

from harness.analysis.validation import BackTest, Fairness
from harness.report.drawing import Panel, drawing
from harness.report.figures import GUIDE, label_across, named_rows, new_panel, short
from harness.report.view import View


@drawing
def back_tests(view: View, tests: list[BackTest]) -> list[Panel]:
    panels = [new_panel() for _ in tests]
    top = 1.05 * max(max(g.predicted, g.high) for test in tests for g in test.grades)
    for panel, test in zip(panels, tests, strict=True):
        colour, predicted = view.colours[test.model], [g.predicted for g in test.grades]
        ends = [g.low for g in test.grades], [g.high for g in test.grades]
        panel.vlines(predicted, *ends, color=colour)
        panel.plot(predicted, [g.observed for g in test.grades], "o", color=colour)
        panel.axline((0, 0), slope=1, **GUIDE)
        panel.set(title=short(test.model), xlabel="predicted", ylabel="observed")
        panel.set(xlim=(0, top), ylim=(0, top))
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
    return panels


@drawing
def acceptance_by_group(view: View, records: list[Fairness]) -> list[Panel]:
    panel = named_rows([group.level for group in records[0].groups], 24)
    for place, record in enumerate(records):
        colour, offset = view.colours[record.model], 0.3 * (place - (len(records) - 1) / 2)
        for row, group in enumerate(record.groups):
            assert group.accepted
            if group.accepted.low is not None:
                panel.hlines(row + offset, group.accepted.low, group.accepted.high, color=colour)
            panel.plot(group.accepted.value, row + offset, "o", color=colour)
    panel.axvline(records[0].acceptance, **GUIDE)
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    label_across(panel, f"accepted, by {short(records[0].column)}")
    return [panel]
