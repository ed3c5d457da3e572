"""The database file: kept in step with the records, and swapped whole so that readers never wait.

DuckDB lets no process write a file that another has open. So a writer builds the next database
beside the current one and renames it into place, and each reader moves over when it notices.
"""

import logging
import shutil
import threading
import zlib
from contextlib import suppress
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np

from leaderboard.errors import LeaderboardError
from leaderboard.store import build, purges, waiting
from leaderboard.store.code_digest import builder
from leaderboard.store.events import Action, replay
from leaderboard.store.journal import Busy, Journal, Unwritable, file_stamp, write_durably
from leaderboard.store.rows import insert
from leaderboard.store.snapshot import Snapshot
from leaderboard.suites import Suites, settings
from leaderboard.suites.files import load_suites, suite_files
from leaderboard.text import digest

log = logging.getLogger(__name__)


class _Seal(NamedTuple):
    """Digests that show whether the database file is current: of its code, its bytes, its inputs and its purges."""

    builder: str
    checksum: str
    version: str
    purged: str


class Database:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.path = journal.home / "board.duckdb"
        self._seal = journal.home / "board.seal"
        self._snapshot: Snapshot | None = None
        self._seen: object = None
        self._settings: settings.Settings | None = None
        self._opening = threading.Lock()

    def current(self) -> Snapshot:
        """Return the current snapshot. While another process is writing, return the previous one."""
        if snapshot := self._open():
            return snapshot
        self._journal.events("board", Action)  # raises on a newer format before anything is written
        is_writer = self._journal.is_held  # if we hold the lock, no other process can have rebuilt it
        try:
            with self._journal.lock(wait=self._snapshot is None):
                return self._rebuild() if is_writer else self._open() or self._rebuild()
        except Busy:
            if self._snapshot is None:
                raise
            return self._snapshot
        except Unwritable:
            return self._in_memory("the folder cannot be written")

    def forget(self) -> None:
        """Make the next build start from nothing, so that it keeps no trace of earlier records."""
        self._seal.unlink(missing_ok=True)
        self._seen = None

    def start_from(self, other: "Database") -> None:
        """Make the next build start from a copy of another database, so that it scores only what differs."""
        with suppress(OSError):  # without a sound copy, the build starts from nothing
            shutil.copyfile(other.path, self.path)
            shutil.copyfile(other._seal, self._seal)

    def _open(self) -> Snapshot | None:
        with self._opening:
            stamp = self._stamp()
            if self._snapshot and stamp == self._seen:
                return self._snapshot
            version = self._version()
            if not self._sound_seal(version):
                return None
            if not self._snapshot or self._snapshot.version != version:
                try:
                    self._snapshot = self._snapshot_of(_attach(self.path, "READ_ONLY"), version)
                except duckdb.Error:  # such as a DuckDB shell that holds the file for writing
                    return None
            self._seen = stamp
            return self._snapshot

    def _rebuild(self) -> Snapshot:
        draft, compact = self.path.with_suffix(".next"), self.path.with_suffix(".compact")
        leftovers = (draft, compact, *(path.with_name(f"{path.name}.wal") for path in (self.path, draft, compact)))
        try:
            for leftover in leftovers:
                leftover.unlink(missing_ok=True)
            gone = digest(repr(sorted(purges.finish(self._journal))))
            previous = self._sound_seal()
            purging = bool(previous and previous.purged != gone)
            if previous:
                shutil.copyfile(self.path, draft)
            with _attach(draft, "TYPE duckdb") as db:
                version = self._update(db, new=not previous)
                if purging:
                    # Deleted rows stay in the file's blocks. Copying to a new database leaves them behind.
                    db.execute(
                        f"ATTACH {_quoted(compact)} AS compact (TYPE duckdb); COPY FROM DATABASE store TO compact"
                    )
                db.execute(f"CHECKPOINT {'compact' if purging else 'store'}")
            if purging:  # before the seal, after which nothing would look for a draft with the purged rows
                draft.with_name(f"{draft.name}.wal").unlink(missing_ok=True)
                compact.replace(draft)
            seal = _Seal(builder(), _checksum(draft), version, gone)
            draft.replace(self.path)
            write_durably(self._seal, " ".join(seal).encode())
        except (OSError, duckdb.OperationalError, duckdb.FatalException) as error:
            return self._in_memory(error)
        finally:
            for leftover in leftovers:
                with suppress(OSError):
                    leftover.unlink()
        return self._open() or self._in_memory("the records changed while it was built")

    def _in_memory(self, reason: object) -> Snapshot:
        """Build the database in memory, so that the board still opens on a full or read-only disk."""
        log.warning("Could not save %s (%s), so the board was built in memory.", self.path, reason)
        db = _attach(Path(":memory:"), "TYPE duckdb")
        version = self._update(db, new=True)
        with self._opening:
            self._snapshot, self._seen = self._snapshot_of(db, version), self._stamp()
            return self._snapshot

    def _update(self, db: duckdb.DuckDBPyConnection, new: bool) -> str:
        state = replay(self._journal)
        version = self._version()
        suites = self.suites()
        before = {} if new else _units_by_suite(db)
        build.update(db, self._journal, state, suites, new=new)
        unchanged = {suite for suite, _ in before.items() & _units_by_suite(db).items()}
        _store_estimated_averages(db, Snapshot(db, waiting.applied(db, suites), version), unchanged)
        return version

    def _snapshot_of(self, db: duckdb.DuckDBPyConnection, version: str) -> Snapshot:
        return Snapshot(db, waiting.applied(db, self.suites()), version)

    def suites(self) -> Suites:
        """Load the suites. A mistake in the settings stops a command, but a running server keeps its old settings."""
        try:
            self._settings = settings.load_settings(self._journal.home)
        except LeaderboardError as error:
            if self._settings is None:
                raise
            log.warning("The settings stay as they were. %s", error)
        return load_suites(self._journal.home, self._settings)

    def edited_files(self) -> list[Path]:
        home = self._journal.home
        return [*(home / name for name in (settings.FILE, *settings.named_files(home))), *suite_files(home)]

    def _sound_seal(self, version: str | None = None) -> _Seal | None:
        """Return the seal if the database file is intact, was built by this code, and has `version` (if given)."""
        try:
            seal = _Seal(*self._seal.read_text(encoding="ascii").split())
            current = version in (None, seal.version) and seal.builder == builder()
            return seal if current and seal.checksum == _checksum(self.path) else None
        except (OSError, TypeError, ValueError):
            return None

    def _version(self) -> str:
        root = self._journal.root
        records = [(name, file_stamp(f"{root}/{name}")[1:]) for name in self._journal.names("board", "payloads")]
        return digest(repr(records + [(path.name, file_stamp(path)[1:]) for path in self.edited_files()]))

    def _stamp(self) -> object:
        """Return a value that changes whenever the version may have. It is cheap enough for every request."""
        root = self._journal.root
        return [file_stamp(p) for p in (self.path, root / "board", root / "payloads", *self.edited_files())]


