"""Visitors' uploads. The files are read and gone; their scores wait in memory under a secret key."""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from typing import IO

from leaderboard.board import Board
from leaderboard.errors import LeaderboardError
from leaderboard.readers import Batch
from leaderboard.readers.decode import MAX_BYTES, MAX_FILES
from leaderboard.records import Questions, Ratings, Sheet, Table

TOO_BIG = (
    f"The upload is over the limit of {MAX_BYTES >> 20} MB. Leave out the sample logs, or use `leaderboard rank`, "
    "which streams them."
)
TOO_MANY = f"The upload is over the limit of {MAX_FILES} files. Give fewer, or use `leaderboard rank`."
KEPT_SECONDS = 3600
_MOST_KEPT = 100
_MOST_RUNS = 2000


class Uploads:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._parsing = threading.BoundedSemaphore(2)
        self._kept: OrderedDict[str, tuple[float, Batch]] = OrderedDict()
        self._lock = threading.Lock()

    def read(self, files: Sequence[tuple[str, IO[bytes]]], suite: str) -> Batch:
        if len(files) > MAX_FILES:
            raise LeaderboardError(TOO_MANY)
        if sum(stream.seek(0, 2) for _, stream in files) > MAX_BYTES:
            raise LeaderboardError(TOO_BIG)
        for _, stream in files:
            stream.seek(0)
        with self._parsing:
            batch = self._board.read([*files], suite)
        # A report has no use for the rows of these, and only says what they are.
        batch.tables = [(file, Table(table.suite, ())) for file, table in batch.tables]
        batch.ratings = [(file, Ratings(())) for file, _ in batch.ratings]
        batch.sheets = [s if s.attempts[0].entry else Sheet(Questions(s.questions.task, ()), ()) for s in batch.sheets]
        return batch

    def keep(self, batch: Batch, earlier: str = "") -> str:
        """Returns the key to the batch, joined with an `earlier` one if that is still here."""
        if before := self.get(earlier):
            batch.runs[:0], batch.sheets[:0] = before.runs, before.sheets
        if len(batch.runs) > _MOST_RUNS:
            raise LeaderboardError(
                f"The upload is over the limit of {_MOST_RUNS:,} runs or rows. Use `leaderboard import`."
            )
        key = secrets.token_urlsafe(24)
        with self._lock:
            self._kept[key] = time.monotonic(), batch
            while len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        return key

    def get(self, key: str) -> Batch | None:
        self.expire()
        return self._kept.get(key, (0, None))[1]

    def forget(self, key: str) -> None:
        with self._lock:
            self._kept.pop(key, None)

    def expire(self) -> None:
        with self._lock:
            while self._kept and next(iter(self._kept.values()))[0] < time.monotonic() - KEPT_SECONDS:
                self._kept.popitem(last=False)
