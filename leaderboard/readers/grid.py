"""Any table as rows of text: CSV, TSV, Markdown, Parquet or a JSON list, however it was saved."""

import csv
import io
import itertools
import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leaderboard.errors import LeaderboardError
from leaderboard.readers.decode import MAX_BYTES, MAX_ROWS, mapping
from leaderboard.text import clean, slug

MODEL_COLUMNS = ("fullname", "model_name", "model", "model_id", "models", "name")
_EMPTY = {"", "-", "–", "—", "n/a", "na", "nan", "none", "null", "?", "#n/a"}
_TOO_LONG = f"it has more than the limit of {MAX_ROWS:,} rows. Split it."


@dataclass(frozen=True, slots=True)
class Row:
    grid: "Grid"
    line: int
    cells: list[str]

    def __getitem__(self, column: str | None) -> str:
        at = self.grid.columns.get(column or "", len(self.cells))
        return self.cells[at].strip() if at < len(self.cells) else ""

    def number(self, column: str | None) -> float | None:
        """The cell's number as written, whatever its decimal mark; a `%` or `± 0.3` is dropped."""
        cell = self[column]
        try:
            value = float(cell)
        except ValueError:
            if cell.lower() in _EMPTY:
                return None
            digits = re.sub(r"[\s%]", "", re.split(r"±|\+/-| [(\[]", cell)[0]).replace("−", "-")
            decimal_comma = digits.rfind(",") > digits.rfind(".")
            try:
                value = float(digits.replace(".", "").replace(",", ".") if decimal_comma else digits.replace(",", ""))
            except ValueError:
                raise self.mistake(column, "is not a number. Correct it or leave the cell empty") from None
        return value if math.isfinite(value) else None

    def whole(self, column: str | None) -> int | None:
        """A count, where `1,234` and `1.234` can only be thousands."""
        if re.fullmatch(r"\d{1,3}([., ]\d{3}){1,2}", self[column]):
            return int(re.sub(r"\D", "", self[column]))
        value = self.number(column)
        return int(value) if value is not None and 0 <= value < 2**31 else None

    def flag(self, column: str | None) -> bool | None:
        cell = self[column].lower()
        if cell in _EMPTY:
            return None
        if cell not in ("true", "yes", "y", "1", "1.0", "false", "no", "n", "0", "0.0"):
            raise self.mistake(column, "is neither TRUE nor FALSE. Correct it or leave the cell empty")
        return cell[0] in "ty1"

    def mistake(self, column: str | None, problem: str) -> LeaderboardError:
        where = f"line {self.line:,}, column '{self.grid.title(column or '')}'"
        return LeaderboardError(f"{where}: '{clean(self[column], 40)}' {problem}.")


class Grid:
    """A header and its rows. Columns are asked for by the slug of their header."""

    def __init__(self, header: list[str], rows: Iterable[tuple[int, list[str]]], preamble: str = "") -> None:
        self.header = header
        self.preamble = preamble
        self.columns: dict[str, int] = {}
        for at, title in enumerate(header):
            if slug(title) and self.columns.setdefault(slug(title), at) != at:
                raise LeaderboardError(f"it has two columns named '{clean(title)}'. Rename or delete one.")
        self.month_first: dict[str | None, bool] = {}  # by date column, once it has been worked out
        self.rows: list[Row] = []
        for line, cells in rows:
            if len(self.rows) == MAX_ROWS:
                raise LeaderboardError(_TOO_LONG)
            if "".join(cells).strip() and cells != header:
                self.rows.append(Row(self, line, cells))

    def first(self, *names: str) -> str | None:
        return next((name for name in names if name in self.columns), None)

    def title(self, column: str) -> str:
        return clean(self.header[self.columns[column]], 60) if column in self.columns else column

    def model_rows(self, whole: bool = False) -> list[Row]:
        """The rows that hold data, without footnotes. With `whole`, a short row is an error too."""
        rows = [row for row in self.rows if "".join(row.cells[1:]).strip()]
        for row in rows:
            if "".join(row.cells[len(self.header) :]).strip() or (whole and len(row.cells) < len(self.header)):
                raise LeaderboardError(
                    f"line {row.line:,} has {len(row.cells)} cells under {len(self.header)} headers. "
                    "The file may be cut off, or a cell holds an unquoted separator."
                )
        if not rows:
            raise LeaderboardError("the table has a header and no rows. Save it again with its rows.")
        return rows


