"""A table laid out for a terminal. Rich measures and wraps the texts; its own tables are too slow for long reports."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.control import strip_control_codes
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from leaderboard.present.blocks import Table

_LONGEST_FIGURE = 18
"""A right-aligned column with a longer text than this holds words, which may be wrapped."""
_NARROWEST_WRAPPED = 18
_GAP = "  "
_BOLD = Style(bold=True)


class _Column(NamedTuple):
    texts: list[str]
    """The title, and then each row's cell. A cell's note is on a second line."""
    is_left_aligned: bool
    full_width: int
    least_width: int


def print_table(console: Console, table: Table) -> None:
    """Print a table. One that is too wide for the terminal comes in parts, and each part repeats the rows' names."""
    columns = [_column(table, at) for at in range(len(table.header))]
    naming = min(table.left, default=0) + 1
    for number, part in enumerate(_parts(columns[:naming], columns[naming:], console.width)):
        if number:
            console.line()
        widths = _fitted_widths(part, console.width)
        header, *rows = _laid_out(console, part, widths)
        rule = ("-" if console.options.ascii_only else "─") * _total(widths)
        segments = [Segment(header, _BOLD), Segment.line(), Segment(rule), Segment.line()]
        for text, row in zip(rows, table.rows, strict=True):
            segments += [Segment(text, None if row.role == "plain" else _BOLD), Segment.line()]
        console.print(Segments(segments), crop=False)


def _column(table: Table, at: int) -> _Column:
    title = table.header[at]
    cells = [row.cells[at] for row in table.rows]
    texts = [title]
    for cell in cells:
        texts.append(f"{cell.text}\n{cell.note}".strip("\n") if cell.note else cell.text)
    full_width = max(map(cell_len, "\n".join(texts).split("\n")))
    longest = max(map(cell_len, [title, *(cell.text for cell in cells)]))
    is_left_aligned = at in table.left
    may_wrap = is_left_aligned or longest > _LONGEST_FIGURE
    least_width = min(full_width, _NARROWEST_WRAPPED) if may_wrap else full_width
    return _Column(texts, is_left_aligned, full_width, least_width)


def _total(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _parts(names: list[_Column], others: list[_Column], room: int) -> Iterator[list[_Column]]:
    """Yield the names with as many of the other columns as fit beside them, until none is left."""
    room -= _total([column.least_width for column in names])
    part: list[_Column] = []
    taken = 0
    for column in others:
        needed = column.least_width + len(_GAP)
        if part and taken + needed > room:
            yield names + part
            part, taken = [], 0
        part.append(column)
        taken += needed
    yield names + part


def _fitted_widths(columns: list[_Column], room: int) -> list[int]:
    """Return the columns' widths, after narrowing the widest of those that may wrap until all fit."""
    widths = [column.full_width for column in columns]
    for _ in range(_total(widths) - room):
        narrowable = [at for at, column in enumerate(columns) if widths[at] > column.least_width]
        if not narrowable:
            break
        widths[max(narrowable, key=widths.__getitem__)] -= 1
    return widths


def _laid_out(console: Console, columns: list[_Column], widths: list[int]) -> Iterator[str]:
    """Yield the text of the header and of each row, which may have several lines."""
    padded_columns = []
    for column, width in zip(columns, widths, strict=True):
        padded_columns.append([_padded_lines(console, text, column, width) for text in column.texts])
    blanks = [" " * width for width in widths]
    for cells in zip(*padded_columns, strict=True):
        lines = []
        for pieces in zip_longest(*cells):
            filled = [piece or blank for piece, blank in zip(pieces, blanks, strict=True)]
            lines.append(_GAP.join(filled).rstrip())
        yield strip_control_codes("\n".join(lines))


def _padded_lines(console: Console, text: str, column: _Column, width: int) -> list[str]:
    if width < column.full_width:
        lines = [line.plain.rstrip() for line in Text(text).wrap(console, width, overflow="fold")]
    else:
        lines = text.split("\n")
    padded = []
    for line in lines:
        padding = " " * (width - cell_len(line))
        padded.append(line + padding if column.is_left_aligned else padding + line)
    return padded
