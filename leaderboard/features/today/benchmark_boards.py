"""The Hub's benchmark boards, each of which gathers one benchmark's results from models' repositories."""

from collections.abc import Sequence
from datetime import date
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from leaderboard.errors import LeaderboardError
from leaderboard.hub import Hub, HubError
from leaderboard.model import HUB_ID, Model
from leaderboard.named_sizes import plain_size_in_name
from leaderboard.readers import Progress
from leaderboard.records import LINK, CitedScore, Evidence, Provenance
from leaderboard.suites import Suite
from leaderboard.suites.benchmark import HubBenchmark
from leaderboard.text import clean, count


class _Source(msgspec.Struct):
    url: str | None = None


class _Row(msgspec.Struct, rename={"model": "modelId", "pull_request": "pullRequest"}):
    model: str
    value: float
    filename: str = ""
    verified: bool = False
    source: _Source | None = None
    pull_request: int | None = None
    notes: str | None = None
    lower_is_better: bool | None = None
    num_parameters: Any = None


def fetch(
    hub: Hub, suite: Suite, known: Sequence[CitedScore], today: date, progress: Progress
) -> tuple[list[CitedScore], list[str]]:
    """Return the scores from every Hub board that the suite follows, and notes for the user.

    A board that fails or comes back empty keeps its `known` scores. If all of them do, raise an error.
    """
    boards = {key: benchmark.hub for key, benchmark in suite.benchmarks.items() if benchmark.hub}
    fresh: dict[str, list[CitedScore]] = {}
    notes = []
    for key, board in boards.items():
        progress(f"Downloading {board.dataset}")
        try:
            rows = _rows(hub, board)
        except HubError as error:
            notes.append(str(error))
            if hub.offline or error.wait:
                break
            continue
        scores = [score for row in rows if (score := _score(row, key, today))]
        if len(scores) < len(rows):
            notes.append(
                f"{board.dataset}: passed over {count(len(rows) - len(scores), 'row')} that could not be read."
            )
        if scores:
            fresh[key] = sorted(set(scores), key=msgspec.json.encode)
        else:
            notes.append(f"{board.dataset}: the Hub has no results for the task '{board.task}'. Check its name there.")
    if not fresh:
        raise LeaderboardError("\n".join([f"{suite.name} is unchanged: no benchmark board could be read.", *notes]))
    if stale := [key for key in boards if key not in fresh]:
        notes.append(f"The figures for {suite.labels(stale)} stay as they were.")
    latest = []
    for key in boards:
        latest += fresh.get(key) or [score for score in known if score.benchmark == key]
    return _dated_when_first_seen(latest, known), notes


def _dated_when_first_seen(scores: list[CitedScore], known: Sequence[CitedScore]) -> list[CitedScore]:
    first_seen = {_identity(score): score.provenance.date for score in known}
    dated = []
    for score in scores:
        day = first_seen.get(_identity(score), score.provenance.date)
        dated.append(replace(score, provenance=replace(score.provenance, date=day)))
    return dated


def _rows(hub: Hub, board: HubBenchmark) -> list[msgspec.Raw]:
    try:
        return msgspec.json.decode(hub.benchmark_board(board.dataset, board.task), type=list[msgspec.Raw])
    except msgspec.DecodeError:
        problem = "the Hub's answer is not a list of results. Try again later."
        raise HubError("refused", f"{board.dataset}: {problem}") from None


def _score(given: msgspec.Raw, benchmark: str, today: date) -> CitedScore | None:
    try:
        row = msgspec.json.decode(given, type=_Row)
    except (msgspec.DecodeError, UnicodeError):
        return None
    if not HUB_ID.fullmatch(row.model):
        return None
    status: Evidence = "pull-request" if row.pull_request else "verified" if row.verified else "self-reported"
    file = clean(row.filename)
    page = f"discussions/{row.pull_request}" if row.pull_request else f"blob/main/{quote(file)}"
    url = (row.source and row.source.url) or ""
    url = url if LINK.fullmatch(url) else f"https://huggingface.co/{row.model}/{page}"
    provenance = Provenance(status, url, today.isoformat(), clean(row.notes or "", 500))
    return CitedScore(Model(row.model, params=_size(row)), benchmark, row.value, provenance, file, row.lower_is_better)


def _size(row: _Row) -> float | None:
    """Return the size in billions, or None if the Hub's count is implausible.

    That count can be far too low, because it may be an uploader's guess or count packed weights.
    """
    if not isinstance(row.num_parameters, int | float) or not 1e7 <= row.num_parameters < 1e14:
        return None
    named = plain_size_in_name(row.model) or 0
    return round(row.num_parameters / 1e9, 3) if row.num_parameters / 1e9 >= 0.7 * named else None


def _identity(score: CitedScore) -> tuple[object, ...]:
    return score.model.name, score.benchmark, score.value, score.file, score.provenance.notes
