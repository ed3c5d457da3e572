"""The interface through which views, analyses and the page read a board. The DuckDB snapshot implements it."""

import difflib
import re
from typing import Protocol

import numpy as np

from leaderboard.analysis.standings import Standings
from leaderboard.errors import LeaderboardError
from leaderboard.harness.calls import BITS
from leaderboard.records import Answers
from leaderboard.scoring.entries import Entry
from leaderboard.suites import Suites
from leaderboard.text import clean, listing


class BoardReader(Protocol):
    suites: Suites

    def standings(self, suite: str) -> Standings: ...

    def entry(self, suite: str, entry_id: str) -> Entry: ...

    def answer_sets(self, entry: Entry) -> list[Answers]: ...


class NoEntry(LeaderboardError):
    """Raised when a name matches no entry. An ambiguous name raises a plain LeaderboardError."""


def no_such_entry(entry_id: str) -> NoEntry:
    return NoEntry(f"The entry '{clean(entry_id, 40)}' is not on this board; it may have been removed.")


def find_entry(source: BoardReader, suite: str, name: str, *, exactly: bool = False) -> Entry:
    """Return the entry with this id or name. The organisation may be left out.

    `SERIES@STEP` is a checkpoint, and `NAME@4bit` is the model at that precision. A name that a source has at
    several reasoning efforts means the best-ranked one, unless the entry must be named `exactly`.
    """
    standings, wanted = source.standings(suite), name.strip().casefold()
    matches, ids = matching_rows(standings, wanted), standings.columns["id"]
    are_efforts = standings.has_efforts and all(standings.columns["source_id"][matches])
    if len(matches) > 1 and are_efforts and not exactly:
        matches = [at for at in standings.rankings.official.order.tolist() if at in matches][:1]
    if len(matches) == 1:
        return source.entry(suite, ids[matches[0]])
    if matches:
        lines = [f"  {ids[at]}  {standings.labels[at]}  {standings.labels.set_up(at)}" for at in matches[:20]]
        fix = "Give one of these ids" if "@" in name or are_efforts else "Give NAME@PRECISION, or one of these ids"
        raise LeaderboardError("\n".join([f"'{clean(name)}' is {len(matches)} entries. {fix}:", *lines]))
    hint = _where_to_look(source, suite, wanted)
    raise NoEntry(f"No entry of {standings.suite.name} has the id or name '{clean(name)}'. {hint}")


def _where_to_look(source: BoardReader, suite: str, wanted: str) -> str:
    """Return a hint for a name that a suite lacks: the suites that have it, or else similar names."""
    elsewhere = [key for key in source.suites if key != suite and matching_rows(source.standings(key), wanted)]
    if elsewhere:
        return f"It is in {listing(sorted(elsewhere))}: choose that suite (--suite)."
    standings = source.standings(suite)
    labels = [label.casefold() for label in standings.labels]
    near = [at for at in standings.rankings.official.order.tolist() if wanted and wanted in labels[at]][:5]
    if not near:
        near = [labels.index(label) for label in difflib.get_close_matches(wanted[:100], labels[:10_000], 3, 0.7)]
    names = listing(dict.fromkeys(standings.labels[at] for at in near))
    return f"Near it: {names}." if names else "Search for its name first."


def matching_rows(standings: Standings, wanted: str) -> list[int]:
    """Return the positions of the rows with this id or name. `wanted` must be in lower case."""
    if wanted in standings.positions:
        return [standings.positions[wanted]]
    if checkpoint := re.fullmatch(r"(.+)@([0-9]{1,12})", wanted):
        series = standings.columns["series"]
        at_step = np.flatnonzero(standings.columns["step"] == int(checkpoint[2])).tolist()
        named = re.compile(rf"(.*/)?{re.escape(checkpoint[1])}(~\w+)?")
        if rows := [at for at in at_step if named.fullmatch(f"{series[at]}".casefold())]:
            return rows
    name, _, precision = wanted.rpartition("@")
    if precision in BITS and (rows := matching_rows(standings, name)):
        return [at for at in rows if standings.columns["precision"][at] == precision]
    labels = [label.casefold() for label in standings.labels]
    return (
        [at for at, label in enumerate(labels) if label == wanted]
        or standings.models.named(wanted)
        or [at for at, label in enumerate(labels) if label.endswith(f"/{wanted}")]
    )
