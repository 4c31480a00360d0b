"""A few blocks as a piece of Markdown, such as a comment on a pull request."""

from collections.abc import Iterable, Sequence

from harness.report.blocks import Badge, Block, Bullets, Entry, Heading, Paragraph, Table
from harness.report.render import as_markdown_text as escaped


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {escaped(text)}"
        case Paragraph(text, style):
            return f"**{escaped(text)}**" if style == "lead" else escaped(text)
        case Bullets(items):
            return "\n".join(f"- {escaped(item)}" for item in items)
        case Table(header, rows):
            return "\n".join([_row(header), "|" + "---|" * len(header), *map(_row, rows)])
    raise NotImplementedError(type(block).__name__)


def _row(entries: Sequence[Entry]) -> str:
    return f"| {' | '.join(map(_entry, entries))} |"


def _entry(entry: Entry) -> str:
    text = escaped(entry if isinstance(entry, str) else entry.text)
    return f"**{text}**" if isinstance(entry, Badge) else text
