"""Tables in a real terminal of 80 columns."""

import io
import os
import pty
import re
import subprocess

from harness import COMMAND
from rich.console import Console

from leaderboard import Board
from leaderboard.present.blocks import Cell, Table, row
from leaderboard.present.terminal_table import print_table


def on_80_columns(*arguments):
    screen, terminal = pty.openpty()
    environment = os.environ | {"COLUMNS": "80", "TERM": "xterm", "NO_COLOR": "1"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=terminal, stderr=subprocess.DEVNULL, env=environment):
        os.close(terminal)
        chunks = []
        try:
            while chunk := os.read(screen, 65536):
                chunks.append(chunk)
        except OSError:  # how Linux says that the command has ended
            pass
    os.close(screen)
    return re.sub(r"\x1b\[[0-9;]*m", "", b"".join(chunks).decode()).splitlines()


def test_a_wide_table_keeps_every_figure_whole_beside_its_name(board, home):
    lines = on_80_columns("correlate", "--suite", "independent")
    shown = [figure for line in lines if line.startswith("mock_aime ") for figure in re.findall(r"\d\.\d+", line)]
    expected = Board(home).correlate(suite="independent")["mock_aime"].dropna()
    assert shown == [f"{r:.2f}" for r in expected]
    assert max(map(len, lines)) <= 80


def test_a_name_is_not_squeezed_to_a_few_letters(board):
    lines = on_80_columns("list", "--limit", "1")
    assert any("MaziyarPanahi/calm" in line and "52.08" in line for line in lines)
    assert any("MaziyarPanahi/calm" in line and "70.03" in line for line in lines)


def printed(table, width, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    print_table(Console(file=stream, width=width), table)
    stream.seek(0)
    return stream.read().splitlines()


def test_names_wrap_and_figures_stay_aligned_beside_wide_characters_and_notes():
    rows = [row("模型", "1.00"), row("acme/a-name-too-long-for-the-line", Cell("12.50", note="± 0.25"))]
    assert printed(Table(["Model", "Score"], rows), 28) == [
        "Model                  Score",
        "────────────────────────────",
        "模型                    1.00",
        "acme/a-name-too-long   12.50",
        "-for-the-line         ± 0.25",
    ]


def test_a_console_without_unicode_gets_a_plain_rule():
    assert printed(Table(["Model", "Score"], [row("m", "1.00")]), 80, "cp1252")[1] == "-" * 12