def from_text(text: str) -> Grid | None:
    """The table in `text`, found by its header, which titles or a log may precede."""
    top = list(itertools.islice(io.StringIO(text[:2_000_000], newline=None), 5000))
    headers = [
        (len(set(map(slug, cells)) - {""}), -at, separator)
        for at, line in enumerate(top)
        if re.search("model|name|tasks?", line[:2000], re.IGNORECASE)
        for separator in ",;\t|"
        if separator in line and _is_header(cells := next(_split([line], separator), (0, []))[1])
    ]
    if not headers:
        return None
    if text.count("\n") > MAX_ROWS + len(top):
        raise LeaderboardError(_TOO_LONG)
    _, start, separator = max(headers)
    lines = itertools.islice(io.StringIO(text, newline=None), -start, None)
    rows = ((line - start, cells) for line, cells in _split(lines, separator))
    return Grid(next(rows)[1], rows, preamble="".join(top[:-start]))


def from_objects(items: list[Any]) -> Grid:
    """JSON objects as rows, with nested keys joined: `model.name` is `model_name`."""
    rows = [dict(_flatten(mapping(item))) for item in items]
    header = list(dict.fromkeys(key for row in rows for key in row))
    if len(header) > 2000:
        raise LeaderboardError("its objects have more than 2,000 different keys, so it is not a table of scores.")
    return Grid(header, ((n, [row.get(key, "") for key in header]) for n, row in enumerate(rows, 1)))


def from_parquet(data: bytes) -> Grid:
    import duckdb

    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as db:
        path = Path(folder, "table.parquet")
        path.write_bytes(data)
        try:
            table = db.read_parquet(str(path))
            if len(table) > MAX_ROWS:
                raise LeaderboardError(_TOO_LONG)
            cells = table.project("coalesce(COLUMNS(*)::VARCHAR, '')")
            if sum(n or 0 for n in cells.aggregate("sum(strlen(COLUMNS(*)) + 1)").fetchall()[0]) > MAX_BYTES:
                raise LeaderboardError(f"unpacked, it is over the limit of {MAX_BYTES >> 20} MB. Split it.")
            return Grid(table.columns, enumerate(map(list, cells.fetchall()), 1))
        except (duckdb.Error, UnicodeDecodeError):
            raise LeaderboardError("this Parquet file is damaged or cut off. Download it again.") from None


def _is_header(cells: list[str]) -> bool:
    names = set(map(slug, cells)) - {""}
    return len(names) > 1 and (not names.isdisjoint(MODEL_COLUMNS) or {"metric", "value"} <= names)


def _split(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator == "|":
        for number, line in enumerate(lines, 1):
            if "|" in line and not re.fullmatch(r"[-:|\s]+", line):
                yield number, [_plain(cell) for cell in re.findall(r"((?:\\.|[^|])*)\|", _framed(line))]
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise LeaderboardError(f"not readable as a table ({error}). Look for an unclosed quote.") from None


def _framed(line: str) -> str:
    """A Markdown row with a bar after each cell, and none before the first."""
    line = line.strip().removeprefix("|")
    return line if line.endswith("|") else line + "|"


def _plain(cell: str) -> str:
    """A Markdown cell without its link, emphasis and escapes."""
    cell = re.sub(r"^\[([^\]]*)\]\(.*\)$", r"\1", cell.strip())
    return re.sub(r"\\(\W|_)|\*\*|`", lambda found: found[1] or "", cell)


def _flatten(item: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in item.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, "" if key == "benchmarks" else f"{prefix}{key}_")
        elif value is not None:
            yield clean(prefix + key), str(value)