def _units_by_suite(db: duckdb.DuckDBPyConnection) -> dict[str, str]:
    """Return a digest of all that went into the rows of each suite that has estimated averages."""
    sql = """SELECT suite, md5(string_agg(DISTINCT unit ORDER BY unit)) FROM entries
        WHERE suite IN (SELECT suite FROM estimated) GROUP BY suite"""
    return dict(db.execute(sql).fetchall())


def _store_estimated_averages(db: duckdb.DuckDBPyConnection, snapshot: Snapshot, unchanged: set[str]) -> None:
    """Store the averages that the page shows partly estimated, so that a query gives the same."""
    db.execute("DELETE FROM estimated WHERE NOT list_contains(?::VARCHAR[], suite)", [list(unchanged)])
    for key, suite in snapshot.suites.shown().items():
        if suite.missing == "estimate" and key not in unchanged:
            standings = snapshot.standings(key)
            ranking = standings.rankings.official
            rows = standings.estimates.used_by(suite.weights) & ~np.isnan(ranking.average)
            values = (standings.columns["id"], ranking.average, ranking.stderr)
            insert(db, "estimated", zip(repeat(key), *(column[rows].tolist() for column in values), strict=False))


def _attach(path: Path, option: str) -> duckdb.DuckDBPyConnection:
    # duckdb.connect(path) would return the cached instance of the replaced file while any reader still holds it.
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    db.execute("SET write_buffer_row_group_count = 1")  # a large import goes to disk as it is inserted
    db.execute(f"SET enable_progress_bar = false; ATTACH {_quoted(path)} AS store ({option}); USE store")
    return db


def _quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def _checksum(path: Path) -> str:
    checksum = 0
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return str(checksum)
