import io

from rich.console import Console

from harness.commands import progress as bars


def shown(**options):
    console = Console(file=io.StringIO(), force_jupyter=False, **options)
    with bars.progress(console, count=3, work=4) as tally:
        tally.advance(1)
    return console.file.getvalue()


def test_a_terminal_gets_a_bar_and_a_log_a_line_now_and_then(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    assert all(part in shown(force_terminal=True) for part in ("━", "1 of 3 jobs, about 0:0"))
    assert shown(force_terminal=True, quiet=True) == shown(force_terminal=False) == ""
    monkeypatch.setattr(bars, "_LOG_SECONDS", -1)
    assert shown(force_terminal=False).splitlines()[-1].startswith("1 of 3 jobs, about")
