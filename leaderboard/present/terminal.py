"""Blocks as text for a terminal."""

import sys
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from leaderboard.present.blocks import Block, Cause, Commands, Properties, Section, Stats, Table, Text, row

if TYPE_CHECKING:
    from rich.console import Console

_STYLES = {"blocking": "bold red", "warning": "yellow", "note": "dim"}
_TONES = {"plain": "", "strong": "bold", "muted": "dim", "notice": "yellow"}


def show(blocks: Iterable[Block], *, explain: bool = False) -> None:
    for number, block in enumerate(b for b in blocks if explain or not (isinstance(b, Section) and b.is_detail)):
        if number and not isinstance(block, Text):
            line()
        match block:
            case Section():
                line(block.title, "bold")
                show(block.blocks, explain=explain)
            case Table():
                table(block)
            case Properties():
                table(Table(["Property", "Value"], [row(*pair) for pair in block.values.items()], left=(0, 1)))
            case Text():
                line(block.text, _TONES[block.tone])
            case Stats():
                line("\n".join(block.sentences))
            case Cause():
                about = f" ({block.benchmarks})" if block.benchmarks else ""
                line(f"{block.level}: {block.code}{about}", _STYLES[block.level])
                line("\n".join(block.messages))
            case Commands():
                line("\n".join(block.lines), wrap=False)


def line(text: str = "", style: str = "", wrap: bool = True) -> None:
    _console().print(text, style=style, soft_wrap=not wrap)


def table(block: Table) -> None:
    from leaderboard.present.terminal_table import print_table

    print_table(_console(), block)


@cache
def _console() -> "Console":
    from rich.console import Console

    # Do not wrap piped output, so that grep sees whole names.
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 10_000)
