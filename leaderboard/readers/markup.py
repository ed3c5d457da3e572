"""The tables in Markdown or HTML, as cells of plain text.

markdown-it turns Markdown into HTML, and one HTML parser reads both. So comments, code blocks, links, emphasis,
footnote marks and merged cells are each dealt with in one place.
"""

import re
from dataclasses import dataclass, field
from functools import cache
from html.parser import HTMLParser
from typing import TYPE_CHECKING

from leaderboard.readers.decode import natural, require_size

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

Rows = list[tuple[int, list[str]]]
"""Each row's line number and cells."""

_HAS_MARKUP = re.compile(r"[\\`*\[<&~]|(?<![\w/.-])_")
"""An underscore inside a name is not markup, although Markdown would slant part of `acme/_Top_`."""
_NAME = re.compile(r"(?<![\w./-])[^\W_][\w.-]{0,200}/[\w./-]{1,300}+(?!\\)")
"""A model's name, whose underscores are its own even in bold or in a link."""
_FOOTNOTE_NUMBER = re.compile(r"[\[(]?(\d{1,2}|[a-z])([, ]+\d{1,2})*[\])]?")
_BLOCKS = {"br", "p", "div", "li", "summary", "caption", "h1", "h2", "h3", "h4", "h5", "h6"}


@dataclass
class MarkedTable:
    rows: Rows
    above: list[str] = field(default_factory=list)
    """The lines of text since the previous table. A heading starts with `#`."""
    below: list[str] = field(default_factory=list)
    """The lines up to the next table, which hold its footnotes."""


def tables(text: str) -> list[MarkedTable]:
    """Return the tables in the text. Cells keep their line breaks, and rows are not padded or cut to the header."""
    parser, lines = _Parser(), text.split("\n")
    heading, in_table = "", False
    for token in _markdown().parse(text):
        first = token.map[0] + 1 if token.map else 0
        if token.type in ("table_open", "table_close"):
            in_table = token.type == "table_open"
            parser.start_table() if in_table else None
        elif token.type == "tr_open":
            parser.add_row(first, [cell_text(cell) for cell in pipe_cells(lines[first - 1].lstrip("> "))])
        elif token.type in ("heading_open", "heading_close"):
            heading = "<h1>" if token.type == "heading_open" else ""
        elif token.type == "html_block" or (token.type == "inline" and not in_table):
            html = token.content if token.type == "html_block" else _markdown().renderInline(token.content)
            for number, line in enumerate(f"{heading}{html}".split("\n"), first):
                parser.line = number
                parser.feed(f"{line}\n")
    parser.close()
    return [table for table in parser.tables if table.rows]


def cell_text(markdown: str) -> str:
    """Return the text that a cell of a Markdown table shows."""
    if not _HAS_MARKUP.search(markdown):
        return markdown.strip()
    if "`" not in markdown:
        markdown = _NAME.sub(lambda name: name[0].replace("_", r"\_"), markdown)
    parser = _Parser()
    parser.feed(f"<table><tr><td>{_markdown().renderInline(markdown.strip())}</table>")
    return parser.tables[0].rows[0][1][0] if parser.tables[0].rows[0][1] else ""


def pipe_cells(line: str) -> list[str]:
    """Split a row at its bars. The outer ones are optional."""
    cells = [cell.replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line.strip())]
    return cells[not cells[0] : len(cells) - (not cells[-1])]


def is_rule(line: str) -> bool:
    """Return whether a line only draws a table's border."""
    return bool(line.strip() and re.fullmatch(r"[-=+:|─━\s]+", line))


