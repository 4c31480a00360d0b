"""Print an answer as text, as Markdown or as JSON."""

import json
from collections.abc import Iterable

from harness.commands.console import make_console, table
from harness.files import plain
from harness.report.blocks import Block, Bullets, Entry, Heading, Paragraph, Table


def show(record: object, blocks: Iterable[Block], form: str) -> None:
    if form == "json":
        print(json.dumps(plain(record), indent=1))
    elif form == "markdown":
        from harness.report.render import as_markdown  # it brings in Matplotlib

        print(as_markdown(blocks), end="")
    else:
        _show_text(blocks)


def _show_text(blocks: Iterable[Block]) -> None:
    console = make_console()
    for block in blocks:
        match block:
            case Heading(text, level):
                console.print("\n" * (level > 2) + text, style="bold")
            case Paragraph(text):
                console.print(text)
            case Bullets(items):
                console.print("\n".join(f"  {item}" for item in items))
            case Table(header, rows):
                shown = table(_texts(header), map(_texts, rows))
                shown.show_edge = False
                console.print(shown, soft_wrap=False)


def _texts(entries: Iterable[Entry]) -> list[str]:
    return [entry if isinstance(entry, str) else entry.text for entry in entries]
