"""The database file: kept in step with the records, and swapped whole so that readers never wait.

DuckDB lets no process write a file that another has open. So a writer builds the next database
beside the current one and renames it into place, and each reader moves over when it notices.
"""

import logging
import shutil
import threading
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import duckdb

from leaderboard.environment import PACKAGE
from leaderboard.store import build, starter
from leaderboard.store.events import Action, purged, replay
from leaderboard.store.journal import Busy, Journal, Unwritable, write_durably
from leaderboard.store.snapshot import Snapshot
from leaderboard.suites import load_suites, suite_files
from leaderboard.text import digest

log = logging.getLogger(__name__)


class Database:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.path = journal.home / "board.duckdb"
        # The seal says what the file was built by, what its bytes are, and what it was built from.
        self._seal = journal.home / "board.seal"
        self._snapshot: Snapshot | None = None
        self._seen: object = None
        self._opening = threading.Lock()

    def current(self) -> Snapshot:
        """The board as it is now. While another process writes, that is the board as it was."""
        if snapshot := self._open():
            return snapshot
        self._journal.events("board", Action)  # refuses a newer format before anything is touched
        try:
            with self._journal.lock(wait=self._snapshot is None):
                return self._open() or self._rebuild()
        except Busy:
            if self._snapshot is None:
                raise
            return self._snapshot
        except Unwritable:
            return self._in_memory("the folder cannot be written")

    def discard(self) -> None:
        """Makes the next build start from nothing, so that no deleted row lingers in the file."""
        self._seal.unlink(missing_ok=True)

    def _open(self) -> Snapshot | None:
        with self._opening:
            stamp = self._stamp()
            if self._snapshot and stamp == self._seen:
                return self._snapshot
            version = self._version()
            if not self._is_sound(version):
                return None
            if not self._snapshot or self._snapshot.version != version:
                try:
                    self._snapshot = Snapshot(_attach(self.path, "READ_ONLY"), load_suites(self._journal.home), version)
                except duckdb.Error:  # such as a DuckDB shell that holds the file for writing
                    return None
            self._seen = stamp
            return self._snapshot

    def _rebuild(self) -> Snapshot:
        draft = self.path.with_suffix(".next")
        leftovers = (draft, draft.with_suffix(".next.wal"), self.path.with_suffix(".duckdb.wal"))
        try:
            for leftover in leftovers:
                leftover.unlink(missing_ok=True)
            new = not self._is_sound()
            if not new:
                shutil.copyfile(self.path, draft)
            with _attach(draft, "TYPE duckdb") as db:
                version = self._update(db, new)
                db.execute("CHECKPOINT")
            seal = f"{_builder()} {_checksum(draft)} {version}"
            draft.replace(self.path)
            write_durably(self._seal, seal.encode())
        except (OSError, duckdb.OperationalError, duckdb.FatalException) as error:
            for leftover in leftovers:
                with suppress(OSError):
                    leftover.unlink()
            return self._in_memory(error)
        return self._open() or self._in_memory("the records changed while it was built")

    def _in_memory(self, reason: object) -> Snapshot:
        """The board always opens: on a full or read-only disk it is built afresh by each process."""
        log.warning("Could not save %s (%s), so the board was built in memory.", self.path, reason)
        db = _attach(Path(":memory:"), "TYPE duckdb")
        version = self._update(db, new=True)
        with self._opening:
            self._snapshot, self._seen = Snapshot(db, load_suites(self._journal.home), version), self._stamp()
            return self._snapshot

    def _update(self, db: duckdb.DuckDBPyConnection, new: bool) -> str:
        for name in purged(self._journal):  # a purge on another machine arrives as its event
            self._journal.delete(name)
        state = replay(self._journal)
        version = self._version()
        build.update(db, self._journal, state, load_suites(self._journal.home), new=new)
        return version

    def _is_sound(self, version: str | None = None) -> bool:
        """Whether the file is there, undamaged, built by this release and, if one is given, of this version."""
        try:
            builder, checksum, sealed = self._seal.read_text(encoding="ascii").split()
            return version in (None, sealed) and builder == _builder() and checksum == _checksum(self.path)
        except (OSError, ValueError):
            return False

    def _version(self) -> str:
        records = (self._journal.root / name for name in self._journal.names("board", "payloads"))
        return digest(repr([(path.name, _stat(path)[1:]) for path in (*records, *suite_files(self._journal.home))]))

    def _stamp(self) -> object:
        """Cheap enough for every request, and changes whenever the version may have."""
        root = self._journal.root
        return [_stat(p) for p in (self.path, root / "board", root / "payloads", *suite_files(self._journal.home))]


def _attach(path: Path, option: str) -> duckdb.DuckDBPyConnection:
    # duckdb.connect(path) would hand back the replaced file's instance while any reader still holds it.
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    quoted = str(path).replace("'", "''")
    db.execute(f"SET enable_progress_bar = false; ATTACH '{quoted}' AS store ({option}); USE store")
    return db


def _stat(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns


def _checksum(path: Path) -> str:
    checksum = 0
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return str(checksum)


@cache
def _builder() -> str:
    """Changes with DuckDB, the schema, the starter and the scoring code: a corrected rule re-scores."""
    sources = [build.SCHEMA, Path(build.__file__), *sorted((PACKAGE / "scoring").glob("*.py")), *starter.files()]
    return digest(duckdb.__version__.encode() + b"".join(path.read_bytes() for path in sources))