@cache
def _markdown() -> "MarkdownIt":
    """Return the Markdown parser. Indented code blocks are off, because pasted tables are often indented."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("code")


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.line = 0
        self.tables: list[MarkedTable] = []
        self._lines: list[str] = []
        """The text since the last table."""
        self._text = ""
        """The text of the current cell, or else of the current line."""
        self._in_table = self._in_cell = False
        self._spans = (1, 1)
        self._above: dict[int, tuple[str, int]] = {}
        """By column, the text of a cell that spans rows, and the last row that it covers."""
        self._raised: list[int] = []
        """Where each open superscript starts in `_text`."""
        self._cells = 0

    def start_table(self) -> None:
        self._end_line()
        self.tables.append(MarkedTable([], self._lines))
        self._lines, self._above = self.tables[-1].below, {}

    def add_row(self, line: int, cells: list[str]) -> None:
        self.tables[-1].rows.append((line, cells))
        self._count(len(cells))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("table", "tr", "td", "th", "tbody", "tfoot"):
            self._end_cell(ends_row=tag not in ("td", "th"))
        if tag == "table":
            self.start_table()
            self._in_table = True
        elif tag in ("tbody", "tfoot"):
            self._above = {}
        elif tag == "tr" and self._in_table:
            self.add_row(self.line, [])
        elif tag in ("td", "th") and self._in_table and self.tables[-1].rows:
            spans = {key: min(natural(value) or 1, 1000) for key, value in attrs}
            self._text, self._in_cell, self._spans = "", True, (spans.get("colspan", 1), spans.get("rowspan", 1))
        elif tag in ("sup", "sub", "small"):
            self._raised += [len(self._text)] if tag == "sup" else []
            self._text += " "
        elif tag in _BLOCKS and self._in_cell:
            self._text += "\n"
        elif tag in _BLOCKS:
            self._end_line()
            self._text = "# " if tag[0] == "h" else ""

    def handle_endtag(self, tag: str) -> None:
        if tag in ("table", "tr", "td", "th"):
            self._end_cell(ends_row=tag in ("table", "tr"))
            self._in_table &= tag != "table"
        elif tag == "sup" and self._raised:
            start = self._raised.pop()
            if self._text[:start].strip() and _FOOTNOTE_NUMBER.fullmatch(self._text[start:].strip()):
                self._text = self._text[:start]

    def handle_data(self, data: str) -> None:
        self._text += data.replace("\n", " ")
        if data.endswith("\n") and not self._in_cell:
            self._end_line()

    def _end_line(self) -> None:
        """Finish the current line.

        One with `|` becomes a row even if it is not valid Markdown, as after a blank line.
        """
        text, self._text = " ".join(self._text.split()), ""
        if not text.strip("# ") or is_rule(text):
            return
        if self._in_table:  # a caption
            self.tables[-1].above.append(text)
        elif (
            "|" not in text
            or re.match(r"# [^|]", text)
            or len(cells := [cell.strip() for cell in pipe_cells(text)]) < 2
        ):
            self._lines.append(text)
        else:
            last = self.tables[-1].rows if self.tables else []
            if not last or (self._lines and len(cells) != len(last[0][1])):
                self.start_table()
            self.tables[-1].rows += [(0, [line]) for line in self._lines]
            self._lines.clear()
            self.add_row(self.line, cells)

    def _end_cell(self, ends_row: bool) -> None:
        if not (self._in_table and (rows := self.tables[-1].rows)):
            return
        row, (columns, height) = rows[-1][1], self._spans
        before = len(row)
        while (self._in_cell or ends_row) and (above := self._above.get(len(row))) and above[1] >= len(rows):
            row.append(above[0])
        if self._in_cell:
            lines = (" ".join(line.split()) for line in re.sub(r"\[\^[^\]]{1,20}\]", "", self._text).split("\n"))
            text = "\n".join(filter(None, lines))
            self._above |= dict.fromkeys(range(len(row), len(row) + columns), (text, len(rows) + height - 1))
            row += [text] * columns
            self._text, self._in_cell, self._raised = "", False, []
        self._count(len(row) - before)

    def _count(self, cells: int) -> None:
        self._cells += cells
        require_size(len(self.tables[-1].rows), self._cells)
