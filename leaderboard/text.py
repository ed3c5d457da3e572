"""Text helpers: sanitizing input from files and users, and formatting output."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby

_UNPRINTABLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x1f\x7f-\xa0\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def clean(value: object, limit: int = 300) -> str:
    """Return a value as one printable line, without terminal escapes, direction overrides or lone surrogates."""
    return _UNPRINTABLE.sub(" ", str(value)[:limit]).strip()


@lru_cache(maxsize=4096)
def slug(name: str) -> str:
    """Return a name in lower case with `_` for punctuation, so that `MMLU-Pro` and `mmlu_pro` are equal."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def digest(content: str | bytes, length: int = 16) -> str:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:length]


def listing(names: Iterable[str], most: int = 8) -> str:
    """Join names as `a, b and c`. Names beyond the first `most` are replaced by a count."""
    items = list(names)
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def ordinal(number: int) -> str:
    ending = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{ending}"


def runs_of(numbers: Iterable[int]) -> str:
    """Format ascending numbers as ranges, such as `1, 4–7, 9`."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def points(value: float | None, signed: bool = False) -> str:
    if value is None or value != value:  # NaN, from a frame
        return "–"
    return f"{value:+z.2f}" if signed else f"{value:z.2f}"


def markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Iterable[int] = (0,)) -> str:
    """Return a Markdown table with its cells escaped. Columns are right-aligned, except those in `left`."""
    text_columns = set(left)
    rule = [":--" if i in text_columns else "--:" for i in range(len(header))]
    lines = [map(markdown, header), rule, *(map(markdown, row) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def guarded(cell: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would run as a formula. Our readers remove it again."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"'*[-=+@]", cell) else cell
