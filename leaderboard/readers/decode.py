"""Bytes to text to JSON, within the documented limits, and loosely typed values to typed ones."""

import gc
import json
import math
import numbers
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from leaderboard.errors import LeaderboardError
from leaderboard.text import clean

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 64
MAX_FILES = 200
MAX_ROWS = 1_000_000
MAX_CELLS = 20_000_000
MAX_TABLE_BYTES = 512 * 2**20
MAX_VALUES = 10_000_000
"""The most values in one JSON text. Once parsed, each can take a hundred bytes."""
MAX_YAML_BYTES = 2**20
MAX_YAML_VALUES = 200_000
_TOO_DEEP = f"it nests deeper than the limit of {MAX_DEPTH} levels, as no results file does."


class NotResults(LeaderboardError):
    """A file that holds no results. Inside a folder, it is skipped instead of refused."""


class Unscored(NotResults):
    """A file in a known format that has no score. Inside a folder, it is skipped with a note that says why."""


class ScaleUnclear(LeaderboardError):
    """A table that does not show whether its scores are raw or normalized."""

    is_vital = True
    """Whether the scores are for the current suite. If so, the whole file is refused, not just this table."""


def to_text(utf8: bytes) -> str:
    try:
        return utf8.decode()
    except UnicodeDecodeError as error:
        raise LeaderboardError(f"byte {error.start:,} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None


def tidied(utf8: bytes) -> bytes:
    """Remove the colour codes, code fences and non-breaking spaces that pasting adds. JSON keeps its spaces."""
    # Looking for one byte is many times faster than a search with a pattern.
    if b"\r" in utf8:
        utf8 = re.sub(rb"\r(?!\n)", b"\n", utf8)
    if b"\x1b" in utf8:
        utf8 = re.sub(rb"\x1b\[[0-9;]*[mK]", b"", utf8)
    if re.match(rb"\s*```", utf8) and utf8.count(b"```") <= 2:  # the start of a file may have only the opening fence
        utf8 = re.sub(rb"```\w*", b"", utf8)
    return utf8 if re.match(rb'\s*[{\["]', utf8) else utf8.replace("\xa0".encode(), b" ")


def to_json(text: str | bytes, first_line: int = 1) -> Any:
    """Parse JSON, given as text or as UTF-8."""
    if _has_too_many_values(text):
        raise LeaderboardError(f"it holds more than the limit of {MAX_VALUES:,} JSON values. Split it.")
    with _garbage_collector_paused():
        value = _parse(text, first_line)
        if _is_too_deep(value):
            raise LeaderboardError(_TOO_DEEP)
    return value


@contextmanager
def _garbage_collector_paused() -> Iterator[None]:
    """Parsed JSON has no cycles, and looking for them as it grows takes longer than the parsing."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _parse(text: str | bytes, first_line: int) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return _parse_leniently(text if isinstance(text, str) else to_text(text), first_line)


def _parse_leniently(text: str, first_line: int) -> Any:
    """Parse with Python's own parser. It is slower than msgspec, but takes NaN and says where a fault is."""
    if re.match(r'\s*"', text):  # members that were copied without their braces
        text = "{" + text.rstrip().removesuffix(",") + "}"
    try:
        return json.loads(text)
    except RecursionError:
        raise LeaderboardError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise LeaderboardError(
            f"not valid JSON ({error.msg.removesuffix(' at')} at line {first_line + error.lineno - 1:,}, column "
            f"{error.colno:,}). It may be cut off or edited: use the file as the tool wrote it."
        ) from None
    except ValueError:
        raise LeaderboardError("it holds a number too long to read. Use the file as the tool wrote it.") from None


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = gc.get_referents(*level)  # the members of each list and dict, found without a loop in Python
        if not level:
            return False
    return any(isinstance(member, dict | list) for member in level)


def to_yaml(text: str) -> Any:
    import yaml

    if len(text) > MAX_YAML_BYTES:
        raise Unscored(f"its YAML is over the limit of {MAX_YAML_BYTES >> 20} MB. Split it.")
    try:
        _require_small_yaml(text)
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # the last three from a bad date or tag
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1:,}" if mark else ""
        raise Unscored(f"not valid YAML{where}. It may be cut off or edited: use the file as it was written.") from None


def _require_small_yaml(text: str) -> None:
    """Raise if YAML is over a limit. An alias counts at its expanded size, since a few can expand to billions."""
    import yaml

    values = 0
    anchor_sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.SafeLoader):
        values += anchor_sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            anchor_sizes[event.anchor] = MAX_YAML_VALUES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before = open_collections.pop()
            anchor_sizes[anchor] = values - values_before
        if len(open_collections) > MAX_DEPTH:
            raise LeaderboardError(_TOO_DEEP)
        if values > MAX_YAML_VALUES:
            raise LeaderboardError(f"it holds more than the limit of {MAX_YAML_VALUES:,} YAML values. Split it.")


def _has_too_many_values(text: str | bytes) -> bool:
    """Return whether JSON text exceeds MAX_VALUES, by counting the commas and brackets outside strings."""
    if len(text) <= MAX_VALUES:
        return False
    data = text.encode(errors="replace") if isinstance(text, str) else text
    if _commas_and_brackets(data) <= MAX_VALUES:  # even with those in strings
        return False
    values = 0
    in_string = False
    open_escape = b""
    for start in range(0, len(data), 2**20):
        block = open_escape + data[start : start + 2**20]
        if b"\\" in block:
            block = block.replace(b"\\\\", b"").replace(b'\\"', b"")
        open_escape = b"\\" if block.endswith(b"\\") else b""
        pieces = block.split(b'"')
        outside_strings = pieces[1::2] if in_string else pieces[::2]
        values += _commas_and_brackets(b"".join(outside_strings))
        if values > MAX_VALUES:
            return True
        quotes = len(pieces) - 1
        if quotes % 2:
            in_string = not in_string
    return False


def _commas_and_brackets(data: bytes) -> int:
    return data.count(b",") + data.count(b"[") + data.count(b"{")


def json_lines(lines: Iterator[str]) -> Iterator[Mapping[str, Any]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield mapping(to_json(line.rstrip(), number))


# The built-in types come first, since isinstance is slow for the abstract ones.
_MAPPINGS = (dict, Mapping)
_NUMBERS = (float, int, str, numbers.Real)


def mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, _MAPPINGS) else {}


def mappings(value: object) -> list[Mapping[str, Any]]:
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, list) else []


def nested(value: object, *keys: str) -> Mapping[str, Any]:
    for key in keys:
        value = mapping(value).get(key)
    return mapping(value)


def finite(value: object) -> float | None:
    """A finite number, also from a string or a NumPy scalar; None for NaN, `N/A` and the like."""
    if value is None or not isinstance(value, _NUMBERS):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def natural(value: object) -> int | None:
    number = finite(value)
    return int(number) if number is not None and 0 <= number < 2**31 else None


def word(value: object) -> str | None:
    if not isinstance(value, str):
        return None
    return clean(value) or None


def require_size(rows: int, cells: int) -> None:
    for size, limit, unit in ((rows, MAX_ROWS, "rows"), (cells, MAX_CELLS, "cells")):
        if size > limit:
            raise LeaderboardError(f"it has more than the limit of {limit:,} {unit}. Split it.")
