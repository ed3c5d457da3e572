"""A view: the search, filters, weights and sort for a board. The page, exports, the CLI and the API all use it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from leaderboard.analysis.query.columns import columns
from leaderboard.analysis.query.filters import BOUNDS, FILTERS, FIXED_OPTIONS
from leaderboard.analysis.query.memory import BITS
from leaderboard.analysis.query.search import DATE, MAX_LENGTH, NUMBER, SPELLINGS
from leaderboard.errors import LeaderboardError
from leaderboard.suites import Suite, Suites
from leaderboard.text import clean, listing

MAX_PINS = 6
FOLDS = ("all", "best", "latest")
FILTER_KEYS = (*FILTERS, "min_params", "max_params", "vram", "bits", *BOUNDS, "fold")


@dataclass(frozen=True)
class View:
    suite: str
    search: str
    filters: dict[str, tuple[str, ...]]
    min_params: float | None
    max_params: float | None
    vram: float | None
    """The GPU memory in GB that a model must fit in, at `bits` bits per weight."""
    bits: int
    bounds: dict[str, str]
    fold: str
    """Which row represents each series, or each model's efforts: `best` or `latest`. Empty to show every row."""
    weights: dict[str, float]
    """The weight of every benchmark in the suite."""
    sort: str
    descending: bool
    columns: tuple[str, ...]
    pins: tuple[str, ...]
    raw: bool

    @staticmethod
    def query(suite: str, search: str, sort: str, weights: object, filters: object) -> dict[str, str]:
        """Convert the arguments of the CLI and the APIs to URL parameters. Raise on an unknown filter."""
        if isinstance(weights, Mapping):
            weights = ",".join(f"{key}={weight}" for key, weight in weights.items())
        filters = filters or {}
        if not isinstance(filters, Mapping):
            raise LeaderboardError('Give the filters as a dictionary, such as {"type": "chat,merge"}.')
        chosen = {_one_of(key, FILTER_KEYS, "filter"): str(value) for key, value in filters.items()}
        return chosen | {"suite": suite, "q": str(search or ""), "sort": str(sort or ""), "weights": str(weights or "")}

    @classmethod
    def parse(cls, query: Mapping[str, str], suites: Suites) -> "View":
        """Parse a view from the URL parameters that docs/table.md lists. Other parameters are ignored."""
        suite = suites[query.get("suite") or suites.default]
        if len(query.get("q", "")) > MAX_LENGTH:
            raise LeaderboardError(f"The search is over the limit of {MAX_LENGTH} characters. Shorten it.")
        raw = _one_of(query.get("scale") or "normalized", ("normalized", "raw"), "scale") == "raw"
        sort, descending = _sort(query.get("sort") or "rank", suite, raw)
        filters = _filters(query)
        pins = _list(query.get("pins", ""))
        if len(pins) > MAX_PINS:
            raise LeaderboardError(f"At most {MAX_PINS} rows can be pinned.")
        return cls(
            suite=suite.key,
            search=query.get("q", ""),
            filters=filters,
            min_params=_limit(query, "min_params"),
            max_params=_limit(query, "max_params"),
            vram=_limit(query, "vram"),
            bits=int(_one_of(query.get("bits") or str(BITS[0]), tuple(map(str, BITS)), "number of bits")),
            bounds={key: _bound(key, query[key]) for key in BOUNDS if query.get(key)},
            fold=_one_of(query.get("fold") or "all", FOLDS, "fold").removeprefix("all"),
            weights=_weights(query.get("weights", ""), suite),
            sort=sort,
            descending=descending,
            columns=_columns(query, suite),
            pins=pins,
            raw=raw,
        )


def _sort(text: str, suite: Suite, raw: bool) -> tuple[str, bool]:
    """Return the column of `NAME` or `NAME:asc`, and whether it is sorted downwards. By default the best come first."""
    known = columns(suite)
    name, _, direction = text.partition(":")
    if name == "rank" and not suite.bounded:  # a board of perplexities has no rank
        name = next(iter(suite.benchmarks))
    key = name.lower()
    if benchmark := suite.find(name):
        key = benchmark.key
    elif key not in known:
        topic = suite.find_topic(name)
        key = topic.key if topic else SPELLINGS.get(key, key)
    _one_of(key, tuple(known), "column")
    if direction:
        return key, _one_of(direction, ("asc", "desc"), "direction") == "desc"
    return key, known[f"{key}_raw" if raw and key in suite.bounded else key].descending


def _filters(query: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    filters = {key: _list(query[key]) for key in FILTERS if query.get(key)}
    for key in filters.keys() & FIXED_OPTIONS.keys():
        for value in filters[key]:
            _one_of(value, FIXED_OPTIONS[key], key)
    return filters


def _columns(query: Mapping[str, str], suite: Suite) -> tuple[str, ...]:
    known = columns(suite)
    if "columns" not in query:
        return tuple(key for key, column in known.items() if column.shown)
    return tuple(_one_of(key, tuple(known), "column") for key in _list(query["columns"]))


def _limit(query: Mapping[str, str], key: str) -> float | None:
    return _amount(query[key], key) if query.get(key) else None


def _weights(text: str, suite: Suite) -> dict[str, float]:
    weights = dict(suite.weights)
    for pair in _list(text):
        name, _, value = pair.replace(":", "=").partition("=")
        benchmark = suite.find(name)
        key = _one_of(benchmark.key if benchmark else name, tuple(weights), "benchmark")
        weights[key] = _amount(value, f"The weight of {key}")
        if weights[key] and key not in suite.bounded:
            raise LeaderboardError(f"{suite.label(key)} is unbounded, so it cannot be part of an average.")
    if suite.bounded and not any(weights.values()):
        raise LeaderboardError("All weights are 0, which leaves nothing to average. Raise at least one.")
    return weights


def _bound(key: str, text: str) -> str:
    if not re.fullmatch(DATE if BOUNDS[key].column == "released" else NUMBER, text, re.ASCII):
        raise LeaderboardError(f"{key} must be like {BOUNDS[key].example}, not '{clean(text, 40)}'.")
    return text


def _list(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (clean(item, 300) for item in text.split(",")))))


def _one_of(value: str, known: tuple[str, ...], what: str) -> str:
    if value not in known:
        raise LeaderboardError(f"There is no {what} '{clean(value, 40)}'. Choose from {listing(known, 40)}.")
    return value


def _amount(text: str, what: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1e6:
        raise LeaderboardError(f"{what} must be a number from 0 to 1,000,000, not '{clean(text, 40)}'.")
    return value
